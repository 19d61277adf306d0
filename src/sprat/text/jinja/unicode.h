// Python's view of text, over UTF-8. Functions of whole texts pay the sandbox for their work.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "sprat/text/tokenizer/characters.h"

namespace sprat::jinja {

/// Removes the first character, which must exist, from `text` and returns it.
std::string_view take_character(std::string_view& text);
using tokenization::last_character;
/// The code point that `text` starts with.
char32_t code_point(std::string_view text);
/// Throws for a surrogate or a number past Unicode's end.
std::string to_utf8(int64_t code);
/// As `\xe9`, `\u5b57` or `\U0001f989`.
std::string python_escape(char32_t code);

bool is_space(char32_t code);
bool is_line_break(char32_t code);
bool is_letter(char32_t code);
bool is_decimal(char32_t code);
bool is_digit(char32_t code);
bool is_numeric(char32_t code);
/// A letter, a number or an underscore.
bool is_word_character(char32_t code);
bool is_printable(char32_t code);
bool is_lower(char32_t code);
bool is_upper(char32_t code);
bool is_cased(char32_t code);

/// These two cost nothing and need no sandbox.
std::string_view without_leading_space(std::string_view text);
std::string_view without_trailing_space(std::string_view text);
std::string_view without_space(std::string_view text);

/// The start of `text`, short enough for a message.
std::string_view shortened(std::string_view text, size_t most_bytes = 80);

int64_t count_characters(std::string_view text);
/// The characters from `start` up to `stop`, neither of them negative, as far as there are any.
std::string_view substring(std::string_view text, int64_t start, int64_t stop);
/// The byte offset of the first, or last, `part`; or `npos`. Takes linear time.
size_t find_first(std::string_view text, std::string_view part);
size_t find_last(std::string_view text, std::string_view part);

enum class Casing { lower, upper, capitalize, title, swap, fold };
std::string_view recase(std::string_view text, Casing casing);

}  // namespace sprat::jinja

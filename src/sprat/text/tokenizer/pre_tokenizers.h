// Steps that cut text into the words that the model encodes one by one.
#pragma once

#include <span>
#include <string>

#include "sprat/text/tokenizer/pattern.h"
#include "sprat/text/tokenizer/span.h"

namespace sprat::tokenization {

/// Hands on the parts of a span, none of them empty. A part lives only as long as that call.
using PreTokenizer = std::function<void(Span, const SpanSink&)>;

void pre_tokenize(std::span<const PreTokenizer> steps, Span span, const SpanSink& words);

/// What becomes of the matches that a text is split at.
enum class Delimiters { isolated, removed, contiguous, merged_with_previous, merged_with_next };

/// GPT-2's words, which the ByteLevel step of tokenizer.json implies.
inline constexpr std::string_view gpt2_words =
    R"('s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+)";

/// Unicode's punctuation, and the symbols of ASCII.
inline constexpr std::string_view punctuation = R"([\p{P}!-/:-@\[-`{-~])";

namespace pre_tokenizers {

/// With `invert`, the delimiters are what lies between the matches.
PreTokenizer split(Pattern pattern, Delimiters delimiters = Delimiters::isolated,
                   bool invert = false);
PreTokenizer replace(Pattern pattern, std::string replacement);
/// Adds a prefix to spans that do not have it yet.
PreTokenizer ensure_prefix(std::string prefix, PrependScheme scheme);
PreTokenizer byte_level();

}  // namespace pre_tokenizers
}  // namespace sprat::tokenization

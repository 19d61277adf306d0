#include "sprat/text/jinja/unicode.h"

#include <utf8proc.h>

#include <algorithm>
#include <cstring>

#include "sprat/base/error.h"
#include "sprat/text/jinja/sandbox.h"

namespace sprat::jinja {
namespace {

using tokenization::is_continuation;

bool in_categories(char32_t code, utf8proc_category_t first, utf8proc_category_t last) {
  const auto category = utf8proc_category(static_cast<utf8proc_int32_t>(code));
  return category >= first && category <= last;
}

size_t offset_of_character(std::string_view text, int64_t index) {
  size_t at = 0;
  for (; at < text.size(); ++at) {
    if (!is_continuation(text[at]) && index-- == 0) break;
  }
  spend_scan(text.substr(0, at));
  return at;
}

enum class Case { lower, upper, title, folded };

// utf8proc maps one character to one. Those that become several, such as the German sharp s and
// the ligatures, are the ones that case folding expands.
void write_in_case(TextBuilder& out, char32_t letter, Case wanted) {
  const auto code = static_cast<utf8proc_int32_t>(letter);
  if (wanted == Case::lower) {
    out << (letter == U'\u0130' ? "i\u0307" : to_utf8(utf8proc_tolower(code)));
    return;
  }
  utf8proc_int32_t folded[4] = {};
  const auto count = utf8proc_decompose_char(code, folded, 4, UTF8PROC_CASEFOLD, nullptr);
  const bool expands =
      count > 1 && !is_upper(letter) && (wanted == Case::upper || folded[count - 1] != U'\u03B9');
  if (wanted != Case::folded && !expands) {
    out << to_utf8(wanted == Case::upper ? utf8proc_toupper(code) : utf8proc_totitle(code));
    return;
  }
  for (int at = 0; at < count; ++at) {
    const bool capital = wanted == Case::upper || (wanted == Case::title && at == 0);
    out << to_utf8(capital ? utf8proc_toupper(folded[at]) : folded[at]);
  }
}

Case case_for(Casing casing, char32_t code, bool is_first, bool follows_cased) {
  switch (casing) {
    case Casing::upper: return Case::upper;
    case Casing::capitalize: return is_first ? Case::title : Case::lower;
    case Casing::title: return follows_cased ? Case::lower : Case::title;
    case Casing::swap: return is_lower(code) ? Case::upper : Case::lower;
    case Casing::fold: return Case::folded;
    default: return Case::lower;
  }
}

}  // namespace

std::string_view take_character(std::string_view& text) {
  size_t size = 1;
  while (size < text.size() && is_continuation(text[size])) ++size;
  const std::string_view character = text.substr(0, size);
  text.remove_prefix(size);
  return character;
}

char32_t code_point(std::string_view text) {
  utf8proc_int32_t code = 0;
  utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &code);
  return code;
}

std::string to_utf8(int64_t code) {
  if (code < 0 || code > 0x10FFFF || (code >= 0xD800 && code < 0xE000)) {
    fail(Fault::argument, "U+{:04X} is not a character", code);
  }
  std::string text;
  tokenization::append_character(text, static_cast<char32_t>(code));
  return text;
}

std::string python_escape(char32_t code) {
  const uint32_t number = code;
  if (code < 0x100) return formatted("\\x{:02x}", number);
  return code < 0x10000 ? formatted("\\u{:04x}", number) : formatted("\\U{:08x}", number);
}

bool is_space(char32_t code) {
  if (code < 0x80) return (code >= '\t' && code <= '\r') || (code >= 0x1C && code <= ' ');
  return code == 0x85 || in_categories(code, UTF8PROC_CATEGORY_ZS, UTF8PROC_CATEGORY_ZP);
}

bool is_line_break(char32_t code) {
  return std::u32string_view(U"\n\v\f\r\x1C\x1D\x1E\x85\u2028\u2029").find(code) !=
         std::u32string_view::npos;
}

bool is_letter(char32_t code) {
  return in_categories(code, UTF8PROC_CATEGORY_LU, UTF8PROC_CATEGORY_LO);
}

bool is_decimal(char32_t code) {
  return in_categories(code, UTF8PROC_CATEGORY_ND, UTF8PROC_CATEGORY_ND);
}

// Superscript and circled digits are those numbers that decompose to one decimal digit.
bool is_digit(char32_t code) {
  if (!is_numeric(code)) return false;
  utf8proc_int32_t parts[8] = {};
  utf8proc_decompose_char(static_cast<utf8proc_int32_t>(code), parts, 8,
                          static_cast<utf8proc_option_t>(UTF8PROC_DECOMPOSE | UTF8PROC_COMPAT),
                          nullptr);
  return std::count_if(parts, parts + 8, is_decimal) == 1;
}

bool is_numeric(char32_t code) {
  return in_categories(code, UTF8PROC_CATEGORY_ND, UTF8PROC_CATEGORY_NO);
}

bool is_word_character(char32_t code) { return code == '_' || is_letter(code) || is_numeric(code); }

bool is_printable(char32_t code) {
  return code == ' ' || in_categories(code, UTF8PROC_CATEGORY_LU, UTF8PROC_CATEGORY_SO);
}

bool is_lower(char32_t code) {
  return in_categories(code, UTF8PROC_CATEGORY_LL, UTF8PROC_CATEGORY_LL);
}

bool is_upper(char32_t code) {
  return in_categories(code, UTF8PROC_CATEGORY_LU, UTF8PROC_CATEGORY_LU);
}

bool is_cased(char32_t code) {
  return in_categories(code, UTF8PROC_CATEGORY_LU, UTF8PROC_CATEGORY_LT);
}

std::string_view without_leading_space(std::string_view text) {
  while (!text.empty() && is_space(code_point(text))) take_character(text);
  return text;
}

std::string_view without_trailing_space(std::string_view text) {
  while (!text.empty() && is_space(code_point(last_character(text)))) {
    text.remove_suffix(last_character(text).size());
  }
  return text;
}

std::string_view without_space(std::string_view text) {
  const std::string_view rest = without_trailing_space(without_leading_space(text));
  spend_steps(text.size() - rest.size());
  return rest;
}

std::string_view shortened(std::string_view text, size_t most_bytes) {
  while (most_bytes < text.size() && is_continuation(text[most_bytes])) --most_bytes;
  return text.substr(0, most_bytes);
}

int64_t count_characters(std::string_view text) {
  spend_scan(text);
  return std::ssize(text) - std::count_if(text.begin(), text.end(), is_continuation);
}

std::string_view substring(std::string_view text, int64_t start, int64_t stop) {
  text.remove_prefix(offset_of_character(text, start));
  return text.substr(0, offset_of_character(text, std::max<int64_t>(stop - start, 0)));
}

size_t find_first(std::string_view text, std::string_view part) {
  if (part.empty()) return 0;
  if (part.size() > text.size()) return std::string_view::npos;
  const void* found = memmem(text.data(), text.size(), part.data(), part.size());
  const size_t at =
      found == nullptr ? std::string_view::npos : static_cast<const char*>(found) - text.data();
  // Where the part nearly matches everywhere, a search is much slower than a scan.
  spend_steps(1 + (std::min(at, text.size()) + part.size()) / 4);
  return at;
}

size_t find_last(std::string_view text, std::string_view part) {
  // Searching ever longer tails keeps the work in proportion to the distance from the end.
  const std::string backwards_part(part.rbegin(), part.rend());
  for (size_t window = part.size() + 16;; window *= 2) {
    const std::string tail(text.rbegin(), text.rbegin() + std::min(window, text.size()));
    spend_steps(window / 8);
    const size_t at = find_first(tail, backwards_part);
    if (at != std::string_view::npos) return text.size() - at - part.size();
    if (window >= text.size()) return at;
  }
}

std::string_view recase(std::string_view text, Casing casing) {
  spend_steps(text.size());
  TextBuilder out;
  bool follows_cased = false;
  while (!text.empty()) {
    const char32_t code = code_point(take_character(text));
    const Case wanted = case_for(casing, code, out.text().empty(), follows_cased);
    const bool final_sigma = code == U'\u03A3' && wanted == Case::lower && follows_cased &&
                             (text.empty() || !is_cased(code_point(text)));
    write_in_case(out, final_sigma ? U'\u03C2' : code, wanted);
    follows_cased = is_cased(code);
  }
  return out.text();
}

}  // namespace sprat::jinja

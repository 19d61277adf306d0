#include "sprat/text/replies/literal_reader.h"

#include <algorithm>
#include <charconv>
#include <optional>
#include <utility>

#include "sprat/base/json.h"
#include "sprat/text/replies/syntax.h"
#include "sprat/text/tokenizer/characters.h"

namespace sprat::replies {
namespace {

// Less than `Json` allows, so that arguments can be parsed inside another document.
constexpr size_t deepest_literal = 100;

bool is_json_number(std::string_view text) {
  const auto skip = [&](std::string_view set, size_t most) {
    const size_t count = std::min({text.find_first_not_of(set), text.size(), most});
    text.remove_prefix(count);
    return count > 0;
  };
  const auto digits = [&] { return skip("0123456789", text.size()); };
  skip("-", 1);
  if (!skip("0", 1) && !digits()) return false;
  if (skip(".", 1) && !digits()) return false;
  if (!skip("eE", 1)) return text.empty();
  skip("+-", 1);
  return digits() && text.empty();
}

std::optional<std::string_view> as_json_word(std::string_view word) {
  if (word == "true" || word == "True") return "true";
  if (word == "false" || word == "False") return "false";
  if (word == "null" || word == "None") return "null";
  return is_json_number(word) ? std::optional(word) : std::nullopt;
}

// The number in an escape such as \u00e9 at the start of `text`.
std::optional<uint32_t> escaped_code(std::string_view text, char letter, size_t digits) {
  if (text.size() < 2 + digits || text[0] != '\\' || text[1] != letter) return std::nullopt;
  uint32_t code = 0;
  const char* const end = text.data() + 2 + digits;
  return std::from_chars(text.data() + 2, end, code, 16).ptr == end ? std::optional(code)
                                                                    : std::nullopt;
}

std::string spelt_in_json(uint32_t code) {
  if ((code >= 0xD800 && code < 0xE000) || code > 0x10FFFF) code = 0xFFFD;
  std::string json;
  if (code < 0x80) {
    append_escaped(json, static_cast<char>(code));
  } else {
    tokenization::append_character(json, code);
  }
  return json;
}

}  // namespace

void append_escaped(std::string& json, char letter) {
  if (letter != '"' && letter != '\\' && static_cast<unsigned char>(letter) >= ' ') {
    json += letter;
    return;
  }
  const std::string quoted = json_quote({&letter, 1});
  json.append(quoted, 1, quoted.size() - 2);
}

Progress LiteralReader::Cursor::replace(size_t length, std::string_view with) {
  json += with;
  text.remove_prefix(length);
  return Progress::done;
}

Progress LiteralReader::read(std::string_view& text, bool ended, std::string& json) {
  Cursor at = {text, ended, json};
  while (!levels_.empty() || !quote_.empty() || expect_ != Expect::comma) {
    if (text.empty()) return at.wait();
    const Progress step = quote_.empty() ? read_structure(at) : read_string(at);
    if (step != Progress::done) return step;
  }
  return Progress::done;
}

Progress LiteralReader::read_structure(Cursor& at) {
  const char letter = at.text[0];
  if (starts_blank(at.text)) return at.replace(1, "");
  if (!levels_.empty()) {
    const Level level = levels_.back();
    const Expect item = level.is_object ? Expect::key : Expect::value;
    if (letter == level.closer && (expect_ == Expect::comma || expect_ == item)) {
      levels_.pop_back();
      owes_comma_ = false;
      expect_ = Expect::comma;
      return at.replace(1, level.is_object ? "}" : "]");
    }
    if (letter == ',' && expect_ == Expect::comma) {
      owes_comma_ = true;
      expect_ = item;
      return at.replace(1, "");
    }
  }
  if (expect_ == Expect::colon && (letter == ':' || letter == '=')) {
    expect_ = Expect::value;
    return at.replace(1, ":");
  }
  if (expect_ == Expect::colon || expect_ == Expect::comma) return Progress::failed;
  if (letter == '{' || letter == '[' || letter == '(') return open_level(at);

  static const Marker quotes = {std::string(gemma_quote), R"(""")", "'''", "\"", "'"};
  const Match quote = match(quotes, at.text, at.ended);
  if (quote.waits()) return Progress::more;
  if (!quote.found()) return read_word(at);
  quote_ = at.text.substr(0, quote.length);
  begin_item(at);
  return at.replace(quote.length, "\"");
}

void LiteralReader::begin_item(Cursor& at) {
  if (std::exchange(owes_comma_, false)) at.json += ',';
  expect_ = expect_ == Expect::key ? Expect::colon : Expect::comma;
}

Progress LiteralReader::open_level(Cursor& at) {
  if (expect_ == Expect::key || levels_.size() == deepest_literal) return Progress::failed;
  const char opener = at.text[0];
  const bool is_object = opener == '{' || (keywords_ && levels_.empty());
  levels_.push_back({opener == '{' ? '}' : opener == '[' ? ']' : ')', is_object});
  begin_item(at);
  expect_ = is_object ? Expect::key : Expect::value;
  return at.replace(1, is_object ? "{" : "[");
}

Progress LiteralReader::read_word(Cursor& at) {
  const bool is_key = expect_ == Expect::key;
  const std::string_view enders = is_key ? ":=,{}[]()<\"'\n" : ",}])< \t\r\n";
  word_length_ = std::min(at.text.find_first_of(enders, word_length_), at.text.size());
  if (word_length_ == at.text.size() && !at.ended) return Progress::more;
  const size_t length = std::exchange(word_length_, 0);
  const std::string_view word = trimmed(at.text.substr(0, length));
  const auto value = is_key ? std::optional(word) : as_json_word(word);
  if (!value || value->empty()) return Progress::failed;
  begin_item(at);
  return at.replace(length, is_key ? json_quote(word) : std::string(*value));
}

Progress LiteralReader::read_string(Cursor& at) {
  if (at.text.starts_with(quote_)) return at.replace(std::exchange(quote_, "").size(), "\"");
  if (quote_.starts_with(at.text) && !at.ended) return Progress::more;
  if (at.text[0] == '\\' && quote_ != gemma_quote) return read_escape(at);
  append_escaped(at.json, at.text[0]);
  return at.replace(1, "");
}

Progress LiteralReader::read_escape(Cursor& at) {
  if (at.text.size() < 2) return at.wait();
  const char letter = at.text[1];
  if (letter == '\'') return at.replace(2, "'");
  if (std::string_view("\"\\/bfnrt").find(letter) != std::string_view::npos) {
    return at.replace(2, at.text.substr(0, 2));
  }
  const size_t digits = letter == 'x' ? 2 : letter == 'u' ? 4 : letter == 'U' ? 8 : 0;
  if (at.text.size() < 2 + digits && !at.ended) return Progress::more;
  const auto code = digits == 0 ? std::nullopt : escaped_code(at.text, letter, digits);
  if (!code) return at.replace(1, "\\\\");  // as in Python, the backslash of "\d" is text
  if (letter == 'u' && *code >= 0xD800 && *code < 0xDC00) {
    if (at.text.size() < 12 && !at.ended) return Progress::more;
    const auto low = escaped_code(at.text.substr(6), 'u', 4);
    if (low && *low >= 0xDC00 && *low < 0xE000) return at.replace(12, at.text.substr(0, 12));
  }
  return at.replace(2 + digits, spelt_in_json(*code));
}

}  // namespace sprat::replies

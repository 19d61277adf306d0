#include "sprat/text/jinja/lexer.h"

#include <algorithm>
#include <charconv>

#include "sprat/base/error.h"
#include "sprat/text/jinja/unicode.h"

namespace sprat::jinja {
namespace {

using Type = Lexeme::Type;

constexpr size_t most_lexemes = 500'000;
constexpr size_t longest_name = 256;
constexpr std::string_view decimal_digits = "0123456789";

// Every kind of line end becomes "\n", and one at the very end is dropped.
std::string with_plain_newlines(std::string_view source) {
  std::string text;
  for (size_t at = 0; at < source.size(); ++at) {
    if (!source.substr(at).starts_with("\r\n")) text += source[at] == '\r' ? '\n' : source[at];
  }
  if (text.ends_with('\n')) text.pop_back();
  return text;
}

// Removes what follows a backslash in a string, and returns what the two stand for in Python.
std::string take_escape(std::string_view& text) {
  constexpr std::string_view letters = "\\'\"abfnrtv";
  constexpr std::string_view meanings = "\\'\"\a\b\f\n\r\t\v";
  uint32_t code = 0;
  const char* const start = text.data();
  if (text[0] >= '0' && text[0] <= '7') {
    const char* const end = start + std::min<size_t>(text.size(), 3);
    text.remove_prefix(std::from_chars(start, end, code, 8).ptr - start);
    return to_utf8(code);
  }
  const char32_t letter = code_point(take_character(text));
  if (letter >= 0x80) return python_escape(letter);  // an accident of how Jinja decodes strings
  if (letter == '\n') return "";
  if (letter == 'N') fail(Fault::unsupported, "the escape \\N{{...}} is not supported; use \\u");
  if (const size_t index = letters.find(*start); index != npos) return {meanings[index]};
  const size_t size = letter == 'x' ? 2 : letter == 'u' ? 4 : letter == 'U' ? 8 : 0;
  if (size == 0) return {'\\', *start};
  const char* const digits = start + 1;
  if (text.size() < size || std::from_chars(digits, digits + size, code, 16).ptr != digits + size) {
    fail(Fault::file, "the escape \\{} needs {} hexadecimal digits", *start, size);
  }
  text.remove_prefix(size);
  return to_utf8(code);
}

// The end of the digits from `at` on, which may have single underscores between them.
size_t digits_end(std::string_view text, size_t at, std::string_view digits = decimal_digits) {
  const auto is_digit_at = [&](size_t index) {
    return index < text.size() && digits.find(text[index]) != npos;
  };
  while (is_digit_at(at)) at += is_digit_at(at + 2) && text[at + 1] == '_' ? 2 : 1;
  return at;
}

class Lexer {
 public:
  Lexer(std::string_view source, Program& program, int& line)
      : program_(program),
        source_(program.texts.emplace_back(with_plain_newlines(source))),
        rest_(source_),
        line_(line) {}

  std::vector<Lexeme> run() {
    while (!rest_.empty()) {
      size_t tag = rest_.find('{');
      while (tag != npos && rest_.substr(tag + 1, 1).find_first_of("{%#") != 0) {
        tag = rest_.find('{', tag + 1);
      }
      take_data(std::min(tag, rest_.size()));
      if (rest_.starts_with("{#")) {
        skip_comment();
      } else if (!rest_.empty() && !take_raw()) {
        take_tag();
      }
    }
    add(Type::end, "");
    return std::move(lexemes_);
  }

 private:
  void add(Type type, std::string_view text) {
    if (lexemes_.size() == most_lexemes) {
      fail(Fault::resource, "the template has more than {} tokens, which is the limit",
           most_lexemes);
    }
    lexemes_.push_back({type, line_, text});
  }

  void skip(size_t size) {
    line_ += static_cast<int>(std::count(rest_.begin(), rest_.begin() + size, '\n'));
    rest_.remove_prefix(size);
  }

  void skip_to(std::string_view tail) { skip(rest_.size() - tail.size()); }

  void take(Type type, size_t size) {
    add(type, rest_.substr(0, size));
    skip(size);
  }

  // The length of the "{%" or the like that starts `tag`, with its sign if it has one.
  static size_t opening_size(std::string_view tag) {
    return tag.substr(2, 1).find_first_of("+-") == 0 ? 3 : 2;
  }

  // Takes text up to a tag or the end, without the whitespace that the tag removes.
  void take_data(size_t size) {
    std::string_view text = rest_.substr(0, size);
    const std::string_view tag = rest_.substr(size, 3);
    if (tag.ends_with('-')) {
      text = without_trailing_space(text);
    } else if (!tag.empty() && !tag.ends_with('+') && !tag.starts_with("{{")) {
      const size_t indent = text.rfind('\n') + 1;
      const size_t before = source_.size() - rest_.size();
      const bool starts_line = indent > 0 || before == 0 || source_[before - 1] == '\n';
      if (starts_line && without_leading_space(text.substr(indent)).empty()) {
        text = text.substr(0, indent);
      }
    }
    if (!text.empty()) add(Type::data, text);
    skip(size);
  }

  // What follows `closing`, and the whitespace that it removes, if `text` starts with that.
  static std::optional<std::string_view> after_closing(std::string_view text,
                                                       std::string_view closing) {
    const char sign = text.substr(0, 1).find_first_of("+-") == 0 ? text[0] : '\0';
    const bool is_output = closing == "}}";
    text.remove_prefix(sign == 0 ? 0 : 1);
    if (!text.starts_with(closing) || (sign == '+' && is_output)) return std::nullopt;
    text.remove_prefix(closing.size());
    if (sign == '-') return without_leading_space(text);
    return text.substr(sign == 0 && !is_output && text.starts_with('\n') ? 1 : 0);
  }

  // Where the closing begins, if `text` starts with a statement that is only `word`.
  static std::optional<std::string_view> closing_of(std::string_view text, std::string_view word) {
    if (!text.starts_with("{%")) return std::nullopt;
    text = without_leading_space(text.substr(opening_size(text)));
    if (!text.starts_with(word)) return std::nullopt;
    text = without_leading_space(text.substr(word.size()));
    return after_closing(text, "%}") ? std::optional(text) : std::nullopt;
  }

  void skip_comment() {
    skip(opening_size(rest_));
    size_t end = rest_.find("#}");
    if (end == npos) fail(Fault::file, "a comment is never closed with '#}}'");
    if (end > 0 && (rest_[end - 1] == '-' || rest_[end - 1] == '+')) --end;
    skip_to(*after_closing(rest_.substr(end), "#}"));
  }

  bool take_raw() {
    const auto closing = closing_of(rest_, "raw");
    if (!closing || closing->starts_with('+')) return false;
    // Alone among statements, this one keeps the line end after it.
    skip_to(closing->starts_with('-') ? *after_closing(*closing, "%}") : closing->substr(2));
    for (size_t at = rest_.find("{%"); at != npos; at = rest_.find("{%", at + 1)) {
      if (const auto end = closing_of(rest_.substr(at), "endraw")) {
        take_data(at);
        skip_to(*after_closing(*end, "%}"));
        return true;
      }
    }
    fail(Fault::file, "'raw' is never closed with 'endraw'");
  }

  void take_tag() {
    const bool is_output = rest_.starts_with("{{");
    const std::string_view closing = is_output ? "}}" : "%}";
    const int first_line = line_;
    take(is_output ? Type::open_output : Type::open_statement, opening_size(rest_));
    open_brackets_ = 0;
    while (skip_to(without_leading_space(rest_)), !rest_.empty()) {
      if (const auto after = after_closing(rest_, closing); after && open_brackets_ <= 0) {
        add(Type::close_tag, closing);
        skip_to(*after);
        return;
      }
      if (rest_[0] == '"' || rest_[0] == '\'') {
        take_string();
      } else if (decimal_digits.find(rest_[0]) != npos) {
        take_number();
      } else if (is_word_character(code_point(rest_))) {
        take_name();
      } else {
        take_symbol();
      }
    }
    line_ = first_line;
    fail(Fault::file, "a tag is never closed with '{}'", closing);
  }

  void take_string() {
    std::string text;
    std::string_view inside = rest_.substr(1);
    while (!inside.starts_with(rest_[0])) {
      if (inside.size() < 2) fail(Fault::file, "a string is never closed");
      const std::string_view character = take_character(inside);
      text += character == "\\" ? take_escape(inside) : character;
    }
    add(Type::string, program_.texts.emplace_back(std::move(text)));
    skip_to(inside.substr(1));
  }

  void take_number() {
    if (rest_[0] == '0' && rest_.substr(1, 1).find_first_of("xXoObB") == 0) {
      return take(Type::integer, digits_end(rest_, 2, "0123456789abcdefABCDEF"));
    }
    const size_t whole = digits_end(rest_, 0);
    size_t end = whole;
    const auto extend = [&](size_t marker_size) {
      const size_t further = digits_end(rest_, end + marker_size);
      if (further > end + marker_size) end = further;
    };
    // In `row.0.1` the numbers are indexes.
    if (source_[source_.size() - rest_.size() - 1] != '.') {
      if (rest_.substr(end).starts_with('.')) extend(1);
      if (rest_.substr(end, 1).find_first_of("eE") == 0) {
        extend(rest_.substr(end + 1, 1).find_first_of("+-") == 0 ? 2 : 1);
      }
    }
    take(end == whole ? Type::integer : Type::real, end);
  }

  void take_name() {
    std::string_view after = rest_;
    while (!after.empty() && is_word_character(code_point(after))) take_character(after);
    const size_t size = rest_.size() - after.size();
    if (size > longest_name) fail(Fault::unsupported, "a name is over {} bytes long", longest_name);
    take(Type::name, size);
  }

  void take_symbol() {
    for (const std::string_view pair : {"//", "**", "==", "!=", "<=", ">="}) {
      if (rest_.starts_with(pair)) return take(Type::symbol, 2);
    }
    const auto is_one_of = [&](std::string_view set) { return set.find(rest_[0]) != npos; };
    if (!is_one_of("+-*/%~<>=.:|,;()[]{}")) {
      fail(Fault::file, "'{}' has no meaning inside a tag", take_character(rest_));
    }
    open_brackets_ += is_one_of("([{") ? 1 : is_one_of(")]}") ? -1 : 0;
    take(Type::symbol, 1);
  }

  Program& program_;
  std::string_view source_, rest_;
  int& line_;
  int open_brackets_ = 0;
  std::vector<Lexeme> lexemes_;
};

}  // namespace

std::vector<Lexeme> lex(std::string_view source, Program& program, int& line) {
  return Lexer(source, program, line).run();
}

}  // namespace sprat::jinja

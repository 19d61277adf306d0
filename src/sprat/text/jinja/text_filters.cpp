// Jinja's filters that shape text.
#include <algorithm>

#include "sprat/base/error.h"
#include "sprat/text/jinja/builtin.h"
#include "sprat/text/jinja/formatting.h"
#include "sprat/text/jinja/printing.h"
#include "sprat/text/jinja/unicode.h"

namespace sprat::jinja {
namespace {

Value same_as_method(const Call& call) { return call_text_method(call.self, call.name, {}); }

Value center(const Call& call) {
  return call_text_method(call.self, "center", {call.given[0].value_or(Value::integer(80))});
}

Value replace(const Call& call) {
  return call_text_method(Value::text(text_of(call.self)), "replace",
                          {to_text(call[0]), to_text(call[1]), call[2]});
}

Value format(const Call& call) {
  if (call.all.keywords.empty()) {
    return percent_format(to_text(call.self), Value::tuple(call.all.positional));
  }
  if (!call.all.positional.empty()) {
    fail(Fault::argument, "format takes its values by position or by name, not both");
  }
  Dict values;
  for (const auto& [key, value] : call.all.keywords) values.set(key, value);
  return percent_format(to_text(call.self), Value(&values));
}

// Unlike the method, this starts a word only after a space, a hyphen or an opening bracket.
Value title(const Call& call) {
  const auto separates = [](char32_t code) {
    return is_space(code) || std::u32string_view(U"-({[<").find(code) != std::string_view::npos;
  };
  TextBuilder out;
  for (std::string_view rest = text_of(call.self); !rest.empty();) {
    const std::string_view first = take_character(rest);
    out << recase(first, Casing::upper);
    if (separates(code_point(first))) continue;
    const std::string_view others = rest;
    while (!rest.empty() && !separates(code_point(rest))) take_character(rest);
    out << recase(others.substr(0, others.size() - rest.size()), Casing::lower);
  }
  return Value::text(out.text());
}

std::span<const Value> lines_of(std::string_view text) {
  return call_text_method(Value::text(text), "splitlines", {}).items();
}

Value indent(const Call& call) {
  TextBuilder margin;
  if (call[0].is(Kind::text)) {
    margin << call.text(0);
  } else {
    margin.repeat(" ", call.integer_or(0, 4));
  }
  TextBuilder out;
  const std::span<const Value> lines = lines_of(concatenate(call.own_text(), "\n"));
  for (const Value& line : lines) {
    const bool is_first = &line == lines.data();
    const bool indented = is_first ? call.flag(1) : call.flag(2) || !line.text().empty();
    out << (is_first ? "" : "\n") << (indented ? margin.text() : "") << line.text();
  }
  return Value::text(out.text(), call.self.flavor());
}

Value truncate(const Call& call) {
  const int64_t length = call.integer_or(0, 255);
  const std::string_view end = call.text_or(2, "...");
  const int64_t leeway = call.integer_or(3, 5);
  const int64_t kept = length - count_characters(end);
  if (kept < 0 || leeway < 0) {
    fail(Fault::argument, "truncate needs a length that holds its ending, and no negative leeway");
  }
  if (const auto size = length_of(call.self); size && *size <= length + leeway) return call.self;
  std::string_view start = substring(call.own_text(), 0, kept);
  if (!call.flag(1)) start = start.substr(0, start.rfind(' '));
  return Value::text(concatenate(start, end), call.self.flavor());
}

Value word_count(const Call& call) {
  std::string_view rest = text_of(call.self);
  spend_steps(rest.size());
  int64_t words = 0;
  for (bool in_word = false; !rest.empty();) {
    const bool was_in_word =
        std::exchange(in_word, is_word_character(code_point(take_character(rest))));
    words += in_word && !was_in_word ? 1 : 0;
  }
  return Value::integer(words);
}

// Fills lines greedily with chunks, as Python's textwrap does. A chunk is a run of spaces, a word,
// a dash between words, or a part of a hyphenated word.
class Wrapper {
 public:
  explicit Wrapper(const Call& call)
      : width_(call.integer_or(0, 79)),
        breaks_words_(!call.given[1] || call.flag(1)),
        breaks_at_hyphens_(!call.given[3] || call.flag(3)) {
    if (width_ <= 0) fail(Fault::argument, "the width for wordwrap must be positive");
  }

  void wrap(TextBuilder& out, std::string_view paragraph, std::string_view newline) {
    letters_.clear();
    while (!paragraph.empty()) letters_.push(code_point(take_character(paragraph)));
    bool is_first = true;
    for (int64_t start = 0; start < size();) {
      if (!is_first && is_blank(start)) start = chunk_end(start);
      const auto [end, next] = line_from(start);
      if (end > start && !std::exchange(is_first, false)) out << newline;
      for (; start < end; ++start) out << to_utf8(at(start));
      start = next;
    }
  }

 private:
  int64_t size() const { return std::ssize(letters_.items()); }
  char32_t at(int64_t index) const {
    spend_steps(1);
    return index >= 0 && index < size() ? letters_.items()[index] : 0;
  }
  bool is_blank(int64_t index) const { return at(index) == ' ' || at(index) == '\t'; }
  bool is_alpha(int64_t index) const { return at(index) == '_' || is_letter(at(index)); }

  // The end of the run of hyphens that starts at `index`, if it is a dash between words; or 0.
  int64_t dash_end(int64_t index) const {
    const char32_t before = at(index - 1);
    const bool punctuation = std::u32string_view(U"!\"'&.,?").find(before) != std::string::npos;
    if (!punctuation && !is_word_character(before)) return 0;
    int64_t end = index;
    while (at(end) == '-') ++end;
    return end - index >= 2 && is_word_character(at(end)) ? end : 0;
  }

  bool follows_word_hyphen(int64_t index) const {
    const auto two_letters = [&](int64_t from, int64_t way) {
      return is_alpha(from) && is_alpha(from + (at(from + way) == '-' ? 2 * way : way));
    };
    return at(index - 1) == '-' && two_letters(index - 2, -1) && two_letters(index, 1);
  }

  int64_t chunk_end(int64_t start) const {
    if (breaks_at_hyphens_ && dash_end(start) != 0) return dash_end(start);
    int64_t end = start + 1;
    for (; end < size() && is_blank(end) == is_blank(start); ++end) {
      if (breaks_at_hyphens_ && (follows_word_hyphen(end) || dash_end(end) != 0)) break;
    }
    return end;
  }

  // Where to cut a chunk that no line can hold, given that the line is full at `limit`.
  int64_t cut(int64_t start, int64_t limit) const {
    int64_t first_other = start;
    while (first_other < limit && at(first_other) == '-') ++first_other;
    for (int64_t end = limit; breaks_at_hyphens_ && end > first_other + 1; --end) {
      if (at(end - 1) == '-') return end;
    }
    return limit;
  }

  // Where the line's text ends, and where the next line starts.
  std::pair<int64_t, int64_t> line_from(int64_t start) const {
    int64_t last_chunk = start;
    int64_t end = start;
    while (end < size() && chunk_end(end) - start <= width_) {
      last_chunk = std::exchange(end, chunk_end(end));
    }
    if (end < size() && chunk_end(end) - end > width_ && (breaks_words_ || end == start)) {
      last_chunk = std::exchange(end, breaks_words_ ? cut(end, start + width_) : chunk_end(end));
    }
    return {is_blank(last_chunk) ? last_chunk : end, end};
  }

  int64_t width_;
  bool breaks_words_, breaks_at_hyphens_;
  Growable<char32_t> letters_;
};

Value word_wrap(const Call& call) {
  const std::string_view newline = call.text_or(2, "\n");
  Wrapper wrapper(call);
  TextBuilder out;
  std::string_view separator;
  for (const Value line : lines_of(call.own_text())) {
    wrapper.wrap(out << std::exchange(separator, newline), line.text(), newline);
  }
  return Value::text(out.text());
}

constexpr Builtin text_filter_table[] = {
    {"capitalize", "", same_as_method},
    {"center", "width?", center},
    {"format", "*", format},
    {"indent", "width? first? blank?", indent},
    {"lower", "", same_as_method},
    {"replace", "old new count?", replace},
    {"title", "", title},
    {"trim", "chars?",
     [](const Call& call) { return call_text_method(call.self, "strip", {call[0]}); }},
    {"truncate", "length? killwords? end? leeway?", truncate},
    {"upper", "", same_as_method},
    {"wordcount", "", word_count},
    {"wordwrap", "width? break_long_words? wrapstring? break_on_hyphens?", word_wrap},
};

}  // namespace

std::span<const Builtin> text_filters() { return text_filter_table; }

}  // namespace sprat::jinja

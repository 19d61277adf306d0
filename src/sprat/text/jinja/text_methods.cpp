// The methods of Python's str.
#include <algorithm>

#include "sprat/base/error.h"
#include "sprat/text/jinja/builtin.h"
#include "sprat/text/jinja/formatting.h"
#include "sprat/text/jinja/printing.h"
#include "sprat/text/jinja/unicode.h"

namespace sprat::jinja {
namespace {

// What is made from markup is markup, and what is put into it is escaped.
Value result(const Call& call, std::string_view text) {
  return Value::text(text, call.self.flavor());
}

std::string_view inserted(const Call& call, Value piece) {
  if (call.self.is_markup()) return escape(piece).text();
  if (!piece.is(Kind::text)) reject(piece, formatted("what {} puts in", call.name), "a str");
  return piece.text();
}

template <Casing How>
Value with_casing(const Call& call) {
  return result(call, recase(call.self.text(), How));
}

Value strip(const Call& call) {
  std::string_view text = call.self.text();
  const auto goes = [&](std::string_view character) {
    spend_steps(1);
    return call.has(0) ? find_first(call.text(0), character) != npos
                       : is_space(code_point(character));
  };
  for (auto rest = text; call.name != "rstrip" && !rest.empty() && goes(take_character(rest));) {
    text = rest;
  }
  while (call.name != "lstrip" && !text.empty() && goes(last_character(text))) {
    text.remove_suffix(last_character(text).size());
  }
  return result(call, text);
}

std::string_view separator_of(const Call& call) {
  if (call.text(0).empty()) fail(Fault::argument, "the separator of {} is empty", call.name);
  return call.text(0);
}

// Removes the first or the last word from `text`, which has no space at that end.
std::string_view take_word(std::string_view& text, bool from_end) {
  const std::string_view whole = text;
  while (!text.empty()) {
    const std::string_view character = from_end ? last_character(text) : text;
    if (is_space(code_point(character))) break;
    from_end ? text.remove_suffix(character.size()) : void(take_character(text));
  }
  return from_end ? whole.substr(text.size()) : whole.substr(0, whole.size() - text.size());
}

Value split(const Call& call) {
  const bool from_end = call.name == "rsplit";
  std::string_view rest = call.self.text();
  int64_t splits = call.integer_or(1, -1);
  ListBuilder parts;
  if (call.has(0)) {
    const std::string_view separator = separator_of(call);
    for (; splits != 0; --splits) {
      const size_t at = from_end ? find_last(rest, separator) : find_first(rest, separator);
      if (at == npos) break;
      const std::string_view before = rest.substr(0, at);
      const std::string_view after = rest.substr(at + separator.size());
      parts.push(result(call, from_end ? after : before));
      rest = from_end ? before : after;
    }
    parts.push(result(call, rest));
  } else {
    spend_steps(rest.size());
    while (
        !(rest = from_end ? without_trailing_space(rest) : without_leading_space(rest)).empty()) {
      parts.push(result(call, splits-- == 0 ? std::exchange(rest, "") : take_word(rest, from_end)));
    }
  }
  if (from_end) std::reverse(parts.items().begin(), parts.items().end());
  return Value::list(parts.items());
}

Value split_lines(const Call& call) {
  spend_steps(call.self.text().size());
  ListBuilder lines;
  for (std::string_view rest = call.self.text(); !rest.empty();) {
    const std::string_view line = rest;
    while (!rest.empty() && !is_line_break(code_point(rest))) take_character(rest);
    const size_t length = line.size() - rest.size();
    if (rest.starts_with("\r\n")) rest.remove_prefix(1);
    if (!rest.empty()) take_character(rest);
    lines.push(result(call, line.substr(0, call.flag(0) ? line.size() - rest.size() : length)));
  }
  return Value::list(lines.items());
}

Value partition(const Call& call) {
  const bool from_end = call.name == "rpartition";
  const std::string_view text = call.self.text();
  std::string_view separator = separator_of(call);
  size_t at = from_end ? find_last(text, separator) : find_first(text, separator);
  if (at == npos) {
    at = from_end ? 0 : text.size();
    separator = "";
  }
  ListBuilder parts;
  for (const auto part : {text.substr(0, at), separator, text.substr(at + separator.size())}) {
    parts.push(result(call, part));
  }
  return Value::tuple(parts.items());
}

// The part of the text between the arguments `start` and `end`; nothing if they cross.
std::optional<std::string_view> searched_part(const Call& call) {
  if (!call.has(1) && !call.has(2)) return call.self.text();
  const int64_t length = count_characters(call.self.text());
  const auto resolve = [&](int64_t at) { return at < 0 ? std::max<int64_t>(at + length, 0) : at; };
  const int64_t start = resolve(call.integer_or(1, 0));
  const int64_t end = std::min(resolve(call.integer_or(2, length)), length);
  if (start > end) return std::nullopt;
  return substring(call.self.text(), start, end);
}

Value has_affix(const Call& call) {
  const auto part = searched_part(call);
  const Value given = call[0];
  for (const Value affix : given.is(Kind::tuple) ? given.items() : std::span(&given, 1)) {
    if (!affix.is(Kind::text)) reject(affix, formatted("the argument of {}", call.name), "a str");
    spend_steps(1 + affix.text().size() / 16);
    if (part && (call.name == "startswith" ? part->starts_with(affix.text())
                                           : part->ends_with(affix.text()))) {
      return Value::boolean(true);
    }
  }
  return Value::boolean(false);
}

Value remove_affix(const Call& call) {
  std::string_view text = call.self.text();
  const std::string_view affix = call.text(0);
  spend_scan(affix);
  if (call.name == "removeprefix" && text.starts_with(affix)) text.remove_prefix(affix.size());
  if (call.name == "removesuffix" && text.ends_with(affix)) text.remove_suffix(affix.size());
  return result(call, text);
}

Value find(const Call& call) {
  const std::string_view text = call.self.text();
  const auto part = searched_part(call);
  const auto search = call.name.starts_with('r') ? find_last : find_first;
  if (const size_t at = part ? search(*part, call.text(0)) : npos; at != npos) {
    return Value::integer(count_characters(text.substr(0, part->data() - text.data() + at)));
  }
  if (call.name.ends_with("find")) return Value::integer(-1);
  fail(Fault::argument, "{} did not find '{}'", call.name, shortened(call.text(0)));
}

Value text_count(const Call& call) {
  auto rest = searched_part(call);
  const std::string_view sought = call.text(0);
  if (rest && sought.empty()) return Value::integer(count_characters(*rest) + 1);
  int64_t found = 0;
  for (size_t at = 0; rest && (at = find_first(*rest, sought)) != npos; ++found) {
    rest->remove_prefix(at + sought.size());
  }
  return Value::integer(found);
}

Value text_replace(const Call& call) {
  const std::string_view old = call.text(0);
  const std::string_view replacement = inserted(call, call[1]);
  std::string_view rest = call.self.text();
  TextBuilder out;
  size_t at = 0;
  for (int64_t left = call.integer_or(2, -1); left != 0 && (at = find_first(rest, old)) != npos;
       --left) {
    spend_steps(1);
    out << rest.substr(0, at) << replacement;
    rest.remove_prefix(at + old.size());
    if (rest.empty() && old.empty()) break;
    if (old.empty()) out << take_character(rest);
  }
  return result(call, out.text().empty() ? rest : (out << rest).text());
}

Value text_join(const Call& call) {
  TextBuilder out;
  std::string_view separator;
  for (Iterator* pieces = iterate(call[0]); const auto piece = pieces->next();) {
    out << std::exchange(separator, call.self.text()) << inserted(call, *piece);
  }
  return result(call, out.text());
}

Value pad(const Call& call) {
  const bool zeros = call.name == "zfill";
  const std::string_view fill = call.text_or(1, zeros ? "0" : " ");
  if (count_characters(fill) != 1) fail(Fault::argument, "{} fills with one character", call.name);
  std::string_view text = call.self.text();
  const int64_t width = call.integer(0);
  const int64_t gap = std::max<int64_t>(width - count_characters(text), 0);
  int64_t before = call.name == "ljust" ? 0 : gap;
  if (call.name == "center") before = gap / 2 + (gap & width & 1);
  TextBuilder out;
  if (zeros && (text.starts_with('+') || text.starts_with('-'))) out << take_character(text);
  out.repeat(fill, before);
  (out << text).repeat(fill, gap - before);
  return result(call, out.text());
}

Value expand_tabs(const Call& call) {
  const int64_t size = call.integer_or(0, 8);
  spend_steps(call.self.text().size());
  TextBuilder out;
  int64_t column = 0;
  for (std::string_view rest = call.self.text(); !rest.empty();) {
    const std::string_view character = take_character(rest);
    if (character != "\t") {
      out << character;
      column = character == "\n" || character == "\r" ? 0 : column + 1;
    } else if (size > 0) {
      out.repeat(" ", size - std::exchange(column, 0) % size);
    }
  }
  return result(call, out.text());
}

bool holds_for_all(const Call& call, bool (*holds)(char32_t)) {
  spend_steps(call.self.text().size());
  for (std::string_view rest = call.self.text(); !rest.empty();) {
    if (!holds(code_point(take_character(rest)))) return false;
  }
  return true;
}

template <bool (*Holds)(char32_t), bool IfEmpty = false>
Value consists_of(const Call& call) {
  return Value::boolean(call.self.text().empty() ? IfEmpty : holds_for_all(call, Holds));
}

bool is_alphanumeric(char32_t code) { return is_letter(code) || is_numeric(code); }
bool is_ascii(char32_t code) { return code < 0x80; }

template <Casing How>
Value has_casing(const Call& call) {
  const bool uncased = holds_for_all(call, [](char32_t code) { return !is_cased(code); });
  return Value::boolean(!uncased && recase(call.self.text(), How) == call.self.text());
}

Value is_identifier(const Call& call) {
  const std::string_view text = call.self.text();
  return Value::boolean(!text.empty() && !is_numeric(code_point(text)) &&
                        holds_for_all(call, is_word_character));
}

constexpr Builtin text_method_table[] = {
    {"capitalize", "", with_casing<Casing::capitalize>},
    {"casefold", "", with_casing<Casing::fold>},
    {"center", "width fillchar?", pad},
    {"count", "sub start? end?", text_count},
    {"encode", "*", unsupported},
    {"endswith", "suffix start? end?", has_affix},
    {"expandtabs", "tabsize?", expand_tabs},
    {"find", "sub start? end?", find},
    {"format", "*", [](const Call& call) { return brace_format(call.self, call.all); }},
    {"format_map", "mapping",
     [](const Call& call) {
       if (!call[0].is(Kind::dict)) reject(call[0], "the argument of format_map", "a mapping");
       return brace_format(call.self, {.keywords = call[0].dict().entries()});
     }},
    {"index", "sub start? end?", find},
    {"isalnum", "", consists_of<is_alphanumeric>},
    {"isalpha", "", consists_of<is_letter>},
    {"isascii", "", consists_of<is_ascii, true>},
    {"isdecimal", "", consists_of<is_decimal>},
    {"isdigit", "", consists_of<is_digit>},
    {"isidentifier", "", is_identifier},
    {"islower", "", has_casing<Casing::lower>},
    {"isnumeric", "", consists_of<is_numeric>},
    {"isprintable", "", consists_of<is_printable, true>},
    {"isspace", "", consists_of<is_space>},
    {"istitle", "", has_casing<Casing::title>},
    {"isupper", "", has_casing<Casing::upper>},
    {"join", "iterable", text_join},
    {"ljust", "width fillchar?", pad},
    {"lower", "", with_casing<Casing::lower>},
    {"lstrip", "chars?", strip},
    {"maketrans", "*", unsupported},
    {"partition", "sep", partition},
    {"removeprefix", "prefix", remove_affix},
    {"removesuffix", "suffix", remove_affix},
    {"replace", "old new count?", text_replace},
    {"rfind", "sub start? end?", find},
    {"rindex", "sub start? end?", find},
    {"rjust", "width fillchar?", pad},
    {"rpartition", "sep", partition},
    {"rsplit", "sep? maxsplit?", split},
    {"rstrip", "chars?", strip},
    {"split", "sep? maxsplit?", split},
    {"splitlines", "keepends?", split_lines},
    {"startswith", "prefix start? end?", has_affix},
    {"strip", "chars?", strip},
    {"swapcase", "", with_casing<Casing::swap>},
    {"title", "", with_casing<Casing::title>},
    {"translate", "*", unsupported},
    {"upper", "", with_casing<Casing::upper>},
    {"zfill", "width", pad},
};

}  // namespace

std::span<const Builtin> text_methods() { return text_method_table; }

}  // namespace sprat::jinja

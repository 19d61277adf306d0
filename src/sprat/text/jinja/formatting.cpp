#include "sprat/text/jinja/formatting.h"

#include <algorithm>

#include "sprat/base/error.h"
#include "sprat/text/jinja/access.h"
#include "sprat/text/jinja/operators.h"
#include "sprat/text/jinja/printing.h"
#include "sprat/text/jinja/unicode.h"

namespace sprat::jinja {
namespace {

constexpr int64_t widest = int64_t{1} << 40;  // no text this long fits in a sandbox

// Removes the first character if it is one of `choices`, and returns it or 0.
char take_one_of(std::string_view& text, std::string_view choices) {
  if (text.empty() || choices.find(text[0]) == choices.npos) return 0;
  return take_character(text)[0];
}

std::string_view take_until(std::string_view& text, std::string_view stops) {
  const std::string_view taken = text.substr(0, text.find_first_of(stops));
  text.remove_prefix(taken.size());
  return taken;
}

std::optional<int64_t> take_number(std::string_view& text) {
  std::optional<int64_t> number;
  while (const char digit = take_one_of(text, "0123456789")) {
    number = std::min(number.value_or(0) * 10 + (digit - '0'), widest);
  }
  return number;
}

Value number_or_text(std::string_view text) {
  std::string_view rest = text;
  const auto number = take_number(rest);
  return number && rest.empty() ? Value::integer(*number) : Value::text(text);
}

[[noreturn]] void reject_pattern(std::string_view pattern) {
  fail(Fault::argument, "the format '{}' is malformed", shortened(pattern));
}

// Python's str(), repr() or ascii(), by their first letters.
Value convert(Value value, char conversion) {
  if (conversion == 's') return to_text(value);
  if (conversion == 'r') return Value::text(repr_of(value));
  TextBuilder out;
  for (std::string_view rest = repr_of(value); !rest.empty();) {
    const char32_t code = code_point(take_character(rest));
    out << (code < 0x80 ? to_utf8(code) : python_escape(code));
  }
  return Value::text(out.text());
}

class PercentFormatter {
 public:
  PercentFormatter(Value pattern, const Value& values)
      : pattern_(pattern),
        rest_(pattern.text()),
        values_(values),
        unused_(values.is(Kind::tuple) ? values.items() : std::span(&values, 1)) {}

  Value run() {
    while (out_ << take_until(rest_, "%"), take_one_of(rest_, "%") != 0) {
      if (take_one_of(rest_, "%") != 0) {
        out_ << "%";
      } else {
        write_field();
      }
    }
    // Python lets anything that might be a mapping go unused.
    const bool exempt =
        values_.is(Kind::dict) || values_.is(Kind::list) || values_.is(Kind::undefined);
    if (!unused_.empty() && !exempt) fail(Fault::argument, "'%' got more values than places");
    return Value::text(out_.text(), pattern_.flavor());
  }

 private:
  Value next_value() {
    if (unused_.empty()) fail(Fault::argument, "'%' got fewer values than places");
    return std::exchange(unused_, unused_.subspan(1)).front();
  }

  Value named_value() {
    const std::string_view name = take_until(rest_, ")");
    if (take_one_of(rest_, ")") == 0) reject_pattern(pattern_.text());
    if (!values_.is(Kind::dict)) reject(values_, "the value for a format with names", "a dict");
    const Value* value = values_.dict().find(name);
    if (value == nullptr) require_defined(Value::undefined(name, Flavor::member));
    return *value;
  }

  int64_t take_size() {
    if (take_one_of(rest_, "*") == 0) return take_number(rest_).value_or(0);
    const Value size = next_value();
    if (!size.is_integer()) reject(size, "the value for '*'", "an integer");
    return std::clamp(size.integer(), -widest, widest);
  }

  FormatSpec take_spec() {
    FormatSpec spec{.align = '>'};
    bool zeros = false;
    while (const char flag = take_one_of(rest_, "-+ #0")) {
      if (flag == '-') spec.align = '<';
      if (flag == '+' || (flag == ' ' && spec.sign == 0)) spec.sign = flag;
      spec.alternate |= flag == '#';
      zeros |= flag == '0';
    }
    spec.width = take_size();
    if (spec.width < 0) spec.align = '<';
    spec.width = std::abs(spec.width);
    if (take_one_of(rest_, ".") != 0) spec.precision = std::max<int64_t>(take_size(), 0);
    take_one_of(rest_, "hlL");
    spec.type = take_one_of(rest_, "sracdiuoxXeEfFgG");
    if (spec.type == 0) reject_pattern(pattern_.text());
    if (zeros && spec.align == '>' && std::string_view("srac").find(spec.type) == rest_.npos) {
      spec.fill = "0";
      spec.align = '=';
    }
    return spec;
  }

  void write_field() {
    const auto named = take_one_of(rest_, "(") != 0 ? std::optional(named_value()) : std::nullopt;
    FormatSpec spec = take_spec();
    Value value = named ? *named : next_value();
    if (spec.type == 'i' || spec.type == 'u') spec.type = 'd';
    if (spec.type == 'c' && value.is(Kind::text) && length_of(value) == 1) spec.type = 's';
    if (spec.type == 's' || spec.type == 'r' || spec.type == 'a') {
      value = convert(value, std::exchange(spec.type, 's'));
      if (pattern_.is_markup()) value = escape(value);
    } else if (std::string_view("doxX").find(spec.type) != rest_.npos) {
      spec.digits = std::exchange(spec.precision, std::nullopt).value_or(0);
      if (spec.type == 'd' && value.is(Kind::real)) {
        value = Value::integer(to_integer(value.number()));
      }
    }
    write_formatted(out_, value, spec);
  }

  Value pattern_;
  std::string_view rest_;
  Value values_;
  std::span<const Value> unused_;
  TextBuilder out_;
};

FormatSpec parse_spec(const std::string_view text, bool for_number) {
  FormatSpec spec;
  std::string_view rest = text;
  std::string_view after_fill = text;
  const std::string_view fill = take_character(after_fill);
  const bool has_fill = after_fill.find_first_of("<>=^") == 0;
  if (has_fill) {
    spec.fill = fill;
    rest = after_fill;
  }
  spec.align = take_one_of(rest, "<>=^");
  spec.sign = take_one_of(rest, "+- ");
  spec.alternate = take_one_of(rest, "#") != 0;
  if (!has_fill && take_one_of(rest, "0") != 0) {
    spec.fill = "0";
    if (spec.align == 0 && for_number) spec.align = '=';
  }
  spec.width = take_number(rest).value_or(0);
  spec.grouping = take_one_of(rest, ",_");
  if (take_one_of(rest, ".") != 0) {
    spec.precision = take_number(rest);
    if (!spec.precision) reject_pattern(text);
  }
  spec.type = take_one_of(rest, "sbcdoxXneEfFgG%");
  if (!rest.empty()) reject_pattern(text);
  return spec;
}

class BraceFormatter {
 public:
  BraceFormatter(const Arguments& arguments, bool escapes)
      : arguments_(arguments), escapes_(escapes) {}

  std::string_view expand(const std::string_view pattern) {
    const Nesting nesting;
    spend_steps(pattern.size());
    TextBuilder out;
    for (std::string_view rest = pattern; out << take_until(rest, "{}"), !rest.empty();) {
      if (rest.starts_with("{{") || rest.starts_with("}}")) {
        out << rest.substr(0, 1);
        rest.remove_prefix(2);
        continue;
      }
      size_t end = 0;
      for (int depth = 0; end < rest.size(); ++end) {
        depth += rest[end] == '{' ? 1 : rest[end] == '}' ? -1 : 0;
        if (depth <= 0) break;
      }
      if (end == 0 || end == rest.size()) reject_pattern(pattern);
      write_text(out, fill_in(rest.substr(1, end - 1)));
      rest.remove_prefix(end + 1);
    }
    return out.text();
  }

 private:
  Value argument(std::string_view name) {
    const Value key = name.empty() ? Value::integer(next_++) : number_or_text(name);
    if (key.is_integer() && key.integer() < std::ssize(arguments_.positional)) {
      return arguments_.positional[key.integer()];
    }
    for (const Entry& keyword : arguments_.keywords) {
      if (equal(keyword.key, key)) return keyword.value;
    }
    fail(Fault::argument, "format has no value for {{{}}}", shortened(text_of(key)));
  }

  Value fill_in(const std::string_view field) {
    std::string_view rest = field;
    Value value = argument(take_until(rest, ".[!:"));
    while (const char step = take_one_of(rest, ".[")) {
      value = step == '.' ? get_attribute(value, take_until(rest, ".[!:"))
                          : get_item(value, number_or_text(take_until(rest, "]")));
      if (step == '[' && take_one_of(rest, "]") == 0) reject_pattern(field);
    }
    if (take_one_of(rest, "!") != 0) {
      const char conversion = take_one_of(rest, "sra");
      if (conversion == 0) reject_pattern(field);
      value = convert(value, conversion);
    }
    if (take_one_of(rest, ":") == 0 && !rest.empty()) reject_pattern(field);
    if (const std::string_view spec = expand(rest); !spec.empty()) {
      TextBuilder out;
      write_formatted(out, value, parse_spec(spec, value.is_number()));
      value = Value::text(out.text());
    }
    return escapes_ ? escape(value) : value;
  }

  const Arguments& arguments_;
  bool escapes_;
  int64_t next_ = 0;
};

}  // namespace

Value percent_format(Value pattern, Value values) {
  spend_steps(pattern.text().size());
  return PercentFormatter(pattern, values).run();
}

Value brace_format(Value pattern, const Arguments& arguments) {
  return Value::text(BraceFormatter(arguments, pattern.is_markup()).expand(pattern.text()),
                     pattern.flavor());
}

}  // namespace sprat::jinja

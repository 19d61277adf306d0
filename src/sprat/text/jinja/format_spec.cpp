#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdlib>

#include "sprat/base/error.h"
#include "sprat/text/jinja/formatting.h"
#include "sprat/text/jinja/printing.h"
#include "sprat/text/jinja/unicode.h"

namespace sprat::jinja {
namespace {

constexpr int64_t max_precision = 1000;

bool is_one_of(char type, std::string_view types) { return types.find(type) != types.npos; }

void write_padded(TextBuilder& out, std::string_view prefix, std::string_view body,
                  const FormatSpec& spec, char usual_align) {
  const char align = spec.align == 0 ? usual_align : spec.align;
  const int64_t gap = spec.width - std::ssize(prefix) - count_characters(body);
  const int64_t before = align == '>' ? gap : align == '^' ? gap / 2 : 0;
  out.repeat(spec.fill, before);
  (out << prefix).repeat(spec.fill, align == '=' ? gap : 0);
  (out << body).repeat(spec.fill, align == '=' ? 0 : gap - before);
}

std::string real_digits(double number, std::chars_format format, int64_t precision) {
  char digits[max_precision + 320];
  return {digits, std::to_chars(digits, std::end(digits), number, format, precision).ptr};
}

// The type 'g', or no type but a precision: so many significant digits, in the shorter notation.
std::string general_digits(double number, const FormatSpec& spec) {
  const int64_t precision = std::max<int64_t>(spec.precision.value_or(6), 1);
  std::string text = real_digits(number, std::chars_format::scientific, precision - 1);
  std::string exponent = text.substr(text.find('e'));
  text.resize(text.size() - exponent.size());
  const int power = std::stoi(exponent.substr(1));
  if (power >= -4 && power < precision - (spec.type == 0 ? 1 : 0)) {
    text = real_digits(number, std::chars_format::fixed, precision - 1 - power);
    exponent.clear();
  }
  if (text.find('.') == text.npos) text += '.';
  if (spec.alternate) return text + exponent;
  text.resize(text.find_last_not_of('0') + 1);
  if (!text.ends_with('.')) return text + exponent;
  return spec.type == 0 && exponent.empty() ? text + "0" : text.erase(text.size() - 1) + exponent;
}

std::string real_body(double number, const FormatSpec& spec) {
  const std::string percent = spec.type == '%' ? "%" : "";
  if (spec.type == '%') number *= 100;
  if (!std::isfinite(number) || (spec.type == 0 && !spec.precision)) {
    return real_repr(number) + percent;
  }
  if (!is_one_of(spec.type, "eEfF%")) return general_digits(number, spec);
  const auto format =
      is_one_of(spec.type, "eE") ? std::chars_format::scientific : std::chars_format::fixed;
  std::string text = real_digits(number, format, spec.precision.value_or(6));
  if (spec.alternate && spec.precision == 0)
    text.insert(std::min(text.find('e'), text.size()), 1, '.');
  return text + percent;
}

std::string integer_body(int64_t number, const FormatSpec& spec) {
  const int base = spec.type == 'b'             ? 2
                   : spec.type == 'o'           ? 8
                   : is_one_of(spec.type, "xX") ? 16
                                                : 10;
  const uint64_t magnitude = number < 0 ? -static_cast<uint64_t>(number) : number;
  char digits[64];
  const std::string text(digits, std::to_chars(digits, std::end(digits), magnitude, base).ptr);
  return std::string(std::max<int64_t>(spec.digits - std::ssize(text), 0), '0') + text;
}

// Puts separators among the leading digits, and adds zeros until `body` is `width` long.
void group_digits(std::string& body, const FormatSpec& spec, int64_t width) {
  const bool decimal = !is_one_of(spec.type, "boxX");
  const size_t end =
      decimal ? std::min(body.find_first_not_of("0123456789"), body.size()) : body.size();
  if (end == 0) return;
  const int64_t size = decimal ? 3 : 4;
  auto digits = static_cast<int64_t>(end);
  for (; std::ssize(body) + (digits - 1) / size < width; ++digits) body.insert(0, 1, '0');
  while ((digits -= size) > 0) body.insert(digits, 1, spec.grouping);
}

void write_number(TextBuilder& out, Value value, const FormatSpec& spec) {
  const bool whole = value.is_integer() && (spec.type == 0 || is_one_of(spec.type, "bdnoxX"));
  if (!whole && spec.type != 0 && !is_one_of(spec.type, "eEfFgGn%")) {
    fail(Fault::argument, "the format '{}' does not work with {}", spec.type, type_name(value));
  }
  if (whole && spec.precision) fail(Fault::argument, "the format of an integer has no precision");
  const int64_t zeros =
      spec.grouping != 0 && spec.fill == "0" && spec.align == '=' ? spec.width : 0;
  const int64_t digits = std::max({spec.precision.value_or(0), spec.digits, zeros});
  if (digits > max_precision) {
    fail(Fault::unsupported, "formats with more than {} digits are not supported", max_precision);
  }
  spend_steps(16 + digits);

  const double number = value.number();
  std::string prefix = std::signbit(number) && !std::isnan(number) ? "-" : "";
  if (prefix.empty() && is_one_of(spec.sign, "+ ")) prefix = spec.sign;
  if (spec.alternate && is_one_of(spec.type, "boxX")) prefix += {'0', spec.type};
  std::string body =
      whole ? integer_body(value.integer(), spec) : real_body(std::abs(number), spec);
  if (spec.grouping != 0) group_digits(body, spec, zeros - std::ssize(prefix));
  write_padded(out, prefix, is_one_of(spec.type, "EFGX") ? recase(body, Casing::upper) : body, spec,
               '>');
}

}  // namespace

void write_formatted(TextBuilder& out, Value value, const FormatSpec& spec) {
  if (value.is_integer() && spec.type == 'c') {
    write_padded(out, "", to_utf8(value.integer()), spec, '>');
  } else if (value.is_number()) {
    write_number(out, value, spec);
  } else if (value.is(Kind::text) && (spec.type == 0 || spec.type == 's')) {
    const auto text = spec.precision ? substring(value.text(), 0, *spec.precision) : value.text();
    write_padded(out, "", text, spec, '<');
  } else {
    reject(value, "a value with this format", "a number");
  }
}

}  // namespace sprat::jinja

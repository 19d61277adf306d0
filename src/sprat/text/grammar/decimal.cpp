#include "sprat/text/grammar/decimal.h"

#include <charconv>
#include <tuple>

#include "sprat/base/real_numbers.h"

namespace sprat::grammars {

Decimal Decimal::parse(std::string_view text) {
  const bool has_sign = text.starts_with('-');
  if (has_sign) text.remove_prefix(1);
  const size_t point = text.find('.');
  Decimal number = {.whole = std::string(text.substr(0, point))};
  if (point != std::string_view::npos) {
    number.fraction = text.substr(point + 1, text.find_last_not_of('0') - point);
  }
  number.negative = has_sign && number != Decimal();
  return number;
}

Decimal Decimal::of(double value) {
  char digits[400];
  const auto result = std::to_chars(digits, std::end(digits), value, std::chars_format::fixed);
  return parse({digits, result.ptr});
}

std::string Decimal::text() const {
  return (negative ? "-" : "") + whole + (fraction.empty() ? "" : ".") + fraction;
}

double Decimal::value() const {
  const std::string digits = text();
  double number = 0;
  read_real(digits.data(), digits.data() + digits.size(), number);
  return number;
}

std::strong_ordering Decimal::operator<=>(const Decimal& other) const {
  if (negative != other.negative) return other.negative <=> negative;
  const auto size = [](const Decimal& number) {
    return std::tuple<size_t, std::string_view, std::string_view>(number.whole.size(), number.whole,
                                                                  number.fraction);
  };
  return negative ? size(other) <=> size(*this) : size(*this) <=> size(other);
}

}  // namespace sprat::grammars

#pragma once

#include <compare>
#include <string>
#include <string_view>

namespace sprat::grammars {

/// A number in decimal digits, exactly. Equal numbers have equal members.
struct Decimal {
  /// `text` has an optional sign and fraction, and no exponent.
  static Decimal parse(std::string_view text);
  /// The shortest that reads back as `value`, which is finite.
  static Decimal of(double value);

  std::string text() const;
  double value() const;

  bool operator==(const Decimal&) const = default;
  std::strong_ordering operator<=>(const Decimal& other) const;

  bool negative = false;
  std::string whole = "0";
  std::string fraction;
};

}  // namespace sprat::grammars

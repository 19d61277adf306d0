#include "sprat/base/real_numbers.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <string>
#include <string_view>

namespace sprat {
namespace {

bool take_one_of(std::string_view& text, std::string_view choices) {
  if (text.empty() || choices.find(text.front()) == choices.npos) return false;
  text.remove_prefix(1);
  return true;
}

std::string_view take_digits(std::string_view& text) {
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
  text.remove_prefix(digits.size());
  return digits;
}

// Zero, with nothing taken, unless a whole exponent follows.
int64_t take_exponent(std::string_view& text) {
  constexpr int64_t beyond_any_text = int64_t{1} << 56;
  std::string_view rest = text;
  if (!take_one_of(rest, "eE")) return 0;
  const bool is_negative = rest.starts_with('-');
  take_one_of(rest, "+-");
  int64_t exponent = 0;
  for (const char digit : take_digits(rest)) {
    exponent = std::min(exponent * 10 + (digit - '0'), beyond_any_text);
    text = rest;
  }
  return is_negative ? -exponent : exponent;
}

std::from_chars_result read_infinity_or_nan(const char* first, const char* last, double& value) {
  const std::string text(first, last);
  char* end = nullptr;
  const double read = std::strtod(text.c_str(), &end);
  if (end == text.c_str()) return {first, std::errc::invalid_argument};
  value = read;
  return {first + (end - text.c_str()), std::errc()};
}

}  // namespace

std::from_chars_result read_real(const char* first, const char* last, double& value) {
#ifdef __cpp_lib_to_chars
  return std::from_chars(first, last, value);
#else
  return read_real_by_strtod(first, last, value);
#endif
}

std::from_chars_result read_real_by_strtod(const char* first, const char* last, double& value) {
  std::string_view rest(first, last - first);
  const bool is_negative = take_one_of(rest, "-");
  if (take_one_of(rest, "iInN")) return read_infinity_or_nan(first, last, value);

  std::string digits(take_digits(rest));
  const std::string_view fraction = take_one_of(rest, ".") ? take_digits(rest) : "";
  digits += fraction;
  if (digits.empty()) return {first, std::errc::invalid_argument};
  // The point moves into the exponent, since strtod() expects the locale's.
  const int64_t exponent = take_exponent(rest) - std::ssize(fraction);
  const double magnitude = std::strtod((digits + 'e' + std::to_string(exponent)).c_str(), nullptr);
  if (std::isinf(magnitude) || (magnitude == 0 && digits.find_first_not_of('0') != digits.npos)) {
    return {last - rest.size(), std::errc::result_out_of_range};
  }
  value = is_negative ? -magnitude : magnitude;
  return {last - rest.size(), std::errc()};
}

}  // namespace sprat

#include "sprat/text/jinja/numbers.h"

#include <charconv>
#include <limits>
#include <string>

#include "sprat/base/error.h"
#include "sprat/base/real_numbers.h"

namespace sprat::jinja {
namespace {

// `text` without its sign and underscores; empty if they are misplaced.
std::string bare_digits(std::string_view text) {
  if (text.starts_with('+') || text.starts_with('-')) text.remove_prefix(1);
  if (text.find_first_of("+-_") == 0 || text.ends_with('_') || text.find("__") != text.npos) {
    return {};
  }
  std::string digits(text);
  std::erase(digits, '_');
  return digits;
}

int base_of_prefix(std::string_view digits) {
  if (digits.size() < 2 || digits[0] != '0') return 0;
  const int letter = digits[1] | 0x20;
  return letter == 'x' ? 16 : letter == 'o' ? 8 : letter == 'b' ? 2 : 0;
}

}  // namespace

std::optional<Value> parse_integer(std::string_view text, int64_t base) {
  std::string digits = bare_digits(text);
  if (const int named = base_of_prefix(digits); named != 0 && (base == 0 || base == named)) {
    digits.erase(0, 2);
    base = named;
  }
  if (base == 0) base = 10;
  if (base < 2 || base > 36 || digits.empty()) return std::nullopt;
  if (text.starts_with('-')) digits.insert(0, 1, '-');

  int64_t number = 0;
  const char* const end = digits.data() + digits.size();
  const auto [stop, error] = std::from_chars(digits.data(), end, number, static_cast<int>(base));
  if (stop != end) return std::nullopt;
  if (error == std::errc()) return Value::integer(number);
  if (base == 10 && digits == text && !text.starts_with('0')) return Value::big_integer(text);
  fail(Fault::unsupported, "an integer beyond 64 bits is supported only as plain decimal digits");
}

std::optional<double> parse_real(std::string_view text) {
  const std::string digits = bare_digits(text);
  double number = 0;
  const char* const end = digits.data() + digits.size();
  const auto [stop, error] = read_real(digits.data(), end, number);
  if (digits.empty() || stop != end) return std::nullopt;
  if (error != std::errc() && digits.find('-') == digits.npos) {
    number = std::numeric_limits<double>::infinity();
  }
  return text.starts_with('-') ? -number : number;
}

}  // namespace sprat::jinja

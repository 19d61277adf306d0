#include "sprat/text/jinja/operators.h"

#include <algorithm>
#include <cmath>
#include <compare>

#include "sprat/base/error.h"
#include "sprat/text/jinja/formatting.h"
#include "sprat/text/jinja/printing.h"
#include "sprat/text/jinja/unicode.h"

namespace sprat::jinja {
namespace {

[[noreturn]] void reject_operands(Operator operation, Value left, Value right) {
  require_defined(left);
  require_defined(right);
  fail(Fault::argument, "'{}' does not work between {} and {}",
       operator_spellings[static_cast<int>(operation)], type_name(left), type_name(right));
}

[[noreturn]] void fail_for_overflow() {
  fail(Fault::unsupported, "arithmetic on integers beyond 64 bits is not supported");
}

int64_t narrow(__int128_t number) {
  if (number != static_cast<int64_t>(number)) fail_for_overflow();
  return static_cast<int64_t>(number);
}

int64_t integer_power(__int128_t base, int64_t exponent) {
  __int128_t result = 1;
  for (; exponent > 0; exponent /= 2) {
    if (exponent % 2 == 1) result = narrow(result * base);
    if (exponent > 1) base = narrow(base * base);
  }
  return narrow(result);
}

// Python's remainder has the sign of the divisor, and its quotient is rounded down.
int64_t integer_arithmetic(Operator operation, __int128_t left, int64_t right) {
  switch (operation) {
    case Operator::add: return narrow(left + right);
    case Operator::subtract: return narrow(left - right);
    case Operator::multiply: return narrow(left * right);
    case Operator::power: return integer_power(left, right);
    default: break;
  }
  const __int128_t remainder = (left % right + right) % right;
  return narrow(operation == Operator::modulo ? remainder : (left - remainder) / right);
}

double real_arithmetic(Operator operation, double left, double right) {
  switch (operation) {
    case Operator::add: return left + right;
    case Operator::subtract: return left - right;
    case Operator::multiply: return left * right;
    case Operator::divide: return left / right;
    case Operator::power: {
      const double result = std::pow(left, right);
      if (std::isfinite(result) || !std::isfinite(left) || !std::isfinite(right)) return result;
      fail(Fault::argument, "{} to the power of {} is not a finite real number", left, right);
    }
    default: break;
  }
  double remainder = std::fmod(left, right);
  if (remainder != 0 && (remainder < 0) != (right < 0)) remainder += right;
  if (operation == Operator::modulo) return std::copysign(remainder, right);
  return std::copysign(std::round((left - remainder) / right), left / right);
}

Value arithmetic(Operator operation, Value left, Value right) {
  const bool divides = operation >= Operator::divide && operation <= Operator::modulo;
  if (divides && right.number() == 0) fail(Fault::argument, "division by zero");
  const bool whole = left.is_integer() && right.is_integer() && operation != Operator::divide &&
                     (operation != Operator::power || right.integer() >= 0);
  if (whole) return Value::integer(integer_arithmetic(operation, left.integer(), right.integer()));
  return Value::real(real_arithmetic(operation, left.number(), right.number()));
}

bool is_sequence(Value value) { return value.is(Kind::text) || value.is_list_or_tuple(); }

// Texts, lists and tuples are joined and repeated alike, as bytes.
std::string_view bytes_of(Value sequence) {
  if (sequence.is(Kind::text)) return sequence.text();
  return {reinterpret_cast<const char*>(sequence.items().data()), sequence.items().size_bytes()};
}

Value from_bytes(Value like, std::string_view bytes) {
  if (like.is(Kind::text)) return Value::text(bytes, like.flavor());
  return Value::sequence(
      like.kind(), {reinterpret_cast<const Value*>(bytes.data()), bytes.size() / sizeof(Value)});
}

Value repeat(Value sequence, int64_t times) {
  TextBuilder copies;
  copies.repeat(bytes_of(sequence), times);
  return from_bytes(sequence, copies.text());
}

std::partial_ordering order(Operator operation, Value left, Value right) {
  const Nesting nesting;
  if (left.is_integer() && right.is_integer()) return left.integer() <=> right.integer();
  if (left.is_number() && right.is_number()) return left.number() <=> right.number();
  if (left.is(Kind::big_integer) || right.is(Kind::big_integer)) fail_for_overflow();
  if (left.kind() != right.kind() || !is_sequence(left)) reject_operands(operation, left, right);
  if (left.is(Kind::text)) {
    spend_scan(left.text().substr(0, right.text().size()));
    return left.text() <=> right.text();
  }
  const auto first = left.items();
  const auto second = right.items();
  for (size_t at = 0; at < std::min(first.size(), second.size()); ++at) {
    if (!equal(first[at], second[at])) return order(operation, first[at], second[at]);
  }
  return first.size() <=> second.size();
}

bool contains(Value container, Value item) {
  if (container.is(Kind::dict)) return container.dict().find(item) != nullptr;
  if (container.is(Kind::text)) {
    if (!item.is(Kind::text)) reject_operands(Operator::in, item, container);
    return find_first(container.text(), item.text()) != std::string_view::npos;
  }
  if (container.is_list_or_tuple()) {
    for (const Value member : container.items()) {
      if (equal(member, item)) return true;
    }
    return false;
  }
  if (!is_iterable(container)) reject(container, "what 'in' looks through", "iterable");
  for (Iterator* members = iterate(container); const auto member = members->next();) {
    if (equal(*member, item)) return true;
  }
  return false;
}

}  // namespace

Value apply(Operator operation, Value left, Value right) {
  if (operation >= Operator::equal) return Value::boolean(compare(operation, left, right));
  if (left.is_number() && right.is_number()) return arithmetic(operation, left, right);
  if (operation == Operator::add && is_sequence(left) && left.kind() == right.kind()) {
    if (left.is_markup() || right.is_markup()) {
      left = escape(left);
      right = escape(right);
    }
    return from_bytes(left, concatenate(bytes_of(left), bytes_of(right)));
  }
  if (operation == Operator::multiply) {
    if (is_sequence(left) && right.is_integer()) return repeat(left, right.integer());
    if (is_sequence(right) && left.is_integer()) return repeat(right, left.integer());
  }
  if (operation == Operator::modulo && left.is(Kind::text)) return percent_format(left, right);
  if (left.is(Kind::big_integer) || right.is(Kind::big_integer)) fail_for_overflow();
  reject_operands(operation, left, right);
}

bool compare(Operator operation, Value left, Value right) {
  switch (operation) {
    case Operator::equal: return equal(left, right);
    case Operator::not_equal: return !equal(left, right);
    case Operator::less: return std::is_lt(order(operation, left, right));
    case Operator::less_or_equal: return std::is_lteq(order(operation, left, right));
    case Operator::greater: return std::is_gt(order(operation, left, right));
    case Operator::greater_or_equal: return std::is_gteq(order(operation, left, right));
    default: return contains(right, left) == (operation == Operator::in);
  }
}

int64_t to_integer(double number) {
  if (!std::isfinite(number)) fail(Fault::argument, "{} cannot become an integer", number);
  if (std::abs(number) >= 0x1p63) fail_for_overflow();
  return static_cast<int64_t>(number);
}

std::span<const Entry> sorted_by_key(std::span<const Entry> entries, bool descending) {
  Growable<Entry> copy;
  copy.append(entries);
  const std::span<Entry> sorted = copy.items();
  const Operator before = descending ? Operator::greater : Operator::less;
  std::stable_sort(sorted.begin(), sorted.end(), [&](const Entry& left, const Entry& right) {
    return compare(before, left.key, right.key);
  });
  return sorted;
}

}  // namespace sprat::jinja

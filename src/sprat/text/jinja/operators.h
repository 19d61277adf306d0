// Python's arithmetic and comparisons. Integers have 64 bits, and overflow throws.
#pragma once

#include "sprat/text/jinja/value.h"

namespace sprat::jinja {

enum class Operator : uint8_t {
  add,
  subtract,
  multiply,
  divide,
  floor_divide,
  modulo,
  power,
  equal,
  not_equal,
  less,
  less_or_equal,
  greater,
  greater_or_equal,
  in,
  not_in,
};

/// How a template spells each, in the same order.
inline constexpr std::string_view operator_spellings[] = {
    "+", "-", "*", "/", "//", "%", "**", "==", "!=", "<", "<=", ">", ">=", "in", "not in"};

Value apply(Operator operation, Value left, Value right);
/// For the operators from `equal` on.
bool compare(Operator operation, Value left, Value right);

/// Rounds towards zero. Throws unless the result fits.
int64_t to_integer(double number);

/// A copy in order, with equal keys left in the order that they had.
std::span<const Entry> sorted_by_key(std::span<const Entry> entries, bool descending = false);

}  // namespace sprat::jinja

#pragma once

#include <vector>

#include "sprat/text/grammar/decimal.h"
#include "sprat/text/grammar/text_set.h"

namespace sprat::grammars {

struct NumberBound {
  Decimal value;
  bool is_upper = false;
  bool exclusive = false;

  bool admits(const Decimal& number) const {
    return number == value ? !exclusive : (number < value) == is_upper;
  }
};

struct NumberRules {
  /// The most that a step's digits may come to, without its point. Each remainder is a state.
  static constexpr int largest_step = 10'000;

  std::vector<NumberBound> bounds;
  /// The number is a multiple of each. They are positive.
  std::vector<Decimal> steps;

  bool admit(const Decimal& number, Budget& budget) const;
};

/// Spellings of the numbers that obey the rules, even once they are read as doubles. Their length
/// is bounded, and they have an exponent only if there are no rules.
TextSet number_texts(const NumberRules& rules, bool integers_only, Budget& budget);

}  // namespace sprat::grammars

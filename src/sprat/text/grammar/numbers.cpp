#include "sprat/text/grammar/numbers.h"

#include <algorithm>
#include <cmath>

#include "sprat/text/grammar/regex.h"

namespace sprat::grammars {
namespace {

constexpr std::string_view number_letters = "-.0123456789";

// How the digits read so far compare with a bound's, leaving signs aside.
struct Comparison {
  bool negative = false;
  bool in_fraction = false;
  size_t digits = 0;
  int order = 0;

  auto operator<=>(const Comparison&) const = default;

  Comparison after(char letter, const Decimal& bound) const {
    if (letter == '-') return {.negative = true};
    if (letter == '.') return {negative, true, 0, order_of_whole(bound)};
    if (in_fraction && order != 0) return {negative, true, 0, order};
    const std::string& others = in_fraction ? bound.fraction : bound.whole;
    const char other = digits < others.size() ? others[digits] : '0';
    return {negative, in_fraction, std::min(digits + 1, others.size() + 1),
            order != 0 ? order : (letter > other) - (letter < other)};
  }

  int order_of_whole(const Decimal& bound) const {
    if (in_fraction || digits == bound.whole.size()) return order;
    return digits < bound.whole.size() ? -1 : 1;
  }

  int final_order(const Decimal& bound) const {
    if (negative != bound.negative) return negative ? -1 : 1;
    int size = order_of_whole(bound);
    if (size == 0 && (in_fraction ? digits : 0) < bound.fraction.size()) size = -1;
    return negative ? -size : size;
  }
};

// Of texts that are numbers with no exponent, and not a negative zero.
Automaton within(const NumberBound& bound, Budget& budget) {
  return explore(Comparison(), budget, [&](const Comparison& state, const auto& add) {
    for (const char letter : number_letters) add(letter, letter, state.after(letter, bound.value));
    const int order = state.final_order(bound.value);
    return order == 0 ? !bound.exclusive : (order < 0) == bound.is_upper;
  });
}

// The state is a remainder, and how many digits follow the point: -1 before it.
Automaton multiples_of(const Decimal& step, Budget& budget) {
  const int modulus = std::stoi(step.whole + step.fraction);
  const auto places = static_cast<int>(step.fraction.size());
  return explore(std::pair(0, -1), budget, [&](std::pair<int, int> state, const auto& add) {
    auto [remainder, read] = state;
    if (read < 0) add('-', '-', state);
    if (read < 0) add('.', '.', std::pair(remainder, 0));
    if (read == places) add('0', '0', state);
    for (int digit = 0; digit < 10 && read < places; ++digit) {
      add('0' + digit, '0' + digit,
          std::pair((remainder * 10 + digit) % modulus, read < 0 ? read : read + 1));
    }
    budget.spend(places);
    for (int place = std::max(read, 0); place < places; ++place) {
      remainder = remainder * 10 % modulus;
    }
    return remainder == 0;
  });
}

// 0.99999999999999999 is below 1, but not once it is read. So a bound that rounding could cross
// moves in by one double. Nothing that is short enough to be written rounds to zero.
NumberBound safe_for_doubles(const NumberBound& bound) {
  const double value = bound.value.value();
  if (value == 0 || (!bound.exclusive && Decimal::of(value) == bound.value)) return bound;
  const double inner = std::nextafter(value, bound.is_upper ? -HUGE_VAL : HUGE_VAL);
  return std::isfinite(inner) ? NumberBound{Decimal::of(inner), bound.is_upper} : bound;
}

}  // namespace

bool NumberRules::admit(const Decimal& number, Budget& budget) const {
  const auto divides = [&](const Decimal& step) {
    return multiples_of(step, budget).accepts(characters_of(number.text()));
  };
  budget.spend(bounds.size());
  return std::ranges::all_of(bounds, [&](const auto& bound) { return bound.admits(number); }) &&
         std::ranges::all_of(steps, divides);
}

TextSet number_texts(const NumberRules& rules, bool integers_only, Budget& budget) {
  const bool is_free = rules.bounds.empty() && rules.steps.empty();
  std::string syntax = is_free ? "^" : R"(^(?!-[0.]*$))";
  syntax += R"(-?(0|[1-9]\d*))";
  if (!integers_only) syntax += R"((\.\d+)?)";
  if (!integers_only && is_free) syntax += R"(([eE][+-]?([12]?\d)?\d)?)";

  // Room for any 64-bit integer and any double's digits. Multiples must be exact as doubles.
  TextSet texts = {texts_matching(syntax + "$", budget), {0, integers_only ? 20 : 25}};
  if (!integers_only && !rules.steps.empty()) texts.length.most = 15;
  for (const NumberBound& given : rules.bounds) {
    const NumberBound bound = integers_only ? given : safe_for_doubles(given);
    texts.automaton = intersection(texts.automaton, within(bound, budget), budget);
    // A bound that is further from zero than the numbers it admits need not be spelled.
    if (bound.value.whole == "0" || bound.is_upper == bound.value.negative) {
      texts.length.most = std::max<int64_t>(texts.length.most, std::ssize(given.value.text()) + 2);
    }
  }
  for (const Decimal& step : rules.steps) {
    const Automaton multiples = minimized(multiples_of(step, budget), budget);
    texts.automaton = intersection(texts.automaton, multiples, budget);
  }
  return texts;
}

}  // namespace sprat::grammars

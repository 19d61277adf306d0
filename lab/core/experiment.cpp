#include "lab/core/experiment.h"

#include <algorithm>

#include "sprat/base/strings.h"

namespace sprat::lab {

bool Condition::holds_for(double value) const {
  switch (relation) {
    case Relation::below: return value < bound;
    case Relation::at_most: return value <= bound;
    case Relation::equal: return value == bound;
    case Relation::at_least: return value >= bound;
    default: return value > bound;
  }
}

std::string Condition::demand() const {
  constexpr const char* words[] = {"below", "at most", "exactly", "at least", "above"};
  return formatted("{} {:g}", words[static_cast<int>(relation)], bound);
}

const Experiment* find_experiment(std::string_view name) {
  const auto found = std::ranges::find(experiments(), name, &Experiment::name);
  return found == experiments().end() ? nullptr : &*found;
}

}  // namespace sprat::lab

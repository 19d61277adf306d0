#include "lab/core/experiment.h"

namespace sprat::lab {

#define EXPERIMENT(name)   \
  namespace name {         \
  Experiment experiment(); \
  }
#include "lab/experiments/list.inc"
#undef EXPERIMENT

std::span<const Experiment> experiments() {
  static const Experiment all[] = {
#define EXPERIMENT(name) name::experiment(),
#include "lab/experiments/list.inc"
#undef EXPERIMENT
  };
  return all;
}

}  // namespace sprat::lab

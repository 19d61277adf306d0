// A new experiment is one file, and a line in each of these two lists.
#include "lab/core/experiment.h"

namespace sprat::lab {

// clang-format off
// foundations
namespace binary_classification { Experiment experiment(); }

// text

// sequences

// vision and sound

// search and graphs

// control

// systems

// serving

// clang-format on

std::span<const Experiment> experiments() {
  static const Experiment all[] = {
      // foundations
      binary_classification::experiment(),

      // text

      // sequences

      // vision and sound

      // search and graphs

      // control

      // systems

      // serving
  };
  return all;
}

}  // namespace sprat::lab

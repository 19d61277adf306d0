// Holds an algorithm to its operator's reference, and to the bits that its Numerics promise.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "sprat/ops/examples/example.h"
#include "sprat/ops/registry.h"

namespace sprat {

struct CheckReport {
  int accepted = 0;
  int declined = 0;
  /// Of any result, relative to the largest one of its call.
  double largest_error = 0;
  /// A line for each example that went wrong, or one that says why none was accepted.
  std::vector<std::string> faults;
};

/// Runs every example of the algorithm's operator. The first of `peers` that has its tag must give
/// its bits. This changes the thread count while it works, so nothing else may be running.
CheckReport check_algorithm(const Algorithm& algorithm, std::span<const Algorithm* const> peers,
                            Device& device = host());

}  // namespace sprat

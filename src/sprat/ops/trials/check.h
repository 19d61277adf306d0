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
  /// Its objection, if it is unavailable (availability.h). Nothing is then checked.
  Objection absence;
};

/// Runs every example of the algorithm's operator. The first of `peers` that has its tag must give
/// its bits. This changes the thread count while it works, so nothing else may be running.
CheckReport check_algorithm(const Algorithm& algorithm, std::span<const Algorithm* const> peers,
                            Device& device = host());

/// Whether an operator has an algorithm of that name for the device, and this machine has what it
/// needs, such as a vendor's library. It runs nothing.
bool is_available(std::string_view op, std::string_view name, Device& device);

}  // namespace sprat

#pragma once

#include <span>
#include <vector>

#include "sprat/ops/examples/example.h"
#include "sprat/ops/registry.h"

namespace sprat {

/// The median seconds that each algorithm takes for the call, without the allocation of its
/// outputs. They take turns, so that a change in the machine's load touches all alike.
std::vector<double> time_algorithms(std::span<const Algorithm* const> algorithms, Example example);

/// The bytes a second that a GPU reads plus those that it writes, as it copies within its memory.
double measure_copy_bandwidth(Device& device);

}  // namespace sprat

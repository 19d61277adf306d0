// The smallest dense network worth saving, for the experiments that need one.
#pragma once

#include <string>

#include "sprat/sprat.h"

namespace sprat::lab {

/// [4, 2] and [4, 1].
inline Tensor xor_inputs() { return tensor({0, 0, 0, 1, 1, 0, 1, 1}, {4, 2}); }
inline Tensor xor_targets() { return tensor({0, 1, 1, 0}, {4, 1}); }

/// Trains a new one in a moment and saves it. Returns the path.
std::string save_xor_network(const std::string& path);

}  // namespace sprat::lab

#pragma once

#include "sprat/models/config.h"
#include "sprat/models/tensor_set.h"

namespace sprat {

/// Puts one `weight` [out, in] in place of the `qweight`, `qzeros`, `scales` and `g_idx` of each
/// module that has them.
void combine_four_bit_tensors(TensorSet& tensors, const Config& config);

}  // namespace sprat

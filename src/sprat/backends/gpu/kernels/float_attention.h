#pragma once

#include "sprat/backends/gpu/kernels/dense_attention.h"

namespace sprat::gpu {

/// In f32 arithmetic, for any call.
void attend_in_floats(const Queue& queue, const AttentionForwardCall& call);

}  // namespace sprat::gpu

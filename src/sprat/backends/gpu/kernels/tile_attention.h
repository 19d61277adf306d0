#pragma once

#include "sprat/backends/gpu/kernels/dense_attention.h"

namespace sprat::gpu {

inline constexpr int widest_tiled_head = 256;

/// The shared memory that attend_on_tiles() takes for heads of a size, or 0 if it is too wide.
int tile_attention_bytes(int size);

/// For q, k and v of one 16-bit type, whose rows are whole, aligned chunks.
void attend_on_tiles(const Queue& queue, const AttentionForwardCall& call);

}  // namespace sprat::gpu

// As ops::FlashAttentionBackward. One kernel owns queries and another keys, and both recompute the
// weights, so that no sum needs atomics.
#pragma once

#include "sprat/backends/gpu/kernels/dense_attention.h"

namespace sprat::gpu {

/// What the gradients of a query's scores need of the forward pass.
struct alignas(8) QuerySummary {
  float log_sum_exp;
  /// The weighted mean of its weights' gradients.
  float mean;
};

/// The gradients are contiguous, and have the types of q, k and v.
struct AttentionBackwardCall : DenseAttentionCall {
  HeadsView result;
  HeadsView result_gradient;
  HeadsView log_sum_exp;
  /// Scratch [items, heads, queries rounded up to whole tiles].
  QuerySummary* summaries;
  void* q_gradient;
  void* k_gradient;
  void* v_gradient;
};

/// Fills the summaries, which the others read.
void summarise_queries(const Queue& queue, const AttentionBackwardCall& call);

/// In f32 arithmetic, for any call.
void attention_gradients_in_floats(const Queue& queue, const AttentionBackwardCall& call);

/// On the matrix units. All of q, k, v and the result's gradient have one 16-bit type, and rows
/// that are whole, aligned chunks and no wider than this.
void attention_gradients_in_tiles(const Queue& queue, const AttentionBackwardCall& call);
inline constexpr int widest_tile_gradients = 128;

/// The shared memory that it needs for the wider of the two head sizes.
constexpr int tile_gradients_bytes(int size) { return (size <= 64 ? 49 : 97) << 10; }

/// The summaries of a head, from its first query on.
constexpr int64_t summaries_offset(const DenseAttentionCall& call, int item, int head) {
  return (int64_t{item} * call.heads + head) * ((call.queries + mask_tile - 1) / mask_tile) *
         mask_tile;
}

}  // namespace sprat::gpu

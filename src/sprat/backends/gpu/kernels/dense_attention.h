// The arguments of the kernels of ops/flash_attention.h. attention_pairs.h reads them on a card.
#pragma once

#include "sprat/backends/gpu/kernels/element.h"
#include "sprat/backends/gpu/queue.h"

namespace sprat::gpu {

/// A mask is classified in squares of so many queries and keys.
inline constexpr int mask_tile = 64;

enum class TileKind : uint8_t { hidden, clear, mixed };

/// [items, rows, heads, columns], with strides in elements.
struct HeadsView {
  const void* data;
  Element type;
  int64_t item_stride;
  int64_t row_stride;
  int64_t head_stride;
  int64_t column_stride;
};

struct MaskView {
  /// Null if there is no mask.
  const void* data;
  Element type;
  /// Zero where it is broadcast.
  int64_t item_stride;
  int64_t head_stride;
  int64_t query_stride;
  int64_t key_stride;
  /// This value hides a pair, and so does any lower.
  float lowest;
  /// Scratch [distinct_items, distinct_heads, tiles of queries, tiles of keys].
  TileKind* kinds;
  /// One where it is broadcast.
  int distinct_items;
  int distinct_heads;
};

struct IndexView {
  /// Null if it is absent.
  const int32_t* data;
  int64_t stride;
  int count;
};

struct DenseAttentionCall {
  HeadsView q;
  HeadsView k;
  HeadsView v;
  MaskView mask;
  IndexView starts;
  IndexView head_map;
  int items;
  int queries;
  int keys;
  int heads;
  int key_heads;
  int size;
  int value_size;
  float scale;
  /// As in Scoring, but a window that hides nothing is as long as the queries.
  float cap;
  int window;
  bool causal;
  Finding* finding;
};

/// Both outputs are contiguous, and the first has the type of q.
struct AttentionForwardCall : DenseAttentionCall {
  void* result;
  float* log_sum_exp;
};

/// Checks the starts and classifies the mask's tiles, where there are any. It must come first.
void survey_attention(const Queue& queue, const DenseAttentionCall& call);

}  // namespace sprat::gpu

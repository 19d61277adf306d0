#pragma once

#include "sprat/backends/gpu/kernels/element.h"
#include "sprat/backends/gpu/queue.h"

namespace sprat::gpu {

/// As ops::Fold, ops::Unfold and ops::LastToken.
struct FoldingCall {
  const void* from;
  void* to;
  Element from_type;
  Element to_type;
  /// Null, but for the last tokens.
  const int32_t* lengths;
  int64_t items;
  int64_t height;
  int64_t width;
  /// With the overhang.
  int64_t folded_height;
  int64_t slices;
  int64_t tile_width;
  /// In the folded array, where the bands of an item's slice follow each other.
  int64_t item_stride;
  int64_t slice_stride;
};

void fold(const Queue& queue, const FoldingCall& call);
void unfold(const Queue& queue, const FoldingCall& call);

}  // namespace sprat::gpu

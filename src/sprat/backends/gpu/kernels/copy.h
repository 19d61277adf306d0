#pragma once

#include "sprat/backends/gpu/kernels/element.h"
#include "sprat/backends/gpu/queue.h"

namespace sprat::gpu {

struct CopyAxis {
  int64_t size = 1;
  int64_t from_stride = 0;
  int64_t to_stride = 0;
};

/// As ops::Copy, but i32 is given as f32, whose bits are kept.
struct CopyCall {
  static constexpr int rank = 5;

  const void* from;
  void* to;
  Element from_type;
  Element to_type;
  /// The target's elements lie closest along the first. If the source's lie closer along another,
  /// that should be the second.
  CopyAxis axes[rank];
};

void copy_elements(const Queue& queue, const CopyCall& call);

}  // namespace sprat::gpu

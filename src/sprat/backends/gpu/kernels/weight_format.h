#pragma once

#include "sprat/backends/gpu/kernels/element.h"
#include "sprat/backends/gpu/queue.h"

namespace sprat::gpu {

/// All that a kernel knows of a Weight's format and width.
struct WeightFormat {
  /// An index into schemes::all, or -1 for floats of `element`.
  int scheme;
  Element element;
  /// The bytes of Format::levels.
  uint32_t levels[4];
  float unit;
  int64_t panel_bytes;
};

}  // namespace sprat::gpu

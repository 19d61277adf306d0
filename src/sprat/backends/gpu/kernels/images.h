// As ops/channels.h, and the view that all kernels of images take.
#pragma once

#include "sprat/backends/gpu/queue.h"
#include "sprat/ops/rectifier.h"

namespace sprat::gpu {

/// [items, channels, height, width] of f32 or f64, with any strides. Null if it is absent. The
/// views of one call have one type.
struct Images {
  void* data;
  bool is_f64;
  int items;
  int channels;
  int height;
  int width;
  int64_t item_stride;
  int64_t channel_stride;
  int64_t row_stride;
  int64_t column_stride;

  constexpr int64_t count() const { return int64_t{items} * channels * height * width; }
};

/// What is done to a value as it is written. Both terms are optional, and have the result's shape.
struct ImageEpilogue {
  Images shift;
  Images addend;
  Rectifier rectifier;
};

/// All have one shape, and the scale is optional. The result may be x itself.
struct ScaleChannelsCall {
  Images x;
  Images scale;
  ImageEpilogue epilogue;
  Images result;
};

void scale_channels(const Queue& queue, const ScaleChannelsCall& call);

}  // namespace sprat::gpu

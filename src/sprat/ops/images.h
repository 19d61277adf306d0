// What the operators of images share. Their inputs are [items, channels, height, width], with any
// strides. A result may be asked for with its channels last, in which order the CPU computes. Seen
// through channels_first(), that is the next operator's input, and nothing is reordered.
#pragma once

#include "sprat/tensor/tensor.h"

namespace sprat::ops {

/// Views of [items, height, width, channels] as [items, channels, height, width], and the reverse.
inline Tensor channels_first(const Tensor& images) {
  return images.transposed(1, 3).transposed(2, 3);
}
inline Tensor channels_last(const Tensor& images) {
  return images.transposed(1, 3).transposed(1, 2);
}

/// The shape of the output that holds such images, and the images that an output holds.
inline Shape stored_shape(const Shape& images, bool is_channels_last) {
  return is_channels_last ? Shape{images[0], images[2], images[3], images[1]} : images;
}
inline Tensor stored_images(const Tensor& output, bool is_channels_last) {
  return is_channels_last ? channels_first(output) : output;
}

/// Two settings as one.
inline int64_t word_of(int32_t high, int32_t low) {
  return int64_t{high} << 32 | static_cast<uint32_t>(low);
}

}  // namespace sprat::ops

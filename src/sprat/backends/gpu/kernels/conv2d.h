// As ops/convolution.h and ops/convolution_backward.h.
#pragma once

#include "sprat/backends/gpu/kernels/images.h"

namespace sprat::gpu {

enum class Padding { zeros, reflect, replicate, circular };

struct Conv2dAxis {
  int size;
  int stride;
  int dilation;
  int before;
  int after;
  Padding padding;

  constexpr int padded_size() const { return before + size + after; }

  /// What a place within the padded axis shows: an index of x, or -1 for a zero.
  constexpr int source(int place) const {
    const int index = place - before;
    if (index >= 0 && index < size) return index;
    if (padding == Padding::zeros) return -1;
    if (padding == Padding::reflect) return index < 0 ? -index : 2 * (size - 1) - index;
    if (padding == Padding::replicate) return index < 0 ? 0 : size - 1;
    return index < 0 ? index + size : index - size;
  }
  constexpr int source(int output, int tap) const {
    return source(output * stride + tap * dilation);
  }

  /// The output whose `tap` meets an index of x itself, or -1. It may lie beyond the last.
  constexpr int output_meeting(int index, int tap) const {
    const int start = index + before - tap * dilation;
    if (start < 0) return -1;
    if (stride == 1) return start;
    return start % stride == 0 ? start / stride : -1;
  }
};

/// A convolution writes the result. A gradient reads the result's gradient from there, and is
/// written in the place of x or of the weight. The pixels of all items number at most 2^30, as do
/// the weights of one group's filter or channel.
struct Conv2dCall {
  Images x;
  /// [filters, group_channels, rows, columns]
  Images weight;
  Images result;
  ImageEpilogue epilogue;
  Conv2dAxis down;
  Conv2dAxis across;
  int groups;
  int group_channels;
  int group_filters;
  /// A weight's gradient is summed apart for each run of so many of the result's pixels, counted
  /// through all items. `weight` then holds the filters once for each of these parts.
  int part_pixels = 0;
  int parts = 1;
};

void convolve_directly(const Queue& queue, const Conv2dCall& call);
void convolve_by_scalars(const Queue& queue, const Conv2dCall& call);
void convolve_in_tiles(const Queue& queue, const Conv2dCall& call);

/// These two take only padding with zeros.
void input_gradient_directly(const Queue& queue, const Conv2dCall& call);
void input_gradient_in_tiles(const Queue& queue, const Conv2dCall& call);

void weight_gradient_directly(const Queue& queue, const Conv2dCall& call);
void weight_gradient_in_tiles(const Queue& queue, const Conv2dCall& call);

/// The tiles are squares of this side.
inline constexpr int conv_tile_side = 64;

struct PaddingCall {
  Images x;
  Images padded;
  Conv2dAxis down;
  Conv2dAxis across;
};

void pad_images(const Queue& queue, const PaddingCall& call);
/// The reverse, for gradients: each element of x becomes the sum of the places that show it.
void fold_padding(const Queue& queue, const PaddingCall& call);

/// `parts` holds the items of `sum` several times over.
struct PartsCall {
  Images parts;
  Images sum;
};

void sum_parts(const Queue& queue, const PartsCall& call);

}  // namespace sprat::gpu

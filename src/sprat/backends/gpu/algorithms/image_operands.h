// What the algorithms of images share.
#pragma once

#include "sprat/backends/gpu/algorithms/algorithms.h"
#include "sprat/backends/gpu/kernels/conv2d.h"
#include "sprat/ops/convolution.h"

namespace sprat::gpu {

/// A null view for what is undefined or absent.
Images images_view(const Tensor& images);
Images images_view(const Operand& input);
/// Repeats [channels] or [items or 1, channels] over every pixel of `images`.
Images channels_view(const Operand& input, const Shape& images);

Conv2dAxis conv_axis(const ops::ConvAxis& axis);
ImageEpilogue conv_epilogue(const ops::Conv2d& op, Inputs in, const Shape& result);
/// Contiguous, with room for the padding of a convolution of x.
Tensor new_padded(const Tensor& x, const ops::ConvShape& shape);

Objection lack_of_f64(const Operator& op, Inputs in);

/// An algorithm for f32, and for f64 where the card has it. Its name is its tag.
template <class Op>
Algorithm image_algorithm(std::string_view name,
                          void (*run)(const Op&, Inputs, Outputs, const Queue&)) {
  Algorithm algorithm = gpu_algorithm(name, {.tag = std::string(name)}, run);
  algorithm.objection = lack_of_f64;
  return algorithm;
}

}  // namespace sprat::gpu

// Arithmetic on float tensors of any shape and strides, for gradients and losses. It is all made of
// calls, so a Tape differentiates it. Results are f32, and may be the argument itself.
#pragma once

#include "sprat/tensor/tensor.h"

namespace sprat::ops {

Tensor filled(const Shape& shape, float value, Device& device);

/// A contiguous copy: as f32, in the type of x, or in another float type.
Tensor copied(const Tensor& x);
Tensor cloned(const Tensor& x);
Tensor cloned(const Tensor& x, DType type);
/// A contiguous f32 tensor, copied only if x is not one. Undefined if x is.
Tensor dense(const Tensor& x);
/// The elements as a matrix of one row, or as a vector.
Tensor one_row(const Tensor& x);
Tensor flattened(const Tensor& x);

/// scale * (a + b), for equal shapes. Either may be undefined, and then counts as zero.
Tensor added(const Tensor& a, const Tensor& b, float scale = 1);
/// a * b, where b has the shape of a, or one element.
Tensor multiplied(const Tensor& a, const Tensor& b);
/// alpha * a · b, with broadcasting.
Tensor matrix_product(const Tensor& a, const Tensor& b, float alpha = 1);
/// Undoes a broadcast from `shape`, by summing.
Tensor summed_to(const Tensor& x, const Shape& shape);

}  // namespace sprat::ops

// What the public functions share: chiefly, how they take their arguments.
#pragma once

#include "sprat/tensor/tensor.h"

namespace sprat {

/// Throws if x is undefined. Every public function passes a tensor through here before its first
/// call, so this is also where the algorithms are registered.
const Tensor& checked(const Tensor& x);
/// x as f32, with its strides if it is f32 already.
Tensor as_f32(const Tensor& x);
/// Throws unless x holds i32.
const Tensor& checked_indices(const Tensor& x, std::string_view role);
/// Counts a negative dimension from the end, and throws if x has no such dimension.
size_t dimension_of(const Tensor& x, int64_t dim);

/// x as [all before `dimension`, its size, all after it].
Tensor around(const Tensor& x, size_t dimension);
/// x as [all before the last dimension, its size].
Tensor as_matrix(const Tensor& x);

/// A new leaf, uniform from -bound to bound.
Tensor uniform_parameter(const Shape& shape, double bound);

}  // namespace sprat

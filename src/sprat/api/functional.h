// Public, through sprat/sprat.h. What the layers compute, for those who hold their own weights.
// A weight or bias that is undefined is left out. For attention, see sprat::attention().
#pragma once

#include "sprat/tensor/tensor.h"

namespace sprat::nn::functional {

/// x · weightᵀ + bias, for x [..., in] and weight [out, in].
Tensor linear(const Tensor& x, const Tensor& weight, const Tensor& bias = {});

/// Along the last dimension. For RMSNorm, see sprat::rms_norm().
Tensor layer_norm(const Tensor& x, const Tensor& weight = {}, const Tensor& bias = {},
                  double eps = 1e-5);

/// Zeroes each element with probability p, and divides the others by 1 - p. It takes one draw from
/// the numbers that manual_seed() starts, unless it returns x because there is nothing to do.
Tensor dropout(const Tensor& x, double p, bool training = true);

/// For the halves a and b of a dimension, a * sigmoid(b) and a * silu(b).
Tensor glu(const Tensor& x, int64_t dim = -1);
Tensor swiglu(const Tensor& x, int64_t dim = -1);

}  // namespace sprat::nn::functional

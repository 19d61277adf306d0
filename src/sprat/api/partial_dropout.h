#pragma once

#include "sprat/tensor/tensor.h"

namespace sprat::nn::functional {

/// What dropout() would make of x in a longer tensor, where so many elements come before it.
Tensor partial_dropout(const Tensor& x, int64_t elements_before, double p, bool training);

}  // namespace sprat::nn::functional

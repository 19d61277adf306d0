#pragma once

#include "sprat/tensor/tensor.h"

namespace sprat::optim {

/// As clip_grad_norm_(), for gradients that a Tape gave. It replaces them, and writes to none.
double clip_gradient_norm(std::span<Tensor> gradients, double most);

}  // namespace sprat::optim

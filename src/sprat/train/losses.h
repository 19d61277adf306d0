// The public losses, and one more whose head may be a frozen Weight.
#pragma once

#include "sprat/api/losses.h"
#include "sprat/ops/operator.h"

namespace sprat::train {

using nn::functional::binary_cross_entropy_with_logits;
using nn::functional::chunked_cross_entropy;
using nn::functional::cross_entropy;
using nn::functional::CrossEntropyOptions;
using nn::functional::mse_loss;

/// chunked_cross_entropy() where the head is x · matrixᵀ, for a frozen Weight or a Tensor.
Tensor linear_cross_entropy(const Tensor& x, const Operand& matrix, const Tensor& targets,
                            const CrossEntropyOptions& options = {});

}  // namespace sprat::train

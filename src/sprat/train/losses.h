// Losses with PyTorch's meanings. Each is a mean, as an f32 tensor [1] that a Tape differentiates.
#pragma once

#include "sprat/ops/operator.h"

namespace sprat::train {

/// Both take two tensors of one shape.
Tensor mse_loss(const Tensor& predictions, const Tensor& targets);
Tensor binary_cross_entropy_with_logits(const Tensor& logits, const Tensor& targets);

struct CrossEntropyOptions {
  /// What the sum is divided by. If 0, the number of tokens that count. When gradients are
  /// accumulated over several batches, give the number in all of them.
  int64_t divisor = 0;
  /// The most tokens whose logits are made at once.
  int64_t chunk_tokens = 128;
};

/// For logits [tokens, classes] and i32 `targets` [tokens]. A token whose target is negative does
/// not count, and if none does, the loss and its gradient are 0.
Tensor cross_entropy(const Tensor& logits, const Tensor& targets,
                     const CrossEntropyOptions& options = {});

/// The same for the logits head(x), where `head` treats each row of x alone. It is given only the
/// rows that count, a chunk at a time, so the logits are never whole in memory.
Tensor chunked_cross_entropy(const Tensor& x, FunctionRef<Tensor(const Tensor&)> head,
                             const Tensor& targets, const CrossEntropyOptions& options = {});

/// The same where the head is x · matrixᵀ, for a frozen Weight or a Tensor.
Tensor linear_cross_entropy(const Tensor& x, const Operand& matrix, const Tensor& targets,
                            const CrossEntropyOptions& options = {});

}  // namespace sprat::train

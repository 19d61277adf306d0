// Public, through sprat/sprat.h. Losses with PyTorch's meanings. Each is a mean: one f32 number.
#pragma once

#include <functional>

#include "sprat/tensor/tensor.h"

namespace sprat::nn::functional {

/// These take two tensors of one shape.
Tensor mse_loss(const Tensor& predictions, const Tensor& targets);
Tensor binary_cross_entropy(const Tensor& probabilities, const Tensor& targets);
Tensor binary_cross_entropy_with_logits(const Tensor& logits, const Tensor& targets);

struct CrossEntropyOptions {
  /// What the sum is divided by. If 0, the number of rows that count. When gradients are
  /// accumulated over several batches, give the number in all of them.
  int64_t divisor = 0;
  /// For the chunked loss, the most rows whose logits are made at once.
  int64_t chunk_tokens = 128;
};

/// For logits [rows, classes] and i32 `targets` [rows]. A row whose target is negative does not
/// count, and if none does, the loss and its gradient are 0.
Tensor cross_entropy(const Tensor& logits, const Tensor& targets,
                     const CrossEntropyOptions& options = {});

/// The same for the logits head(x), where `head` treats each row of x alone. It is given only the
/// rows that count, a chunk at a time, so the logits are never whole in memory. The targets are
/// read on the CPU.
Tensor chunked_cross_entropy(const Tensor& x, const std::function<Tensor(const Tensor&)>& head,
                             const Tensor& targets, const CrossEntropyOptions& options = {});

}  // namespace sprat::nn::functional

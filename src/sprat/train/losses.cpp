#include "sprat/train/losses.h"

#include "sprat/ops/arithmetic.h"
#include "sprat/ops/call.h"
#include "sprat/ops/linear.h"

namespace sprat::train {

Tensor linear_cross_entropy(const Tensor& x, const Operand& matrix, const Tensor& targets,
                            const CrossEntropyOptions& options) {
  const auto head = [&](const Tensor& rows) {
    return matrix.is_tensor() ? ops::matrix_product(rows, matrix.tensor().transposed(0, 1))
                              : call(ops::Linear(Activation::none, true), {rows, matrix, {}})[0];
  };
  return chunked_cross_entropy(x, head, targets, options);
}

}  // namespace sprat::train

#include "sprat/train/losses.h"

#include <algorithm>

#include "sprat/base/error.h"
#include "sprat/base/sizes.h"
#include "sprat/nn/functional.h"
#include "sprat/ops/arithmetic.h"
#include "sprat/ops/cross_entropy.h"
#include "sprat/ops/linear.h"
#include "sprat/ops/tape.h"

namespace sprat::train {
namespace {

Tensor divided(const Tensor& sum, int64_t divisor) {
  const auto share = static_cast<float>(1 / static_cast<double>(std::max<int64_t>(divisor, 1)));
  return ops::multiplied(sum, ops::filled({1}, share, sum.device()));
}

// One dimension at a time, the last first, which keeps the chains of additions short.
Tensor sum_of(Tensor x) {
  for (size_t i = x.shape().rank(); i-- > 0;) x = ops::summed_to(x, x.shape().with_size(i, 1));
  return ops::flattened(x);
}

void expect_pair(std::string_view loss, const Tensor& given, const Tensor& targets) {
  if (given.defined() && targets.defined() && given.shape() == targets.shape()) return;
  fail(Fault::argument, "{} takes targets of the shape of its input, {}, not {}", loss,
       Operand(given).text(), Operand(targets).text());
}

// The rows that count, and their targets.
struct CountedTokens {
  CountedTokens(const Tensor& x, const Tensor& all) {
    if (!x.defined() || !all.defined() || x.shape().rank() != 2 || all.type() != DType::i32 ||
        all.shape() != Shape{x.shape()[0]}) {
      fail(Fault::argument, "cross-entropy takes a matrix and an i32 target a row, not {} and {}",
           Operand(x).text(), Operand(all).text());
    }
    for (int32_t row = 0; const double target : elements_of(all.on(host()))) {
      if (target >= 0) {
        rows.push_back(row);
        targets.push_back(static_cast<int32_t>(target));
      }
      ++row;
    }
  }

  Tensor mean(const Tensor& sum, const CrossEntropyOptions& options) const {
    return divided(sum, options.divisor != 0 ? options.divisor : std::ssize(rows));
  }

  std::vector<int32_t> rows;
  std::vector<int32_t> targets;
};

Tensor summed_cross_entropy(const Tensor& logits, const Tensor& targets) {
  return sum_of(call(ops::CrossEntropy(), {ops::dense(logits), targets})[0]);
}

}  // namespace

Tensor mse_loss(const Tensor& predictions, const Tensor& targets) {
  expect_pair("mse_loss", predictions, targets);
  const Tensor errors = ops::added(predictions, ops::added(targets, {}, -1));
  return divided(sum_of(ops::multiplied(errors, errors)), errors.shape().count());
}

Tensor binary_cross_entropy_with_logits(const Tensor& logits, const Tensor& targets) {
  expect_pair("binary_cross_entropy_with_logits", logits, targets);
  const Tensor losses =
      call(ops::BinaryCrossEntropy(), {ops::one_row(logits), ops::one_row(targets)})[0];
  return divided(sum_of(losses.reshaped(logits.shape())), logits.shape().count());
}

Tensor cross_entropy(const Tensor& logits, const Tensor& targets,
                     const CrossEntropyOptions& options) {
  const CountedTokens counted(logits, targets);
  return counted.mean(summed_cross_entropy(logits, targets), options);
}

Tensor chunked_cross_entropy(const Tensor& x, FunctionRef<Tensor(const Tensor&)> head,
                             const Tensor& targets, const CrossEntropyOptions& options) {
  if (options.chunk_tokens < 1) {
    fail(Fault::argument, "a chunk should have at least one token, not {}", options.chunk_tokens);
  }
  const CountedTokens counted(x, targets);
  if (counted.rows.empty()) return ops::multiplied(sum_of(x), ops::filled({1}, 0, x.device()));

  const Tensor rows = nn::take_rows(x, Tensor::of(counted.rows, x.device()));
  const Tensor wanted = Tensor::of(counted.targets, x.device());
  const int64_t count = rows.shape()[0];
  const int64_t chunks = ceil_div(count, options.chunk_tokens);
  const auto of_chunk = [&](int64_t chunk) {
    const int64_t first = chunk * count / chunks;
    const int64_t size = (chunk + 1) * count / chunks - first;
    return summed_cross_entropy(head(rows.rows(first, size)), wanted.rows(first, size));
  };
  return counted.mean(sum_of_losses(chunks, of_chunk), options);
}

Tensor linear_cross_entropy(const Tensor& x, const Operand& matrix, const Tensor& targets,
                            const CrossEntropyOptions& options) {
  const auto head = [&](const Tensor& rows) {
    return matrix.is_tensor() ? ops::matrix_product(rows, matrix.tensor().transposed(0, 1))
                              : call(ops::Linear(Activation::none, true), {rows, matrix, {}})[0];
  };
  return chunked_cross_entropy(x, head, targets, options);
}

}  // namespace sprat::train

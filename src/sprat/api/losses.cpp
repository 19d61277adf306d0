#include "sprat/api/losses.h"

#include "sprat/api/arguments.h"
#include "sprat/api/math.h"
#include "sprat/base/error.h"
#include "sprat/base/sizes.h"
#include "sprat/ops/arithmetic.h"
#include "sprat/ops/call.h"
#include "sprat/ops/cross_entropy.h"
#include "sprat/ops/tape.h"

namespace sprat::nn::functional {
namespace {

void expect_pair(std::string_view loss, const Tensor& given, const Tensor& targets) {
  if (checked(given).shape() == checked(targets).shape()) return;
  fail(Fault::argument, "{} takes targets of the shape of its input, {}, not {}", loss,
       Operand(given).text(), Operand(targets).text());
}

void expect_classes(const Tensor& x, const Tensor& targets, const CrossEntropyOptions& options) {
  if (checked(x).shape().rank() != 2 || checked(targets).type() != DType::i32 ||
      targets.shape() != Shape{x.shape()[0]}) {
    fail(Fault::argument, "cross-entropy takes a matrix and an i32 target a row, not {} and {}",
         Operand(x).text(), Operand(targets).text());
  }
  if (options.divisor < 0) {
    fail(Fault::argument, "the divisor should be 0 or more, not {}", options.divisor);
  }
}

Tensor summed_cross_entropy(const Tensor& logits, const Tensor& targets) {
  return call(ops::CrossEntropy(), {as_f32(logits), targets.on(logits.device())})[0].sum();
}

}  // namespace

Tensor mse_loss(const Tensor& predictions, const Tensor& targets) {
  expect_pair("mse_loss", predictions, targets);
  return pow(predictions - targets, 2).mean();
}

// At 0 and 1 both the logarithm and its slope are bounded, each on its own, as in PyTorch. So the
// slope is that of a term whose value is zero.
Tensor binary_cross_entropy(const Tensor& probabilities, const Tensor& targets) {
  expect_pair("binary_cross_entropy", probabilities, targets);
  const Tensor p = probabilities.detach();
  const Tensor likelihoods =
      targets * maximum(log(p), -100) + (1 - targets) * maximum(log(1 - p), -100);
  const Tensor slopes = (p - targets.detach()) / maximum(p * (1 - p), 1e-12);
  return ((probabilities - p) * slopes - likelihoods).mean();
}

Tensor binary_cross_entropy_with_logits(const Tensor& logits, const Tensor& targets) {
  expect_pair("binary_cross_entropy_with_logits", logits, targets);
  return call(ops::BinaryCrossEntropy(),
              {ops::one_row(as_f32(logits)), ops::one_row(as_f32(targets))})[0]
      .mean();
}

Tensor cross_entropy(const Tensor& logits, const Tensor& targets,
                     const CrossEntropyOptions& options) {
  expect_classes(logits, targets, options);
  const Tensor sum = summed_cross_entropy(logits, targets);
  if (options.divisor != 0) return sum / options.divisor;
  return sum / maximum((targets >= 0).sum(), 1).on(sum.device());
}

Tensor chunked_cross_entropy(const Tensor& x, const std::function<Tensor(const Tensor&)>& head,
                             const Tensor& targets, const CrossEntropyOptions& options) {
  if (options.chunk_tokens < 1) {
    fail(Fault::argument, "a chunk should have at least one token, not {}", options.chunk_tokens);
  }
  expect_classes(x, targets, options);
  std::vector<int32_t> counted_rows;
  std::vector<int32_t> counted_targets;
  for (int32_t row = 0; const int32_t target : targets.to_vector<int32_t>()) {
    if (target >= 0) {
      counted_rows.push_back(row);
      counted_targets.push_back(target);
    }
    ++row;
  }
  if (counted_rows.empty()) return x.sum() * 0;

  const Tensor rows = x[Tensor::of(counted_rows)];
  const Tensor wanted = Tensor::of(counted_targets, x.device());
  const int64_t count = rows.shape()[0];
  const int64_t chunks = ceil_div(count, std::min(count, options.chunk_tokens));
  const auto of_chunk = [&](int64_t chunk) {
    const int64_t first = chunk * count / chunks;
    const int64_t size = (chunk + 1) * count / chunks - first;
    return summed_cross_entropy(head(rows.rows(first, size)), wanted.rows(first, size));
  };
  return sum_of_losses(chunks, of_chunk) / (options.divisor != 0 ? options.divisor : count);
}

}  // namespace sprat::nn::functional

#include "sprat/backends/gpu/kernels/top_token.h"

#include "sprat/backends/gpu/algorithms/algorithms.h"
#include "sprat/base/sizes.h"
#include "sprat/ops/top_token.h"

namespace sprat::gpu {
namespace {

static_assert(no_top_token == ops::TopToken::not_finite);

void run_top_token(const ops::TopToken&, Inputs in, Outputs out, const Queue& queue) {
  const Operand& logits = in[ops::TopToken::logits];
  const int64_t rows = logits.shape()[0];
  const int64_t parts = ceil_div(logits.shape()[1], top_token_part);
  const Tensor winners(DType::i32, {rows, parts, 2}, device_of(in));
  find_top_tokens(queue, {.logits = logits.data<float>(),
                          .tokens = out[0].data<int32_t>(),
                          .winners = winners.data<void>(),
                          .rows = rows,
                          .width = logits.shape()[1],
                          .parts = parts});
}

}  // namespace

void add_top_token(Algorithms& all) { all.push_back(gpu_algorithm(run_top_token)); }

}  // namespace sprat::gpu

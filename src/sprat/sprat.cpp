// The public functions check what their operators cannot, and fit their inputs to them.
#include "sprat/sprat.h"

#include <cmath>

#include "sprat/api/arguments.h"
#include "sprat/backends/builtins.h"
#include "sprat/base/error.h"
#include "sprat/ops/call.h"
#include "sprat/ops/elementwise.h"
#include "sprat/ops/flash_attention.h"
#include "sprat/ops/gemm.h"
#include "sprat/ops/gradients/history.h"
#include "sprat/ops/norm.h"
#include "sprat/ops/reorder.h"
#include "sprat/ops/routing.h"

namespace sprat {
namespace {

std::vector<Tensor> run(const Operator& op, std::initializer_list<Operand> in,
                        std::string_view algorithm) {
  register_builtins();
  return call(op, in, algorithm);
}

void expect_rank(const Shape& shape, size_t rank, std::string_view what) {
  if (shape.rank() != rank) fail(Fault::argument, "expected {}, not {}", what, shape.text());
}

void expect_alike(std::string_view function, const Tensor& a, const Tensor& b) {
  if (a.defined() && b.defined() && a.shape() == b.shape() && a.type() == b.type()) return;
  fail(Fault::argument, "{}: expected tensors of one type and shape, not {} and {}", function,
       Operand(a).text(), Operand(b).text());
}

Tensor f32_if_given(const Tensor& x) { return x.type() == DType::f32 ? x : to(x, DType::f32); }

// The operators hold heads after positions, as a projection gives them.
Tensor heads_last(const Tensor& x, std::string_view role, size_t rank = 4) {
  expect_rank(x.shape(), rank,
              formatted("{} as [batch, heads, length{}]", role, rank == 4 ? ", size" : ""));
  return x.transposed(1, 2);
}

float scale_of(const Tensor& q, const AttentionOptions& options) {
  return options.scale.value_or(static_cast<float>(1 / std::sqrt(q.shape()[3])));
}

template <class Op>
Op folding_of(const Shape& shape, const Tensor& input, const FoldOptions& options) {
  expect_rank(shape, 3, "[items, height, width]");
  return {{shape[0], shape[1], shape[2], options.bands, options.slices, options.segmented},
          options.type.value_or(input.type())};
}

ops::Norm rms(float epsilon) {
  if (!(epsilon >= 0)) fail(Fault::argument, "epsilon should be 0 or more, not {}", epsilon);
  return {false, epsilon};
}

}  // namespace

const char* version() { return SPRAT_VERSION; }

Tensor to(const Tensor& x, DType type, std::string_view algorithm) {
  if (!x.defined()) fail(Fault::argument, "cannot copy an undefined tensor");
  Tensor target(type, x.shape(), x.device());
  run(ops::Copy(), {x, target}, algorithm);
  return target;
}

void copy(const Tensor& x, const Tensor& target, std::string_view algorithm) {
  for (size_t i = 0; i < target.shape().rank() && target.shape().count() > 0; ++i) {
    if (target.stride(i) == 0 && target.shape()[i] > 1) {
      fail(Fault::argument, "cannot write to an expanded view, whose elements repeat");
    }
  }
  const Operand source = x;
  if (Tape::active() == nullptr && Tape::records({&source, 1})) {
    fail(Fault::argument, "cannot write {} in place, since it needs a gradient; detach it first",
         source.text());
  }
  run(ops::Copy(), {x, target}, algorithm);
  History::note_write(target);
}

Tensor add(const Tensor& a, const Tensor& b, std::string_view algorithm) {
  expect_alike("add", a, b);
  return run(ops::ScaledSum(), {as_matrix(a), as_matrix(b)}, algorithm)[0].reshaped(a.shape());
}

Tensor gemm(const Tensor& a, const Tensor& b, const GemmOptions& options) {
  const DType type = options.type.value_or((options.out.defined() ? options.out : a).type());
  if (options.beta.value_or(0) != 0 && !options.c.defined()) {
    fail(Fault::argument, "gemm: beta scales c, which was not given; to accumulate, give out as c");
  }
  Tensor result = run(ops::Gemm(type, options.alpha, options.beta.value_or(1)),
                      {a, b, options.c, options.bias}, options.algorithm)[0];
  if (!options.out.defined()) return result;
  expect_alike("gemm's result and out", result, options.out);
  copy(result, options.out);
  return options.out;
}

AttentionResult attention(const Tensor& q, const Tensor& k, const Tensor& v,
                          const AttentionOptions& options) {
  const auto out = run(ops::FlashAttention(scale_of(q, options), options.causal),
                       {heads_last(q, "q"), heads_last(k, "k"), heads_last(v, "v"), options.mask,
                        options.starts, options.head_map},
                       options.algorithm);
  return {out[0].transposed(1, 2), out[1].transposed(1, 2)};
}

AttentionGradients attention_backward(const Tensor& q, const Tensor& k, const Tensor& v,
                                      const AttentionResult& result, const Tensor& output_gradient,
                                      const AttentionOptions& options) {
  // The operator would name the shapes in its own order.
  if (result.output.defined() && output_gradient.defined() &&
      output_gradient.shape() != result.output.shape()) {
    fail(Fault::argument, "attention_backward: the gradient should be {}, as the output is, not {}",
         result.output.shape().text(), output_gradient.shape().text());
  }
  const auto out = run(ops::FlashAttentionBackward(scale_of(q, options), options.causal),
                       {heads_last(q, "q"), heads_last(k, "k"), heads_last(v, "v"), options.mask,
                        options.starts, options.head_map, heads_last(result.output, "the output"),
                        heads_last(result.log_sum_exp, "log_sum_exp", 3),
                        heads_last(output_gradient, "the gradient")},
                       options.algorithm);
  return {out[0].transposed(1, 2), out[1].transposed(1, 2), out[2].transposed(1, 2)};
}

Tensor rms_norm(const Tensor& x, const Tensor& weight, float epsilon, std::string_view algorithm) {
  return run(rms(epsilon), {as_matrix(x), {}, f32_if_given(weight), {}}, algorithm)[0].reshaped(
      x.shape());
}

NormalisedSum add_rms_norm(const Tensor& x, const Tensor& residual, const Tensor& weight,
                           float epsilon, std::string_view algorithm) {
  expect_alike("add_rms_norm", x, residual);
  const auto out =
      run(rms(epsilon), {as_matrix(x), as_matrix(residual), f32_if_given(weight), {}}, algorithm);
  return {out[0].reshaped(x.shape()), out[1].reshaped(x.shape())};
}

Tensor fold(const Tensor& x, const FoldOptions& options) {
  return run(folding_of<ops::Fold>(x.shape(), x, options), {x}, options.algorithm)[0];
}

Tensor unfold(const Tensor& tiles, const Shape& shape, const FoldOptions& options) {
  return run(folding_of<ops::Unfold>(shape, tiles, options), {tiles}, options.algorithm)[0];
}

Tensor last_token(const Tensor& tiles, const Shape& shape, const Tensor& lengths,
                  const FoldOptions& options) {
  return run(folding_of<ops::LastToken>(shape, tiles, options), {tiles, lengths},
             options.algorithm)[0];
}

Permutation permute_to_experts(const Tensor& x, const Tensor& experts, int64_t expert_count,
                               std::string_view algorithm) {
  if (expert_count < 1 || expert_count > INT32_MAX) {
    fail(Fault::argument, "there should be from 1 to {} experts, not {}", INT32_MAX, expert_count);
  }
  const auto out = run(ops::Permute(expert_count), {x, experts}, algorithm);
  return {out[0], out[1], out[2]};
}

Tensor unpermute_from_experts(const Tensor& rows, const Tensor& places, const Tensor& weights,
                              std::string_view algorithm) {
  return run(ops::Unpermute(), {rows, places, f32_if_given(weights)}, algorithm)[0];
}

}  // namespace sprat

#include "sprat/api/functional.h"

#include "sprat/api/arguments.h"
#include "sprat/api/math.h"
#include "sprat/api/partial_dropout.h"
#include "sprat/base/error.h"
#include "sprat/nn/functional.h"
#include "sprat/ops/arithmetic.h"
#include "sprat/ops/draws.h"
#include "sprat/ops/dropout.h"
#include "sprat/ops/gemm.h"
#include "sprat/ops/norm.h"

namespace sprat::nn::functional {
namespace {

Tensor gated_halves(Activation activation, const Tensor& x, int64_t dim) {
  const int64_t half = x.size(dim) / 2;
  if (x.size(dim) % 2 != 0) {
    fail(Fault::argument, "cannot halve dimension {} of {} for a gate", dim, x.shape().text());
  }
  const Tensor values = as_f32(x).slice(dim, 0, half);
  return gate(activation, ops::one_row(as_f32(x).slice(dim, half)), ops::one_row(values))
      .reshaped(values.shape());
}

}  // namespace

Tensor linear(const Tensor& x, const Tensor& weight, const Tensor& bias) {
  if (checked(weight).shape().rank() != 2 || x.size(-1) != weight.size(1)) {
    fail(Fault::argument, "linear: expected [..., in] and a weight [out, in], not {} and {}",
         x.shape().text(), weight.shape().text());
  }
  const Tensor product =
      call(ops::Gemm(DType::f32), {as_matrix(as_f32(x)), weight.transposed(0, 1), {}, bias})[0];
  return product.reshaped(x.shape().with_size(x.shape().rank() - 1, weight.size(0)));
}

Tensor layer_norm(const Tensor& x, const Tensor& weight, const Tensor& bias, double eps) {
  if (!(eps >= 0)) fail(Fault::argument, "eps should be 0 or more, not {}", eps);
  const Tensor rows = as_matrix(as_f32(x));
  return call(ops::Norm(true, static_cast<float>(eps)),
              {rows, {}, ops::dense(weight), ops::dense(bias)})[0]
      .reshaped(x.shape());
}

Tensor dropout(const Tensor& x, double p, bool training) {
  return partial_dropout(x, 0, p, training);
}

Tensor partial_dropout(const Tensor& x, int64_t elements_before, double p, bool training) {
  if (!(p >= 0 && p <= 1)) fail(Fault::argument, "dropout should be from 0 to 1, not {}", p);
  if (!training || p == 0) return checked(x);
  const uint64_t key = Draws::next_key();
  const auto rate = static_cast<float>(p);
  if (rate == 1) return x * 0;
  const int32_t seed[] = {static_cast<int32_t>(key), static_cast<int32_t>(key >> 32)};
  const Tensor row = ops::one_row(as_f32(x));
  const ops::Dropout op(rate, static_cast<uint32_t>(elements_before));
  return call(op, {row, Tensor::of(seed, x.device())})[0].reshaped(x.shape());
}

Tensor glu(const Tensor& x, int64_t dim) { return gated_halves(Activation::sigmoid, x, dim); }

Tensor swiglu(const Tensor& x, int64_t dim) { return gated_halves(Activation::silu, x, dim); }

}  // namespace sprat::nn::functional

// The members of Tensor that reduce it.
#include "sprat/api/arguments.h"
#include "sprat/api/math.h"
#include "sprat/ops/call.h"
#include "sprat/ops/general.h"
#include "sprat/ops/no_grad.h"

namespace sprat {
namespace {

Tensor reduced(ops::Reduce::Function function, const Tensor& x, int64_t dim, bool keepdim) {
  const size_t dimension = dimension_of(x, dim);
  const Tensor kept = call(ops::Reduce(function), {around(as_f32(x), dimension)})[0].reshaped(
      x.shape().with_size(dimension, 1));
  return keepdim ? kept : kept.squeeze(dim);
}

}  // namespace

Tensor Tensor::sum() const { return flatten().sum(0); }

Tensor Tensor::sum(int64_t dim, bool keepdim) const {
  return reduced(ops::Reduce::Function::sum, *this, dim, keepdim);
}

Tensor Tensor::mean() const { return flatten().mean(0); }

Tensor Tensor::mean(int64_t dim, bool keepdim) const { return sum(dim, keepdim) / size(dim); }

Tensor Tensor::max() const { return flatten().max(0); }

Tensor Tensor::max(int64_t dim, bool keepdim) const {
  return reduced(ops::Reduce::Function::max, *this, dim, keepdim);
}

Tensor Tensor::min() const { return flatten().min(0); }

Tensor Tensor::min(int64_t dim, bool keepdim) const { return -(-as_f32(*this)).max(dim, keepdim); }

Tensor Tensor::argmax(int64_t dim, bool keepdim) const {
  const NoGrad paused;
  return reduced(ops::Reduce::Function::argmax, *this, dim, keepdim);
}

}  // namespace sprat

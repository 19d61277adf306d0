// The members of Tensor that change its type, place or shape, or read it.
#include <algorithm>
#include <numeric>

#include "sprat/api/arguments.h"
#include "sprat/backends/builtins.h"
#include "sprat/base/error.h"
#include "sprat/base/sizes.h"
#include "sprat/nn/functional.h"
#include "sprat/ops/arithmetic.h"
#include "sprat/ops/general.h"
#include "sprat/ops/no_grad.h"

namespace sprat {
namespace {

struct ViewLayout {
  explicit ViewLayout(const Tensor& x) : sizes(x.shape().sizes().begin(), x.shape().sizes().end()) {
    for (size_t i = 0; i < sizes.size(); ++i) strides.push_back(x.stride(i));
  }

  std::vector<int64_t> sizes;
  std::vector<int64_t> strides;
};

}  // namespace

int64_t Tensor::size(int64_t dim) const { return shape_[dimension_of(*this, dim)]; }

std::string_view Tensor::device_name() const { return checked(*this).device().name(); }

double Tensor::item() const {
  if (checked(*this).shape().count() != 1) {
    fail(Fault::argument, "item: expected one element, not {}", shape_.text());
  }
  const NoGrad paused;
  return element(on(host()), 0);
}

template <class T>
std::vector<T> Tensor::to_vector() const {
  const NoGrad paused;
  const Tensor all =
      checked(*this).on(host()).to(std::is_integral_v<T> ? DType::i32 : DType::f32).reshape(shape_);
  return {all.data<T>(), all.data<T>() + shape_.count()};
}

template std::vector<float> Tensor::to_vector() const;
template std::vector<int32_t> Tensor::to_vector() const;

Tensor Tensor::to(DType type) const {
  if (checked(*this).type() == type) return *this;
  if (is_float(type) && is_float(type_)) return ops::cloned(*this, type);
  const bool by_way_of_f32 = size_of(type) == 2 || size_of(type_) == 2;
  return by_way_of_f32 ? to(DType::f32).to(type) : call(ops::Convert(type), {*this})[0];
}

Tensor Tensor::to(std::string_view device) const { return checked(*this).on(open_device(device)); }

Tensor Tensor::clone() const { return ops::cloned(checked(*this)); }

Tensor Tensor::reshape(std::span<const int64_t> sizes) const {
  const int64_t count = checked(*this).shape().count();
  std::vector<int64_t> known(sizes.begin(), sizes.end());
  if (const auto open = std::ranges::find(known, -1); open != known.end()) {
    *open = 1;
    const int64_t others = checked_product(known, 1).value_or(0);
    *open = others > 0 ? count / others : -1;
  }
  if (checked_product(known, 1) != count) {
    fail(Fault::argument, "cannot reshape {} to [{}]", shape_.text(), join(sizes));
  }
  return (contiguous_ ? *this : clone()).reshaped(Shape(known));
}

Tensor Tensor::flatten(int64_t first_dim, int64_t last_dim) const {
  if (shape_.rank() == 0) return reshape({1});
  const size_t first = dimension_of(*this, first_dim);
  const size_t last = dimension_of(*this, last_dim);
  if (first > last) {
    fail(Fault::argument, "flatten: dimension {} comes after {}", first_dim, last_dim);
  }
  std::vector<int64_t> sizes = ViewLayout(*this).sizes;
  sizes[first] = Shape(shape_.sizes().subspan(first, last - first + 1)).count();
  sizes.erase(sizes.begin() + first + 1, sizes.begin() + last + 1);
  return reshape(sizes);
}

Tensor Tensor::transpose(int64_t dim, int64_t other) const {
  return transposed(dimension_of(*this, dim), dimension_of(*this, other));
}

Tensor Tensor::permute(const std::vector<int64_t>& dims) const {
  std::vector<size_t> order;
  order.reserve(dims.size());
  for (const int64_t dim : dims) order.push_back(dimension_of(*this, dim));
  std::vector<size_t> all(checked(*this).shape().rank());
  std::iota(all.begin(), all.end(), 0);
  if (!std::ranges::is_permutation(order, all)) {
    fail(Fault::argument, "permute: expected each dimension of {} once, not [{}]", shape_.text(),
         join(dims));
  }
  ViewLayout layout(*this);
  for (const size_t i : all) {
    layout.sizes[i] = shape_[order[i]];
    layout.strides[i] = strides_[order[i]];
  }
  return with_layout(layout.sizes, layout.strides);
}

Tensor Tensor::unsqueeze(int64_t dim) const {
  const auto rank = static_cast<int64_t>(checked(*this).shape().rank());
  if (dim < -rank - 1 || dim > rank) {
    fail(Fault::argument, "cannot give {} a dimension {}", shape_.text(), dim);
  }
  const int64_t at = dim < 0 ? dim + rank + 1 : dim;
  ViewLayout layout(*this);
  layout.sizes.insert(layout.sizes.begin() + at, 1);
  layout.strides.insert(layout.strides.begin() + at, at < rank ? shape_[at] * strides_[at] : 1);
  return with_layout(layout.sizes, layout.strides);
}

Tensor Tensor::squeeze(int64_t dim) const {
  const size_t at = dimension_of(*this, dim);
  if (shape_[at] != 1) return *this;
  ViewLayout layout(*this);
  layout.sizes.erase(layout.sizes.begin() + at);
  layout.strides.erase(layout.strides.begin() + at);
  return with_layout(layout.sizes, layout.strides);
}

Tensor Tensor::select(int64_t dim, int64_t index) const {
  const int64_t count = size(dim);
  if (index < -count || index >= count) {
    fail(Fault::argument, "index {} is out of range for dimension {} of {}", index, dim,
         shape_.text());
  }
  return narrowed(dimension_of(*this, dim), index < 0 ? index + count : index, 1).squeeze(dim);
}

Tensor Tensor::slice(int64_t dim, int64_t start, int64_t end, int64_t step) const {
  if (step < 1) fail(Fault::argument, "slice: the step should be at least 1, not {}", step);
  const size_t at = dimension_of(*this, dim);
  const auto within = [count = shape_[at]](int64_t index) {
    return std::clamp<int64_t>(index < 0 ? index + count : index, 0, count);
  };
  const int64_t span = std::max<int64_t>(within(end) - within(start), 0);
  Tensor run = narrowed(at, within(start), span);
  if (step == 1 || span < 2) return run;
  ViewLayout layout(run);
  layout.sizes[at] = (span - 1) / step + 1;
  layout.strides[at] *= std::min(step, span);
  return run.with_layout(layout.sizes, layout.strides);
}

Tensor Tensor::operator[](const Tensor& indices) const {
  dimension_of(*this, 0);
  std::vector<int64_t> sizes = ViewLayout(checked_indices(indices, "indices")).sizes;
  sizes.insert(sizes.end(), shape_.sizes().begin() + 1, shape_.sizes().end());
  return nn::take_rows(*this, indices.flatten().on(*device_)).reshape(sizes);
}

}  // namespace sprat

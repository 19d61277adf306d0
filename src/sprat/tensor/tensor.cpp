#include "sprat/tensor/tensor.h"

#include <algorithm>

#include "sprat/base/error.h"
#include "sprat/tensor/device.h"

namespace sprat {
namespace {

Tensor vector_of(DType type, const void* values, int64_t count, Device& device) {
  Tensor tensor(type, {count}, device);
  device.copy_in(tensor.data<std::byte>(), values, tensor.bytes());
  return tensor;
}

}  // namespace

std::string_view name_of(DType type) {
  constexpr std::string_view names[] = {"f32", "f16", "i32", "i8", "bf16", "f64"};
  return names[static_cast<int>(type)];
}

Tensor::Tensor(DType type, const Shape& shape) : Tensor(type, shape, host()) {}

Tensor::Tensor(DType type, const Shape& shape, Device& device)
    : Tensor(type, shape, device, Lifetime::step) {}

Tensor::Tensor(DType type, const Shape& shape, Device& device, Lifetime lifetime)
    : elements_(device.allocate(shape.count() * size_of(type), lifetime)),
      device_(&device),
      type_(type) {
  set_row_major(shape);
}

Tensor Tensor::of(std::span<const float> values) { return of(values, host()); }

Tensor Tensor::of(std::span<const int32_t> values) { return of(values, host()); }

Tensor Tensor::of(std::span<const float> values, Device& device) {
  return vector_of(DType::f32, values.data(), std::ssize(values), device);
}

Tensor Tensor::of(std::span<const int32_t> values, Device& device) {
  return vector_of(DType::i32, values.data(), std::ssize(values), device);
}

Tensor Tensor::borrow(const void* elements, DType type, const Shape& shape,
                      const std::vector<int64_t>& strides) {
  return borrow(elements, type, shape, strides, host());
}

Tensor Tensor::borrow(const void* elements, DType type, const Shape& shape,
                      const std::vector<int64_t>& strides, Device& device) {
  if (elements == nullptr && shape.count() > 0) {
    fail(Fault::argument, "cannot borrow {} elements at a null address", shape.text());
  }
  Tensor view;
  view.elements_ = {Buffer(), static_cast<std::byte*>(const_cast<void*>(elements))};
  view.device_ = &device;
  view.type_ = type;
  view.set_row_major(shape);
  if (strides.empty()) return view;
  if (strides.size() != shape.rank() || std::ranges::min(strides) < 0) {
    fail(Fault::argument, "{} needs {} strides, none negative, not [{}]", shape.text(),
         shape.rank(), join(strides));
  }
  std::ranges::copy(strides, view.strides_.begin());
  view.note_whether_contiguous();
  return view;
}

void Tensor::set_row_major(const Shape& shape) {
  shape_ = shape;
  int64_t stride = 1;
  for (size_t i = shape.rank(); i-- > 0; stride *= shape[i]) strides_[i] = stride;
}

void Tensor::note_whether_contiguous() {
  contiguous_ = true;
  if (shape_.count() == 0) return;
  int64_t stride = 1;
  for (size_t i = shape_.rank(); i-- > 0; stride *= shape_[i]) {
    contiguous_ = contiguous_ && (shape_[i] == 1 || strides_[i] == stride);
  }
}

void Tensor::expect_dimension(size_t dimension) const {
  if (dimension >= shape_.rank()) {
    fail(Fault::argument, "{} has no dimension {}", shape_.text(), static_cast<int64_t>(dimension));
  }
}

Tensor Tensor::reshaped(const Shape& shape) const {
  if (shape.count() != shape_.count() || !contiguous_) {
    fail(Fault::argument, "cannot reshape {} to {}{}", shape_.text(), shape.text(),
         contiguous_ ? "" : ", since it is not contiguous; copy it first");
  }
  Tensor view = *this;
  view.set_row_major(shape);
  return view;
}

Tensor Tensor::transposed(size_t dimension, size_t other) const {
  expect_dimension(std::max(dimension, other));
  Tensor view = *this;
  view.shape_ = shape_.with_size(dimension, shape_[other]).with_size(other, shape_[dimension]);
  std::swap(view.strides_[dimension], view.strides_[other]);
  view.note_whether_contiguous();
  return view;
}

Tensor Tensor::narrowed(size_t dimension, int64_t first, int64_t count) const {
  expect_dimension(dimension);
  if (first < 0 || count < 0 || count > shape_[dimension] - first) {
    fail(Fault::argument, "cannot take {} from index {} along dimension {} of {}", count, first,
         dimension, shape_.text());
  }
  Tensor view = *this;
  view.shape_ = shape_.with_size(dimension, count);
  view.elements_ = {elements_, elements_.get() + first * strides_[dimension] * size_of(type_)};
  view.note_whether_contiguous();
  return view;
}

Tensor Tensor::expanded(const Shape& shape) const {
  if (!shape_.broadcasts_to(shape)) {
    fail(Fault::argument, "cannot expand {} to {}", shape_.text(), shape.text());
  }
  Tensor view = *this;
  view.shape_ = shape;
  view.strides_ = {};
  const size_t added = shape.rank() - shape_.rank();
  for (size_t i = 0; i < shape_.rank(); ++i) {
    if (shape_[i] != 1) view.strides_[added + i] = strides_[i];
  }
  view.note_whether_contiguous();
  return view;
}

Tensor Tensor::with_layout(std::span<const int64_t> sizes, std::span<const int64_t> strides) const {
  Tensor view = *this;
  view.shape_ = Shape(sizes);
  view.strides_ = {};
  std::ranges::copy(strides, view.strides_.begin());
  view.note_whether_contiguous();
  return view;
}

Tensor Tensor::owned_by(std::shared_ptr<const void> owner) const {
  Tensor view = *this;
  view.elements_ = {std::move(owner), elements_.get()};
  return view;
}

Tensor Tensor::copied_to(Device& device) const {
  if (!device_->is_host() && !device.is_host()) return copied_to(host()).copied_to(device);
  int64_t last = 0;
  for (size_t i = 0; i < shape_.rank(); ++i) last += (shape_[i] - 1) * strides_[i];
  const int64_t extent = shape_.count() == 0 ? 0 : (last + 1) * size_of(type_);

  Tensor copy = *this;
  copy.device_ = &device;
  copy.variable_ = nullptr;
  copy.elements_ = device.allocate(extent, Lifetime::step);
  if (device.is_host()) {
    device_->copy_out(copy.elements_.get(), elements_.get(), extent);
  } else {
    device.copy_in(copy.elements_.get(), elements_.get(), extent);
  }
  return copy;
}

void Tensor::copy_to_host(std::vector<float>& values) const {
  if (!defined() || type_ != DType::f32 || !contiguous_) {
    fail(Fault::argument, "expected a contiguous f32 tensor, not {}; copy it to one first",
         !defined()    ? "an undefined one"
         : contiguous_ ? name_of(type_)
                       : "a strided view");
  }
  values.resize(shape_.count());
  device_->copy_out(values.data(), elements_.get(), bytes());
}

}  // namespace sprat

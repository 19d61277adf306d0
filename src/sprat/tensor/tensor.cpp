#include "sprat/tensor/tensor.h"

#include "sprat/base/error.h"

namespace sprat {
namespace {

Tensor vector_of(DType type, const void* values, int64_t count, Device& device) {
  Tensor tensor(type, {count}, device);
  device.copy_in(tensor.data<std::byte>(), values, tensor.bytes());
  return tensor;
}

}  // namespace

std::string_view name_of(DType type) {
  constexpr std::string_view names[] = {"f32", "f16", "i32", "i8"};
  return names[static_cast<int>(type)];
}

Tensor::Tensor(DType type, const Shape& shape, Device& device, Lifetime lifetime)
    : elements_(device.allocate(shape.count() * size_of(type), lifetime)),
      shape_(shape),
      device_(&device),
      type_(type) {}

Tensor Tensor::of(std::span<const float> values, Device& device) {
  return vector_of(DType::f32, values.data(), std::ssize(values), device);
}

Tensor Tensor::of(std::span<const int32_t> values, Device& device) {
  return vector_of(DType::i32, values.data(), std::ssize(values), device);
}

Tensor Tensor::reshaped(const Shape& shape) const {
  if (shape.count() != shape_.count()) {
    fail(Fault::argument, "cannot reshape {} to {}", shape_.text(), shape.text());
  }
  Tensor view = *this;
  view.shape_ = shape;
  return view;
}

Tensor Tensor::rows(int64_t first, int64_t count) const {
  if (shape_.rank() == 0 || first < 0 || count < 0 || count > shape_[0] - first) {
    fail(Fault::argument, "cannot take {} rows from row {} of {}", count, first, shape_.text());
  }
  Tensor view = *this;
  view.shape_ = shape_.with_rows(count);
  view.elements_ = {elements_, elements_.get() + shape_.with_rows(first).count() * size_of(type_)};
  return view;
}

void Tensor::copy_to_host(std::vector<float>& values) const {
  if (type_ != DType::f32) fail(Fault::argument, "expected an f32 tensor, not {}", name_of(type_));
  values.resize(shape_.count());
  device_->copy_out(values.data(), elements_.get(), bytes());
}

}  // namespace sprat

#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "sprat/tensor/device.h"
#include "sprat/tensor/shape.h"

namespace sprat {

enum class DType { f32, f16, i32, i8 };

constexpr int64_t size_of(DType type) { return type == DType::i8 ? 1 : type == DType::f16 ? 2 : 4; }
std::string_view name_of(DType type);

/// A row-major array on a device. Copies share their elements.
class Tensor {
 public:
  /// Undefined: stands for an optional input that is absent.
  Tensor() = default;
  /// The elements start with arbitrary values.
  Tensor(DType type, const Shape& shape, Device& device = host(),
         Lifetime lifetime = Lifetime::step);

  /// A copy of `values`, as a vector.
  static Tensor of(std::span<const float> values, Device& device = host());
  static Tensor of(std::span<const int32_t> values, Device& device = host());

  bool defined() const { return device_ != nullptr; }
  DType type() const { return type_; }
  const Shape& shape() const { return shape_; }
  Device& device() const { return *device_; }
  int64_t bytes() const { return shape_.count() * size_of(type_); }

  /// Views of the same elements.
  Tensor reshaped(const Shape& shape) const;
  Tensor rows(int64_t first, int64_t count) const;

  /// Copies an f32 tensor into `values`. This is how code above the back ends reads one.
  void copy_to_host(std::vector<float>& values) const;

  /// The address on the device, for algorithms. Null if the tensor is undefined.
  template <class T>
  T* data() const {
    return reinterpret_cast<T*>(elements_.get());
  }

 private:
  Buffer elements_;
  Shape shape_;
  Device* device_ = nullptr;
  DType type_ = DType::f32;
};

}  // namespace sprat

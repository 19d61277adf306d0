// Public, through sprat/sprat.h, but for storage() and the members that name a Device.
#pragma once

#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "sprat/tensor/shape.h"

namespace sprat {

class Device;
enum class Lifetime;

enum class DType { f32, f16, i32, i8, bf16 };

constexpr int64_t size_of(DType type) {
  return type == DType::i8 ? 1 : type == DType::f16 || type == DType::bf16 ? 2 : 4;
}
std::string_view name_of(DType type);

/// An array, row-major unless it is a view that says otherwise. Copies and views share elements.
class Tensor {
 public:
  /// Undefined: stands for an optional input that is absent.
  Tensor() = default;
  /// The elements start with arbitrary values.
  Tensor(DType type, const Shape& shape);
  Tensor(DType type, const Shape& shape, Device& device);
  Tensor(DType type, const Shape& shape, Device& device, Lifetime lifetime);

  /// A copy of `values`, as a vector.
  static Tensor of(std::span<const float> values);
  static Tensor of(std::span<const int32_t> values);
  static Tensor of(std::span<const float> values, Device& device);
  static Tensor of(std::span<const int32_t> values, Device& device);

  /// A view of the caller's memory, which must outlive it. `strides` has one for each dimension,
  /// or none for row-major order. Nothing writes to it unless it is given as a target.
  static Tensor borrow(const void* elements, DType type, const Shape& shape,
                       const std::vector<int64_t>& strides = {});
  static Tensor borrow(const void* elements, DType type, const Shape& shape,
                       const std::vector<int64_t>& strides, Device& device);

  bool defined() const { return device_ != nullptr; }
  DType type() const { return type_; }
  const Shape& shape() const { return shape_; }
  Device& device() const { return *device_; }
  int64_t bytes() const { return shape_.count() * size_of(type_); }

  /// How many elements apart two neighbours along a dimension lie. Never negative.
  int64_t stride(size_t dimension) const { return strides_[dimension]; }
  /// Whether the elements lie in row-major order, with no gaps.
  bool contiguous() const { return contiguous_; }

  /// Views. Only a contiguous tensor can be reshaped.
  Tensor reshaped(const Shape& shape) const;
  Tensor transposed(size_t dimension, size_t other) const;
  Tensor narrowed(size_t dimension, int64_t first, int64_t count) const;
  Tensor rows(int64_t first, int64_t count) const { return narrowed(0, first, count); }
  /// Repeats dimensions of size 1, and adds leading ones, as NumPy broadcasts.
  Tensor expanded(const Shape& shape) const;

  /// Itself if it is undefined or lies on `device`. Otherwise a copy there, with the same strides.
  Tensor on(Device& device) const;

  /// Copies a contiguous f32 tensor into `values`, wherever it lies.
  void copy_to_host(std::vector<float>& values) const;

  /// The address of the first element. Null if the tensor is undefined.
  template <class T>
  T* data() const {
    return reinterpret_cast<T*>(elements_.get());
  }

  /// Expires with the last tensor that shares these elements, and at once if they are borrowed.
  std::weak_ptr<const std::byte> storage() const { return elements_; }

 private:
  void set_row_major(const Shape& shape);
  void note_whether_contiguous();
  void expect_dimension(size_t dimension) const;

  std::shared_ptr<std::byte> elements_;
  Shape shape_;
  std::array<int64_t, Shape::max_rank> strides_ = {};
  Device* device_ = nullptr;
  DType type_ = DType::f32;
  bool contiguous_ = true;
};

}  // namespace sprat

// Public, through sprat/sprat.h, but for the last group of members.
#pragma once

#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "sprat/tensor/shape.h"

namespace sprat {

class Device;
enum class Lifetime;
struct Variable;

/// Only the operators of images take f64.
enum class DType { f32, f16, i32, i8, bf16, f64 };

constexpr int64_t size_of(DType type) {
  if (type == DType::f64) return 8;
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

  /// A view of the caller's memory, which must outlive it. `strides` has one for each dimension,
  /// or none for row-major order. Nothing writes to it unless it is given as a target.
  static Tensor borrow(const void* elements, DType type, const Shape& shape,
                       const std::vector<int64_t>& strides = {});

  bool defined() const { return device_ != nullptr; }
  DType type() const { return type_; }
  const Shape& shape() const { return shape_; }
  int64_t bytes() const { return shape_.count() * size_of(type_); }

  /// How many elements apart two neighbours along a dimension lie. Never negative.
  int64_t stride(size_t dimension) const { return strides_[dimension]; }
  /// Whether the elements lie in row-major order, with no gaps.
  bool contiguous() const { return contiguous_; }

  /// A view that repeats dimensions of size 1, and adds leading ones, as NumPy broadcasts.
  Tensor expanded(const Shape& shape) const;

  /// The address of the first element. Null if the tensor is undefined.
  template <class T>
  T* data() const {
    return reinterpret_cast<T*>(elements_.get());
  }

  // The members from here to grad() have PyTorch's meanings. A negative dimension or index counts
  // from the end.

  int64_t size(int64_t dim) const;
  /// Such as "cpu" or "cuda:0".
  std::string_view device_name() const;

  /// The one element.
  double item() const;
  /// All elements in row-major order, as float or int32_t.
  template <class T = float>
  std::vector<T> to_vector() const;

  /// Itself, if it is of that type or on that device already. Conversion to an integer type rounds
  /// towards zero and saturates.
  Tensor to(DType type) const;
  Tensor to(std::string_view device) const;
  /// A contiguous copy.
  Tensor clone() const;

  /// A view if the tensor is contiguous, and otherwise a copy. One size may be -1.
  Tensor reshape(std::span<const int64_t> sizes) const;
  Tensor reshape(std::initializer_list<int64_t> sizes) const { return reshape(std::span(sizes)); }
  Tensor reshape(const Shape& shape) const { return reshape(shape.sizes()); }
  Tensor flatten(int64_t first_dim = 0, int64_t last_dim = -1) const;

  /// Views.
  Tensor transpose(int64_t dim, int64_t other) const;
  Tensor permute(const std::vector<int64_t>& dims) const;
  Tensor unsqueeze(int64_t dim) const;
  Tensor squeeze(int64_t dim) const;
  Tensor select(int64_t dim, int64_t index) const;
  Tensor operator[](int64_t index) const { return select(0, index); }
  /// As Python's start:end:step along one dimension, for a positive step.
  Tensor slice(int64_t dim, int64_t start, int64_t end = INT64_MAX, int64_t step = 1) const;

  /// Copies the rows that i32 `indices` of any shape name, each from 0 to the last.
  Tensor operator[](const Tensor& indices) const;

  /// Over all elements, or along one dimension. All are f32 but argmax, which is i32. max and min
  /// give the values alone, and equal elements share their gradient.
  Tensor sum() const;
  Tensor sum(int64_t dim, bool keepdim = false) const;
  Tensor mean() const;
  Tensor mean(int64_t dim, bool keepdim = false) const;
  Tensor max() const;
  Tensor max(int64_t dim, bool keepdim = false) const;
  Tensor min() const;
  Tensor min(int64_t dim, bool keepdim = false) const;
  Tensor argmax(int64_t dim, bool keepdim = false) const;

  /// Makes contiguous floats a leaf, whose gradient backward() keeps, or freezes a leaf. Copies and
  /// views are part of it only if they are made afterwards. Returns the tensor.
  Tensor requires_grad_(bool wanted = true);
  bool requires_grad() const;
  /// The same elements, with no gradient.
  Tensor detach() const;
  /// Adds to grad() of each leaf that this was computed from. Unless it has one element, `gradient`
  /// must give that of each. What was saved on the way is freed, unless `retain_graph`. Two threads
  /// must not do this for the same leaf at once.
  void backward() const { backward(Tensor()); }
  void backward(const Tensor& gradient, bool retain_graph = false) const;
  /// An undefined tensor clears it.
  void set_grad(const Tensor& gradient) const;
  /// A leaf's f32 gradient so far. Undefined if there is none.
  Tensor grad() const;

  // The rest is internal.

  Tensor(DType type, const Shape& shape, Device& device);
  Tensor(DType type, const Shape& shape, Device& device, Lifetime lifetime);
  static Tensor borrow(const void* elements, DType type, const Shape& shape,
                       const std::vector<int64_t>& strides, Device& device);
  Device& device() const { return *device_; }

  /// A copy of `values`, as a vector.
  static Tensor of(std::span<const float> values);
  static Tensor of(std::span<const int32_t> values);
  static Tensor of(std::span<const float> values, Device& device);
  static Tensor of(std::span<const int32_t> values, Device& device);

  /// Views. Only a contiguous tensor can be reshaped.
  Tensor reshaped(const Shape& shape) const;
  Tensor transposed(size_t dimension, size_t other) const;
  Tensor narrowed(size_t dimension, int64_t first, int64_t count) const;
  Tensor rows(int64_t first, int64_t count) const { return narrowed(0, first, count); }

  /// Itself if it is undefined or lies on `device`. Otherwise a copy there, with the same strides,
  /// or a contiguous one if it needs a gradient, which then follows the move back.
  Tensor on(Device& device) const;

  /// Copies a contiguous f32 tensor into `values`, wherever it lies.
  void copy_to_host(std::vector<float>& values) const;

  /// Expires with the last tensor that shares these elements, and at once if they are borrowed.
  std::weak_ptr<const std::byte> storage() const { return elements_; }
  /// The same borrowed elements, which `owner` keeps alive.
  Tensor owned_by(std::shared_ptr<const void> owner) const;

  /// What this is a view of, if it is a leaf or has a History (ops/gradients/history.h).
  const std::shared_ptr<Variable>& variable() const { return variable_; }
  void set_variable(std::shared_ptr<Variable> variable) const { variable_ = std::move(variable); }

 private:
  Tensor copied_to(Device& device) const;
  Tensor with_layout(std::span<const int64_t> sizes, std::span<const int64_t> strides) const;
  void set_row_major(const Shape& shape);
  void note_whether_contiguous();
  void expect_dimension(size_t dimension) const;

  std::shared_ptr<std::byte> elements_;
  // A call that writes to a tensor sees it as constant, and may give it a variable.
  mutable std::shared_ptr<Variable> variable_;
  Shape shape_;
  std::array<int64_t, Shape::max_rank> strides_ = {};
  Device* device_ = nullptr;
  DType type_ = DType::f32;
  bool contiguous_ = true;
};

}  // namespace sprat

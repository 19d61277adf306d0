#pragma once

#include <array>
#include <bit>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sprat/tensor/elements.h"
#include "sprat/tensor/weight.h"

namespace sprat {

/// One input of a call: a borrowed tensor or weight, or nothing.
class Operand {
 public:
  Operand() = default;
  Operand(const Tensor& tensor) : tensor_(tensor.defined() ? &tensor : nullptr) {}
  Operand(const Weight& weight) : weight_(weight.defined() ? &weight : nullptr) {}

  bool present() const { return is_tensor() || is_weight(); }
  bool is_tensor() const { return tensor_ != nullptr; }
  bool is_weight() const { return weight_ != nullptr; }
  const Tensor& tensor() const { return *tensor_; }
  const Weight& weight() const { return *weight_; }
  const Shape& shape() const { return is_tensor() ? tensor_->shape() : weight_->shape(); }
  Device& device() const { return is_tensor() ? tensor_->device() : weight_->device(); }

  /// A tensor's elements, or null if the input is absent.
  template <class T>
  T* data() const {
    return is_tensor() ? tensor_->data<T>() : nullptr;
  }

  /// Such as "f32 [3, 576]".
  std::string text() const;

 private:
  const Tensor* tensor_ = nullptr;
  const Weight* weight_ = nullptr;
};

using Inputs = std::span<const Operand>;
using Outputs = std::span<const Tensor>;

struct TensorType {
  DType type;
  Shape shape;
};

/// What a computation means. An operator knows no device; algorithms compute it (registry.h).
/// Each one lists its inputs in an enum, and its settings as members.
class Operator {
 public:
  using Settings = std::array<int64_t, 8>;

  virtual ~Operator() = default;

  virtual std::string_view name() const = 0;
  /// Equal for two operators of one name only if they mean the same.
  virtual Settings settings() const { return {}; }
  /// Whether the operator changes this input in place.
  virtual bool writes(size_t /*input*/) const { return false; }
  /// Whether its algorithms follow the inputs' strides, which they must read at each call.
  /// Otherwise they are given contiguous copies.
  virtual bool takes_strides() const { return false; }
  /// The types of the outputs. Throws if those of the inputs do not fit. Reads no elements.
  virtual std::vector<TensorType> infer(Inputs in) const = 0;
  /// The slow and obvious computation, in double precision, on the host.
  virtual void reference(Inputs in, Outputs out) const = 0;

 protected:
  /// In an expected shape, matches any size.
  static constexpr int64_t any = -1;
  using Sizes = std::initializer_list<int64_t>;

  static int64_t setting(float value) { return std::bit_cast<int32_t>(value); }

  void expect_count(Inputs in, size_t count) const;
  /// Each throws unless the input is as described, and returns its shape.
  const Shape& expect_tensor(const Operand& input, std::string_view role, DType type,
                             Sizes sizes) const;
  /// For f32, f16 or bf16. With no `sizes`, any shape will do.
  const Shape& expect_floats(const Operand& input, std::string_view role, Sizes sizes = {}) const;
  /// For f32 or f64, and returns which.
  DType expect_wide_floats(const Operand& input, std::string_view role, Sizes sizes) const;
  const Shape& expect_weight(const Operand& input, std::string_view role, Sizes sizes) const;
  /// Throws unless the input is absent, or floats that broadcast to `shape`.
  void expect_broadcast(const Operand& input, std::string_view role, const Shape& shape) const;
  void expect_float_output(DType type) const;
};

/// Returns `index`, an element of an input, or throws unless it is in [0, count).
int64_t checked_index(int64_t index, int64_t count, std::string_view what);

}  // namespace sprat

// The tensors that need a gradient. Views cost nothing to make: a gradient is laid out as its
// tensor's memory is, and a view's gradient is the same view of it.
#pragma once

#include <algorithm>
#include <map>
#include <memory>
#include <utility>

#include "sprat/tensor/tensor.h"

namespace sprat {

/// The addresses from a tensor's first element to its last. It does not keep the tensor alive.
class Extent {
 public:
  using Address = std::pair<uintptr_t, uintptr_t>;  ///< a device, and a place on it

  explicit Extent(const Tensor& tensor);

  Address first() const { return first_; }
  Address end() const { return end_; }
  /// False once the memory may belong to another tensor.
  bool alive() const { return borrowed_ || !storage_.expired(); }
  bool overlaps(const Extent& other) const {
    return std::max(first_, other.first_) < std::min(end_, other.end_);
  }

 private:
  Address first_;
  Address end_;
  std::weak_ptr<const std::byte> storage_;
  bool borrowed_;
};

class History;

/// Where a view lies in a variable. Without a variable, it stands for a constant.
struct Place {
  std::shared_ptr<Variable> variable;
  Shape shape;
  std::vector<int64_t> strides;  ///< none for row-major order
  int64_t offset = 0;

  static Place whole(const std::shared_ptr<Variable>& variable);
  static Place of(const Tensor& view, const std::shared_ptr<Variable>& variable);
};

/// A variable's gradient so far: an f32 vector, or undefined if nothing has arrived.
class GradientSum {
 public:
  void add(const Place& place, const Tensor& gradient);
  /// Later additions leave the result as it is.
  Tensor lend();
  /// The result shares elements with no other gradient, so it may be written to.
  Tensor own();
  Tensor take() { return std::exchange(sum_, {}); }

 private:
  Tensor sum_;
  /// Whether no other tensor shares its elements, so that they may be changed.
  bool own_ = false;
};

/// A contiguous tensor that needs a gradient.
struct Variable {
  enum class Origin {
    watched,
    frozen,  ///< a leaf that wants no gradient for now
    recorded,
    forgotten,  ///< the call that made it is no longer on the tape
  };

  static std::shared_ptr<Variable> of(const Tensor& tensor, Origin origin);
  /// No variable so far has this serial, or a later one.
  static int64_t next_serial();

  Extent extent;
  DType type;
  Shape shape;
  Origin origin;
  /// How many variables came before it.
  int64_t serial;
  GradientSum gradient;
  /// Outside a tape, the call that made it, until a walk has passed that.
  std::shared_ptr<History> history;
};

/// Those of a tape, which knows them by their memory.
class Variables {
 public:
  /// Null unless the tensor holds floats, and at least one.
  std::shared_ptr<Variable> add(const Tensor& tensor, Variable::Origin origin);
  /// Throws if the tensor lies only partly in a variable.
  Place find(const Tensor& tensor) const;

 private:
  using ByEnd = std::map<Extent::Address, std::shared_ptr<Variable>>;

  ByEnd by_end_;  ///< none overlaps another
};

}  // namespace sprat

// Reverse-mode differentiation of calls.
//
//     Tape tape;
//     tape.watch(weights);
//     tape.backward(loss(weights));
//     Tensor slope = tape.gradient(weights);
//
// Where no tape lives, Tensor::requires_grad_() and backward() do the same: each call is then kept
// by its results (gradients/history.h), and put on a tape only to be walked.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "sprat/ops/no_grad.h"
#include "sprat/ops/operator.h"

namespace sprat {

using Tensors = std::vector<Tensor>;

/// While it lives, it records each call of its thread that has an input which needs a gradient:
/// a watched tensor, the result of such a call, or a view of either. Only calls, views and
/// Tensor::on() carry a gradient. A call throws if its operator lacks a gradient that is needed, or
/// if it writes to a tensor that needs one or was saved for one. A tape ignores requires_grad().
class Tape {
 public:
  /// Throws if this thread is recording already.
  Tape();
  ~Tape();
  Tape(const Tape&) = delete;
  Tape& operator=(const Tape&) = delete;

  /// Null if there is none, or a NoGrad has paused it.
  static Tape* active();

  /// The tensor must be contiguous, and hold floats.
  void watch(const Tensor& parameter);
  bool needs_gradient(const Tensor& tensor) const;
  /// How many calls wait to be walked.
  int64_t size() const;

  /// Adds the gradient of `result` to that of each watched tensor, and empties the tape. Unless it
  /// has one element, `arriving` must give the gradient of each.
  void backward(const Tensor& result, const Tensor& arriving = {});
  /// The sum over all walks so far, as f32. Gradients may share elements, so do not write to it.
  Tensor gradient(const Tensor& watched);

  /// For call() alone: whether a call must be recorded, on a tape or in a history, and doing so.
  static bool records(Inputs in);
  static Tensors record(const Operator& op, Inputs in, std::string_view algorithm);

 private:
  friend class Tensor;
  friend Tensors recomputed(const std::function<Tensors()>& block);
  friend Tensor sum_of_losses(int64_t count, FunctionRef<Tensor(int64_t)> loss);

  class State;
  std::unique_ptr<State> state_;
};

/// Returns block(). A tape keeps nothing of what the block saved, and runs it again when the walk
/// gets there; the gradients have the same bits. The block must capture tensors by value, make the
/// same calls each time, and return all that is used of what it makes. Its random draws are
/// repeated.
Tensors recomputed(const std::function<Tensors()>& block);

/// The sum of loss(i) for each i below `count`, which is at least 1. Each has one element, and a
/// tape differentiates it at once, so what it saved is gone before the next is made.
Tensor sum_of_losses(int64_t count, FunctionRef<Tensor(int64_t)> loss);

}  // namespace sprat

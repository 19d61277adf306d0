#pragma once

#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "sprat/ops/operator.h"

namespace sprat {

/// A call that owns its inputs, on which algorithms are checked or timed.
struct Example {
  std::shared_ptr<const Operator> op;
  std::vector<std::variant<Tensor, Weight>> inputs;
  /// The inputs that have one row for each token, as every output does. None if tokens cannot be
  /// computed apart.
  std::vector<size_t> token_inputs;
  /// What an algorithm that rounds activations may add to `tolerance`.
  double rounding_error = 0;
  /// The error allowed, relative to the largest result. Results of fewer than 32 bits may also be
  /// out by their last place.
  double tolerance = 5e-6;
  /// Names a benchmark among those of its operator. Saved results are matched by it.
  std::string label;
  /// A benchmark's arithmetic operations, where they are what bounds it.
  double flops = 0;
  /// What an algorithm that rounds factors to 16 bits may add to `tolerance`.
  double factor_error = 2e-3;

  /// Valid while the example is.
  std::vector<Operand> operands() const;
  /// With its inputs on another device.
  Example on(Device& device) const;
  /// The label, or else the types of the inputs.
  std::string text() const;
};

using Examples = std::vector<Example>;

template <class Op>
std::shared_ptr<const Operator> shared(const Op& op) {
  return std::make_shared<Op>(op);
}

}  // namespace sprat

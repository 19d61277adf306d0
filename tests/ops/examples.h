// Awkward calls of every operator, on which each of its algorithms is tested.
#pragma once

#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "sprat/ops/operator.h"

namespace sprat {

struct Example {
  std::shared_ptr<const Operator> op;
  std::vector<std::variant<Tensor, Weight>> inputs;
  /// The inputs that have one row for each token, as every output does. None if tokens cannot be
  /// computed apart.
  std::vector<size_t> token_inputs;
  /// The error allowed to an algorithm that rounds activations, relative to the largest result.
  double rounding_error = 0;
};

using Examples = std::vector<Example>;

template <class Op>
std::shared_ptr<const Operator> shared(const Op& op) {
  return std::make_shared<Op>(op);
}

/// Empty if the operator has none.
Examples examples_of(std::string_view op);
Examples stateful_examples(std::string_view op);

}  // namespace sprat

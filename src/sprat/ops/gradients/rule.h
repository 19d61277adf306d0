// How each operator is differentiated. Each file of rules is named here and in rule.cpp's list.
#pragma once

#include <functional>

#include "sprat/ops/gradients/variables.h"
#include "sprat/ops/tape.h"

namespace sprat {

/// From the gradients of a call's outputs, which are contiguous f32 or else undefined, those of its
/// inputs. These may have any strides and float type; any that is undefined or left off is zero.
using Backward = std::function<Tensors(const Tensors& arriving)>;

/// A call that has just run, as its rule sees it.
struct Recording {
  Inputs in;
  Outputs out;
  std::span<const Place> places;
  std::vector<Extent> saved;

  bool needs(size_t input) const { return places[input].variable != nullptr; }
  /// Every tensor that a Backward keeps must come through here, which guards it against writes.
  Tensor save(const Operand& operand);
  /// All of them, which must be tensors or absent.
  Tensors save_inputs();
};

/// The inputs of a call: `tensors`, and then `last` if it is defined.
std::vector<Operand> operands_of(const Tensors& tensors, const Tensor& last = {});

struct GradientRule {
  std::string_view op;
  /// Called only if some input needs a gradient. An input that the call writes is a further output.
  Backward (*record)(const Operator&, Recording&) = nullptr;
  /// Float inputs and outputs that no gradient can pass through.
  std::vector<size_t> closed_inputs;
  std::vector<size_t> closed_outputs;
  /// For a fused operator: makes plainer calls in its place. If it returns nothing, it made none.
  Tensors (*compose)(const Operator&, Inputs) = nullptr;
  /// Whether `record` needs the inputs that the call writes as they were. It is given copies.
  bool reads_targets = false;
};

using GradientRules = std::vector<GradientRule>;

/// Null if the operator has no gradient.
const GradientRule* gradient_rule(std::string_view op);

/// Lets `rule(const Op&, Recording&)` stand as GradientRule::record.
template <class Op, Backward (*Rule)(const Op&, Recording&)>
GradientRule rule_of(std::vector<size_t> closed_inputs = {},
                     std::vector<size_t> closed_outputs = {}) {
  const auto record = [](const Operator& op, Recording& recording) {
    return Rule(static_cast<const Op&>(op), recording);
  };
  return {Op::id, record, std::move(closed_inputs), std::move(closed_outputs)};
}

namespace ops {
GradientRules elementwise_rules();
GradientRules general_rules();
GradientRules image_rules();
GradientRules move_rules();
GradientRules product_rules();
GradientRules recurrence_rules();
GradientRules routing_rules();
GradientRules row_rules();
}  // namespace ops

}  // namespace sprat

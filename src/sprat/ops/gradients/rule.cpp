#include "sprat/ops/gradients/rule.h"

namespace sprat {

Tensor Recording::save(const Operand& operand) {
  if (!operand.present()) return {};
  saved.emplace_back(operand.tensor());
  return operand.tensor();
}

Tensors Recording::save_inputs() {
  Tensors all;
  all.reserve(in.size());
  for (const Operand& input : in) all.push_back(save(input));
  return all;
}

std::vector<Operand> operands_of(const Tensors& tensors, const Tensor& last) {
  std::vector<Operand> all(tensors.begin(), tensors.end());
  if (last.defined()) all.emplace_back(last);
  return all;
}

const GradientRule* gradient_rule(std::string_view op) {
  static const auto by_name = [] {
    using namespace ops;
    std::map<std::string_view, GradientRule> all;
    for (const auto rules : {elementwise_rules, general_rules, image_rules, move_rules,
                             product_rules, recurrence_rules, routing_rules, row_rules}) {
      for (const GradientRule& rule : rules()) all[rule.op] = rule;
    }
    return all;
  }();
  const auto found = by_name.find(op);
  return found == by_name.end() ? nullptr : &found->second;
}

}  // namespace sprat

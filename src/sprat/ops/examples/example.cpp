#include "sprat/ops/examples/example.h"

#include "sprat/base/strings.h"

namespace sprat {

std::vector<Operand> Example::operands() const {
  std::vector<Operand> all;
  all.reserve(inputs.size());
  for (const auto& input : inputs) {
    all.push_back(std::visit([](const auto& value) { return Operand(value); }, input));
  }
  return all;
}

Example Example::on(Device& device) const {
  Example moved = *this;
  for (auto& input : moved.inputs)
    std::visit([&](auto& value) { value = value.on(device); }, input);
  return moved;
}

std::string Example::text() const {
  if (!label.empty()) return label;
  std::vector<std::string> texts;
  for (const Operand& operand : operands()) texts.push_back(operand.text());
  return join(texts);
}

}  // namespace sprat

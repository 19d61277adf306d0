#include "sprat/ops/trials/outcome.h"

#include <algorithm>

#include "sprat/base/error.h"

namespace sprat {
namespace {

constexpr char poison = '\xFF';

std::string_view bytes_of(const Tensor& tensor) {
  return {tensor.data<char>(), static_cast<size_t>(tensor.bytes())};
}

Tensor copy_of(const Tensor& tensor) {
  Tensor copy(tensor.type(), tensor.shape(), tensor.device());
  tensor.device().copy_within(copy.data<std::byte>(), tensor.data<std::byte>(), tensor.bytes());
  return copy;
}

}  // namespace

std::vector<Tensor> copy_written_inputs(Example& example) {
  std::vector<Tensor> copies;
  for (size_t i = 0; i < example.inputs.size(); ++i) {
    if (!example.op->writes(i)) continue;
    auto& input = std::get<Tensor>(example.inputs[i]);
    if (input.defined()) input = copies.emplace_back(copy_of(input));
  }
  return copies;
}

Outcome run_example(const Algorithm* algorithm, Example example) {
  Outcome outcome = {.written_inputs = copy_written_inputs(example)};
  const std::vector<Operand> in = example.operands();
  std::vector<Tensor> padded;
  for (const auto& [type, shape] : example.op->infer(in)) {
    const Tensor whole(type, shape.with_rows(shape[0] + 2));
    std::fill_n(whole.data<char>(), whole.bytes(), poison);
    outcome.outputs.push_back(padded.emplace_back(whole.on(in.front().device())).rows(1, shape[0]));
  }

  if (algorithm != nullptr) {
    algorithm->prepare(*example.op, in)(in, outcome.outputs);
  } else {
    example.op->reference(in, outcome.outputs);
  }
  for (Tensor& input : outcome.written_inputs) input = input.on(host());
  for (size_t i = 0; i < padded.size(); ++i) {
    const Tensor whole = padded[i].on(host());
    outcome.outputs[i] = whole.rows(1, whole.shape()[0] - 2);
    for (const int64_t margin : {int64_t{0}, whole.shape()[0] - 1}) {
      if (bytes_of(whole.rows(margin, 1)).find_first_not_of(poison) != std::string_view::npos) {
        fail(Fault::numeric, "it wrote outside an output");
      }
    }
  }
  return outcome;
}

bool same_bits(const Tensor& one, const Tensor& other) { return bytes_of(one) == bytes_of(other); }

bool same_bits(const Outcome& one, const Outcome& other) {
  const auto same = [](const Tensor& a, const Tensor& b) { return same_bits(a, b); };
  return std::ranges::equal(one.outputs, other.outputs, same) &&
         std::ranges::equal(one.written_inputs, other.written_inputs, same);
}

}  // namespace sprat

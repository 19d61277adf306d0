#include "lab/core/run.h"
#include "lab/kit/xor_network.h"

namespace sprat::lab::gated_network {

// Its first half of outputs are values, and its second half their gates.
Tensor by_the_formula(const nn::Linear& layer, const Tensor& x, bool is_swish) {
  const Tensor both = layer(x);
  const Tensor values = both.slice(1, 0, both.size(1) / 2);
  const Tensor gates = both.slice(1, both.size(1) / 2);
  return values * (is_swish ? gates : ones({})) / (1 + exp(-gates));
}

void perform(Run& run) {
  const Tensor x = xor_inputs();
  const nn::Linear first(2, 3), glu(3, 2 * 3), swiglu(3, 2 * 2), last(2, 1);
  const auto from_gates = [&](const Tensor& gated) { return sigmoid(last(gated)); };

  const Tensor hidden = relu(first(x));
  const Tensor gated = nn::functional::glu(glu(hidden));
  const Tensor y = from_gates(nn::functional::swiglu(swiglu(gated)));
  const Tensor twin = from_gates(by_the_formula(swiglu, by_the_formula(glu, hidden, false), true));
  run.find("difference from the formulas", abs(y - twin).max());

  const Tensor gate = linspace(-8, 8, 65);
  const Tensor pairs = stack({ones({65}), gate}, 1);
  const Tensor through_glu = nn::functional::glu(pairs);
  const Tensor through_swiglu = nn::functional::swiglu(pairs);
  run.find("most that a shut gate passes", maximum(abs(through_glu[0]), abs(through_swiglu[0])));
  run.find("most that a GLU passes", through_glu.max());
  run.find("most that a SwiGLU passes", through_swiglu.max());

  Table outputs = {.title = "The untrained network", .header = {"x1", "x2", "output"}};
  for (int row = 0; row < 4; ++row) {
    outputs.rows.push_back(
        {std::to_string(row / 2), std::to_string(row % 2), formatted("{:.4f}", y[row].item())});
  }
  run.show({Plot{"What a gate lets through of a value of 1",
                 "gate",
                 "output",
                 {{"GLU", gate, through_glu}, {"SwiGLU", gate, through_swiglu}}},
            outputs});
}

Experiment experiment() {
  return {.name = "gated-network",
          .topic = "foundations",
          .question = "What does a gate do to a layer?",
          .about =
              "A gated layer computes two things and multiplies one by a function of the "
              "other. GLU's sigmoid can only dim a value, while SwiGLU's swish can amplify it. "
              "Both stand here in a small untrained network.",
          .picture = "gates",
          .evidence = {below("difference from the formulas", 1e-6),
                       below("most that a shut gate passes", 0.01),
                       at_most("most that a GLU passes", 1), above("most that a SwiGLU passes", 7)},
          .is_quick = true,
          .run = perform};
}

}  // namespace sprat::lab::gated_network

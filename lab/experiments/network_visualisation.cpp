#include "lab/core/drawing.h"
#include "lab/core/drawing/canvas.h"
#include "lab/core/run.h"
#include "sprat/base/utf8.h"

namespace sprat::lab::network_visualisation {

struct Design {
  std::string title;
  int64_t inputs;
  std::vector<std::pair<int64_t, std::string>> layers;  ///< the width and activation of each
};

const Design designs[] = {
    {"Enough for XOR", 2, {{3, "relu"}, {1, "sigmoid"}}},
    {"Two hidden layers", 3, {{5, "relu"}, {4, "relu"}, {2, "sigmoid"}}},
    {"Deep", 2, {{10, "relu"}, {8, "relu"}, {6, "relu"}, {4, "relu"}, {1, "sigmoid"}}},
    {"Wide", 4, {{20, "relu"}, {4, "sigmoid"}}},
    {"Gated", 2, {{4, "relu"}, {3, "swiglu"}, {1, "sigmoid"}}}};

// The widths come from a row that passes through real layers, and the counts from their tensors.
Network measured(const Design& design) {
  Network network = {design.title};
  Tensor x = randn({1, design.inputs});
  for (const auto& [width, activation] : design.layers) {
    const nn::Linear linear(x.size(1), activation == "swiglu" ? 2 * width : width);
    const Tensor sums = linear(x);
    const Tensor y = activation == "swiglu" ? nn::functional::swiglu(sums)
                     : activation == "relu" ? relu(sums)
                                            : sigmoid(sums);
    int64_t parameters = 0;
    for (const Tensor& each : linear.parameters()) parameters += each.shape().count();
    network.layers.push_back({x.size(1), y.size(1), activation, parameters});
    x = y;
  }
  return network;
}

void perform(Run& run) {
  Picture picture;
  double miscounted = 0;
  int64_t widest = 0;
  for (const Design& design : designs) {
    const Network network = measured(design);
    for (const auto& [inputs, outputs, activation, parameters] : network.layers) {
      miscounted += parameters != (inputs + 1) * outputs * (activation == "swiglu" ? 2 : 1);
    }
    const std::string diagram = drawn(picture.emplace_back(network));
    for (const auto line : lines_of(diagram)) widest = std::max(widest, width_of(line));
  }
  run.show(picture);
  run.find("layers whose parameters break the rule", miscounted);
  run.find("columns of the widest line in a terminal", static_cast<double>(widest));
}

Experiment experiment() {
  return {.name = "network-visualisation",
          .topic = "foundations",
          .question = "Where do a network's parameters lie?",
          .about =
              "Five small networks are built and drawn. The rule is that a layer has a weight for "
              "each pair of an input and an output, and a bias for each output. A gated layer has "
              "two such sets.",
          .picture = "network_diagram",
          .evidence = {equals("layers whose parameters break the rule", 0),
                       at_most("columns of the widest line in a terminal", 100)},
          .is_quick = true,
          .run = perform};
}

}  // namespace sprat::lab::network_visualisation

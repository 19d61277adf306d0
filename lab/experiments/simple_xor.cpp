#include "lab/core/run.h"
#include "lab/kit/training.h"
#include "lab/kit/xor_network.h"

namespace sprat::lab::simple_xor {

void perform(Run& run) {
  const Tensor x = xor_inputs();
  const Tensor y = xor_targets();
  nn::MLP model({2, 3, 1});
  const auto picture_of = [&](const std::string& title) {
    const Tensor field = sigmoid(model(field_points(32, 1.5))).reshape({32, 32});
    return Scatter{title, x, y, {}, field, 1.5};
  };

  const Tensor guessed = sigmoid(model(x));
  const Scatter before = picture_of("Random weights");
  run.find("loss with random weights", nn::functional::mse_loss(guessed, y));

  // One unit counts the ones, another fires only if both are, and the third is idle.
  model.load_state_dict({{"layers.0.weight", tensor({1, 1, 1, 1, 0, 0}, {3, 2})},
                         {"layers.0.bias", tensor({0, -1, 0})},
                         {"layers.1.weight", tensor({10, -20, 0}, {1, 3})},
                         {"layers.1.bias", tensor({-5})}});
  const Tensor known = sigmoid(model(x));
  run.find("loss with chosen weights", nn::functional::mse_loss(known, y));

  Table truth = {.title = "Truth table", .header = {"x1", "x2", "XOR", "random", "chosen"}};
  for (int row = 0; row < 4; ++row) {
    Words& cells = truth.rows.emplace_back();
    for (const Tensor& value : {x[row][0], x[row][1], y[row], guessed[row], known[row]}) {
      cells.push_back(formatted("{:.3g}", value.item()));
    }
  }
  run.show({before, picture_of("Chosen weights"), truth});
}

Experiment experiment() {
  return {.name = "simple-xor",
          .topic = "foundations",
          .question = "Can one hidden layer express XOR at all?",
          .about =
              "No straight line parts the two classes of XOR. The same small network runs "
              "twice, with no training: on random weights, and on weights that were worked "
              "out. What is left for training is to find such weights.",
          .picture = "truth_table",
          .evidence = {above("loss with random weights", 0.15),
                       below("loss with chosen weights", 1e-4)},
          .is_quick = true,
          .run = perform};
}

}  // namespace sprat::lab::simple_xor

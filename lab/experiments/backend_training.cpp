#include "lab/core/run.h"
#include "lab/kit/training.h"

namespace sprat::lab::backend_training {

void perform(Run& run) {
  const Tensor x = tensor({1, 2, 3, 4}, {4, 1}).to(run.device());
  const Tensor y = 2 * x;
  nn::Linear model(1, 1);
  model.load_state_dict({{"weight", zeros({1, 1})}, {"bias", zeros({1})}});
  model.to(run.device());
  optim::SGD optimizer(model.parameters(), run.number("rate"), {.momentum = 0.9});

  const Losses losses = run.train(
      [&] { return descend(optimizer, nn::functional::mse_loss(model(x), y)); },
      [&]() -> Picture {
        return {
            Plot{"y = 2x", "x", "y", {{"data", x, y, Series::Style::dots}, {"line", x, model(x)}}}};
      });
  run.find("loss, last over first", losses.ratio());
  run.find("error at x = 2", abs(model(x[1]) - 4));
}

Experiment experiment() {
  return {.name = "backend-training",
          .topic = "systems",
          .question = "Can a model train without its weights ever leaving the device?",
          .about =
              "One linear unit learns to double. Its weights, gradients and momentum all stay "
              "on the device, so a step only queues work. Watch momentum overshoot and return.",
          .parameters = {steps(64, 500), rate(0.05, 0.2)},
          .metrics = {"loss"},
          .picture = "fitted_line",
          .evidence = {below("loss, last over first", 0.01), below("error at x = 2", 0.25)},
          .devices = Devices::resident,
          .is_quick = true,
          .run = perform};
}

}  // namespace sprat::lab::backend_training

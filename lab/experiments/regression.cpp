#include "lab/core/run.h"
#include "lab/kit/training.h"

namespace sprat::lab::regression {

Tensor truth(const Tensor& x) { return x * x * sin(x); }

void perform(Run& run) {
  // The curve is steepest at its ends, so they get more than their share of the samples.
  const Tensor x =
      cat({uniform({600, 1}, -2.5, 2.5), uniform({200, 1}, -4, -2.5), uniform({200, 1}, 2.5, 4)});
  const Tensor y = truth(x);
  const Tensor grid = linspace(-4, 4, 65).unsqueeze(1);
  const nn::MLP model({1, 32, 16, 1});
  optim::AdamW optimizer(model.parameters());
  const optim::Schedule schedule = {.peak = run.number("rate"),
                                    .decay = optim::Schedule::Decay::cosine,
                                    .total_steps = run.integer("steps")};

  const auto epoch = [&] {
    optimizer.set_lr(schedule.rate(run.step() - 1));
    for (const Tensor& rows : shuffled_batches(1000, 100)) {
      descend(optimizer, nn::functional::mse_loss(model(x[rows]), y[rows]));
    }
    return nn::functional::mse_loss(model(x), y);
  };
  run.train(epoch, [&]() -> Picture {
    Table errors = {.title = "At 13 points", .header = {"x", "true", "fitted"}};
    for (const float at : linspace(-4, 4, 13).to_vector()) {
      const Tensor point = tensor({at});
      errors.rows.push_back({formatted("{:.2f}", at), formatted("{:.3f}", truth(point).item()),
                             formatted("{:.3f}", model(point).item())});
    }
    return {
        Plot{"x² sin x", "x", "y", {{"true", grid, truth(grid)}, {"fitted", grid, model(grid)}}},
        errors};
  });
  const Tensor errors = abs(model(grid) - truth(grid));
  run.find("mean error", errors.mean());
  run.find("worst error", errors.max());
}

Experiment experiment() {
  return {.name = "regression",
          .topic = "foundations",
          .question = "How does a network of straight pieces fit a curve?",
          .about =
              "A ReLU network is linear between its kinks. Training moves the kinks to where "
              "x² sin x bends, over a range of values of about 24.",
          .parameters = {steps(500, 2000, "Epochs"), rate(0.02, 0.1)},
          .metrics = {"loss"},
          .picture = "regression_curve",
          .evidence = {below("mean error", 0.1), below("worst error", 0.8)},
          .run = perform};
}

}  // namespace sprat::lab::regression

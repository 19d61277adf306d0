#include <numbers>

#include "lab/core/run.h"
#include "lab/kit/training.h"

namespace sprat::lab::optimizer_lab {

struct Moons {
  Moons(int64_t count, const std::string& device) {
    const Tensor angles = uniform({count, 1}, 0, std::numbers::pi);
    const Tensor classes = cat({zeros({count / 2, 1}), ones({count / 2, 1})});
    const Tensor arcs = cat({cos(angles) - 0.5, sin(angles) - 0.25}, 1) * (1 - 2 * classes);
    x = (arcs + uniform({count, 2}, -0.08, 0.08)).to(device);
    y = classes.to(device);
  }

  Tensor x;
  Tensor y;
};

void perform(Run& run) {
  const Words names = {"SGD", "momentum", "AdamW"};
  const Moons train(256, run.device());
  const Moons test(512, run.device());
  const nn::MLP start({2, 16, 1}, tanh);
  std::vector<nn::MLP> models;
  for (size_t i = 0; i < names.size(); ++i) {
    models.emplace_back(std::vector<int64_t>{2, 16, 1}, tanh).load_state_dict(start.state_dict());
    models[i].to(run.device());
  }
  optim::SGD plain(models[0].parameters(), 0.3);
  optim::SGD momentum(models[1].parameters(), 0.08, {.momentum = 0.9});
  optim::AdamW adaptive(models[2].parameters(), 0.03, {.weight_decay = 0.001});

  const auto step_of = [&](optim::Optimizer& optimizer, const nn::MLP& model) {
    return descend(optimizer, nn::functional::mse_loss(sigmoid(model(train.x)), train.y), 5);
  };
  const auto step = [&] {
    return std::vector{step_of(plain, models[0]), step_of(momentum, models[1]),
                       step_of(adaptive, models[2])};
  };
  const Tensor grid = field_points(24, 1.7).to(run.device());
  const std::vector<Losses> losses = run.train(names, step, [&] {
    Picture fields;
    for (size_t i = 0; i < names.size(); ++i) {
      const double right = accuracy(models[i](test.x), test.y);
      run.measure("accuracy", right, names[i]);
      run.find(names[i] + " accuracy", right);
      const Tensor field = sigmoid(models[i](grid)).reshape({24, 24});
      fields.emplace_back(Scatter{names[i], train.x, train.y, {}, field, 1.7});
    }
    return fields;
  });
  for (size_t i = 0; i < names.size(); ++i) {
    run.find(names[i] + " loss, last over first", losses[i].ratio());
  }
}

Experiment experiment() {
  return {.name = "optimizer-lab",
          .topic = "foundations",
          .question = "From the same start, how far does each optimiser get?",
          .about =
              "Three copies of one network part two half moons. All soon find the best "
              "straight line. Bending it means crossing a flat stretch of the loss, where "
              "AdamW's steps stay long.",
          .parameters = {steps(200, 600)},
          .metrics = {"loss", "accuracy"},
          .picture = "optimizer_comparison",
          .evidence = {at_least("SGD accuracy", 0.8), at_least("momentum accuracy", 0.8),
                       at_least("AdamW accuracy", 0.97), below("SGD loss, last over first", 0.8),
                       below("momentum loss, last over first", 0.8),
                       below("AdamW loss, last over first", 0.1)},
          .devices = Devices::resident,
          .is_quick = true,
          .run = perform};
}

}  // namespace sprat::lab::optimizer_lab

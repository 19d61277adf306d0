#include "lab/core/run.h"
#include "lab/kit/training.h"

namespace sprat::lab::binary_classification {

Tensor is_inside(const Tensor& points) { return ((points * points).sum(1, true) < 0.25) * 1.0; }

void perform(Run& run) {
  const Tensor x = uniform({1000, 2}, -1, 1);
  const Tensor y = is_inside(x);
  const Tensor unseen = uniform({1000, 2}, -1, 1);
  const nn::MLP model({2, 16, 16, 1});
  optim::SGD optimizer(model.parameters(), run.number("rate"));

  const auto epoch = [&] {
    for (const Tensor& rows : shuffled_batches(1000, 32)) {
      descend(optimizer, nn::functional::binary_cross_entropy_with_logits(model(x[rows]), y[rows]));
    }
    return nn::functional::binary_cross_entropy_with_logits(model(x), y);
  };
  run.train(epoch, [&]() -> Picture {
    run.measure("accuracy", accuracy(model(unseen), is_inside(unseen)));
    return {Scatter{.title = "Where the network answers \"inside\"",
                    .points = x.slice(0, 0, 300),
                    .classes = y.slice(0, 0, 300),
                    .field = sigmoid(model(field_points(32, 1))).reshape({32, 32})}};
  });
  run.find("accuracy on new points", accuracy(model(unseen), is_inside(unseen)));
}

Experiment experiment() {
  return {.name = "binary-classification",
          .topic = "foundations",
          .question = "Can straight cuts add up to a circle?",
          .about =
              "Points within a radius of 0.5 are one class, and the rest another. Each hidden "
              "unit can only cut the plane in two, so watch a polygon form and round off. "
              "Always answering \"outside\" would be right 80% of the time.",
          .parameters = {steps(200, 5000, "Epochs"), rate(0.05, 0.5)},
          .metrics = {"loss", "accuracy"},
          .picture = "decision_boundary",
          .evidence = {at_least("accuracy on new points", 0.97)},
          .run = perform};
}

}  // namespace sprat::lab::binary_classification

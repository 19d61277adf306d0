#include "lab/core/run.h"
#include "lab/kit/training.h"
#include "lab/kit/xor_network.h"
#include "sprat/api/dense_network.h"

namespace sprat::lab::xor_training {

Table truth_table(const Tensor& x, const Tensor& predicted, const Tensor& expected) {
  Table table = {.title = "The four cases", .header = {"x1", "x2", "predicted", "expected"}};
  for (int64_t i = 0; i < x.size(0); ++i) {
    table.rows.push_back({formatted("{:g}", x[i][0].item()), formatted("{:g}", x[i][1].item()),
                          formatted("{:.4f}", predicted[i].item()),
                          formatted("{:g}", expected[i].item())});
  }
  return table;
}

void perform(Run& run) {
  const Tensor x = xor_inputs();
  const Tensor y = xor_targets();
  const nn::DenseNetwork model({2, 6, 4, 1}, {"tanh", "tanh", "sigmoid"});
  optim::SGD optimizer(model.parameters(), run.number("rate"));

  const auto epoch = [&] { return descend(optimizer, nn::functional::mse_loss(model(x), y)); };
  run.train(epoch, [&]() -> Picture {
    return {truth_table(x, model(x), y),
            Scatter{.title = "Where the network answers 1",
                    .points = x,
                    .classes = y,
                    .field = model(field_points(32, 1.5)).reshape({32, 32}),
                    .reach = 1.5}};
  });
  const Tensor errors = abs(model(x) - y);
  run.find("correct of 4", (errors < 0.5).sum());
  run.find("largest error", errors.max());
  if (const auto path = run.option("output")) model.save(*path);
}

Experiment experiment() {
  return {.name = "xor-training",
          .topic = "foundations",
          .question = "Can a network learn what no straight line can separate?",
          .about =
              "XOR is 1 when its two inputs differ. A 2-6-4-1 network follows the gradient of "
              "its squared error. The loss first rests at 0.25, where every answer is a half, "
              "and falls once the hidden units have found two cuts.",
          .parameters = {steps(2000, 20000, "Epochs"), rate(0.3)},
          .options = {{"output", "A safetensors file to save the network in, for 'sprat predict'"}},
          .metrics = {"loss"},
          .picture = "xor_predictions",
          .evidence = {equals("correct of 4", 4), below("largest error", 0.25)},
          .run = perform};
}

}  // namespace sprat::lab::xor_training

#include "lab/core/run.h"
#include "lab/kit/training.h"

namespace sprat::lab::cnn {

// One bar on noise, at any place: upright in class 0, and lying in class 1.
struct Bars {
  Bars(int64_t count, const std::string& device) : labels(randint(0, 2, {count})) {
    const Tensor upright = eye(6)[randint(0, 6, {count})].reshape({count, 1, 1, 6}) + zeros({6, 1});
    const Tensor bars = where(labels.reshape({count, 1, 1, 1}), upright.transpose(2, 3), upright);
    images = (bars + uniform(bars.shape(), -0.3, 0.3)).to(device);
  }

  Tensor labels;
  Tensor images;
};

void perform(Run& run) {
  const Bars train(96, run.device());
  const Bars test(48, run.device());
  nn::Conv2d filters(1, 4, 3, {.padding = 1});
  filters.to(run.device());
  nn::Sequential model(filters, nn::ReLU(), nn::MaxPool2d(2), nn::Flatten(), nn::Linear(36, 2));
  model.to(run.device());
  optim::SGD optimizer(model.parameters(), run.number("rate"));

  const auto epoch = [&] {
    Tensor loss = nn::functional::cross_entropy(model(train.images), train.labels);
    for (const Tensor& rows : shuffled_batches(96, 16)) {
      descend(optimizer,
              nn::functional::cross_entropy(model(train.images[rows]), train.labels[rows]));
    }
    return loss;
  };
  const Losses losses = run.train(epoch, [&]() -> Picture {
    return {Images{"Some held-out images", test.images.slice(0, 0, 6).squeeze(1)},
            Images{"The four filters", filters.weight.squeeze(1)},
            Images{"What each finds in the first image", relu(filters(test.images))[0]}};
  });
  run.find("loss, last over first", losses.ratio());
  run.find("accuracy in training", accuracy(model(train.images), train.labels));
  run.find("held-out accuracy", accuracy(model(test.images), test.labels));
}

Experiment experiment() {
  return {.name = "cnn",
          .topic = "vision and sound",
          .question = "What do a convolution's filters learn to see?",
          .about =
              "A network of 114 parameters tells upright bars from lying ones, wherever they "
              "are. Its filters are shared by all places, and turn into detectors of edges.",
          .parameters = {steps(80, 500, "Epochs"), rate(0.08)},
          .metrics = {"loss"},
          .picture = "filters",
          .evidence = {below("loss, last over first", 0.1), equals("accuracy in training", 1),
                       at_least("held-out accuracy", 0.95)},
          .devices = Devices::any,
          .run = perform};
}

}  // namespace sprat::lab::cnn

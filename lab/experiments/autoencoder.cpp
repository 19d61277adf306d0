#include "lab/core/run.h"
#include "lab/kit/training.h"

namespace sprat::lab::autoencoder {

// Four lines on 4 by 4 pixels, with jitter, and with 4% of the pixels flipped.
struct Lines {
  Lines(int64_t count, const std::string& device) : kinds(randint(0, 4, {count})) {
    const Tensor row = arange(4).unsqueeze(1) + zeros({4});
    const Tensor column = row.transpose(0, 1);
    const Tensor lines = stack({row == 1, column == 2, row == column, row + column == 3}) * 1.0;
    const Tensor chosen = lines.flatten(1)[kinds];
    const Tensor flipped = where(rand({count, 16}) < 0.04, 1 - chosen, chosen);
    clean = chosen.to(device);
    noisy = (flipped + uniform({count, 16}, -0.22, 0.22)).to(device);
  }

  Tensor kinds;
  Tensor clean;
  Tensor noisy;
};

void perform(Run& run) {
  const Lines train(128, run.device());
  const Lines test(32, run.device());
  nn::Sequential model(nn::MLP({16, 8, 2}, tanh), nn::Tanh(), nn::MLP({2, 8, 16}, tanh),
                       nn::Sigmoid());
  model.to(run.device());
  optim::AdamW optimizer(model.parameters(), run.number("rate"));

  const Losses losses = run.train(
      [&] { return descend(optimizer, nn::functional::mse_loss(model(train.noisy), train.clean)); },
      [&]() -> Picture {
        const auto first = [](const Tensor& rows) {
          return rows.slice(0, 0, 8).reshape({8, 4, 4});
        };
        return {Scatter{"The two numbers that each image becomes", tanh(model[0](train.noisy)),
                        train.kinds},
                Images{"Held-out images", first(test.noisy)},
                Images{"What comes out", first(model(test.noisy))}};
      });
  run.find("loss, last over first", losses.ratio());
  run.find("held-out pixels right", ((model(test.noisy) > 0.5) == test.clean).mean());
}

Experiment experiment() {
  return {
      .name = "autoencoder",
      .topic = "vision and sound",
      .question = "What survives when an image must pass through two numbers?",
      .about =
          "Sixteen noisy pixels go in, and the clean ones must come out. There is no room "
          "for the noise, so the code keeps only which line it was. Merely copying the input would "
          "get 96% of the pixels right.",
      .parameters = {steps(300, 2000), rate(0.025)},
      .metrics = {"loss"},
      .picture = "embeddings",
      .evidence = {below("loss, last over first", 0.25), at_least("held-out pixels right", 0.97)},
      .devices = Devices::resident,
      .run = perform};
}

}  // namespace sprat::lab::autoencoder

#include <numbers>

#include "lab/core/run.h"
#include "lab/kit/training.h"

namespace sprat::lab::gru_sequence {

// Random bits, of which the first is flagged, and is the answer. The last is chosen to give the
// distractors a `parity`, so that sets of unlike parity share no sequence.
struct Bits {
  Bits(int64_t count, int64_t length, int parity, const std::string& device) {
    const Tensor drawn = randint(0, 2, {count, length - 1}) * 1.0;
    const Tensor is_odd = cos(std::numbers::pi * (drawn.slice(1, 1).sum(1, true) + parity)) < 0;
    const Tensor bits = cat({drawn, is_odd * 1.0}, 1);
    const Tensor flags = (arange(length) == 0) + zeros({count, 1});
    x = stack({2 * bits - 1, flags}, 2).to(device);
    y = bits.slice(1, 0, 1).to(device);
  }

  Tensor x;
  Tensor y;
};

void perform(Run& run) {
  const int64_t length = 1 + run.integer("distractors");
  const Bits train(64, length, 0, run.device());
  const Bits test(32, length, 1, run.device());
  nn::Sequential model(nn::GRU(2, 6), nn::Linear(6, 1));
  model.to(run.device());
  optim::AdamW optimizer(model.parameters(), run.number("rate"));

  const auto answers = [&](const Tensor& x) { return model(x).select(1, -1); };
  const Losses losses = run.train(
      [&] {
        return descend(optimizer, nn::functional::mse_loss(sigmoid(answers(train.x)), train.y));
      },
      [&]() -> Picture {
        const Tensor opposite = cat(
            {test.x[0].slice(0, 0, 1) * tensor({-1, 1}).to(run.device()), test.x[0].slice(0, 1)});
        const Tensor states = model[0](stack({test.x[0], opposite})).transpose(1, 2);
        return {Heatmap{"The state along one sequence", states[0], "unit", {}, "position"},
                Heatmap{"With only its first bit changed", states[1], "unit", {}, "position"}};
      });
  run.find("loss, last over first", losses.ratio());
  run.find("held-out accuracy", accuracy(answers(test.x), test.y));
}

Experiment experiment() {
  return {.name = "gru-sequence",
          .topic = "sequences",
          .question = "How does a recurrent network keep one bit while others go by?",
          .about =
              "The answer is the first bit, and is asked for after the last. A GRU learns to "
              "write while the flag is up, and then to hold on: the two pictures should stay "
              "unlike to their ends.",
          .parameters = {steps(120, 1000),
                         rate(0.02),
                         {"distractors", "Bits to ignore", Parameter::Kind::integer, 5, 3, 50}},
          .metrics = {"loss"},
          .picture = "states",
          .evidence = {below("loss, last over first", 0.1), equals("held-out accuracy", 1)},
          .devices = Devices::resident,
          .run = perform};
}

}  // namespace sprat::lab::gru_sequence

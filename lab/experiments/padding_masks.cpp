#include <cmath>

#include "lab/core/run.h"
#include "lab/kit/training.h"

namespace sprat::lab::padding_masks {

void perform(Run& run) {
  // Two sequences, of 2 and 3 tokens. A negative target marks the padding.
  const Tensor targets = tensor({0, 2, -1, -1, 1, 0, 2, -1}).to(DType::i32);
  const Tensor is_token = (targets >= 0).reshape({2, 4, 1}).to(run.device());
  const Tensor tokens = randn({2, 4, 16}, run.device());
  const Tensor clean = where(is_token, tokens, 0);
  const Tensor dirty = where(is_token, tokens, uniform({2, 4, 16}, -900, 900).to(run.device()));

  nn::Sequential classifier(nn::Dropout(0.25), nn::Linear(16, 3));
  classifier.to(run.device());
  optim::AdamW optimizer(classifier.parameters(), run.number("rate"));
  const auto loss_of = [&](const Tensor& x) {
    return nn::functional::cross_entropy(classifier(x).flatten(0, 1), targets);
  };
  run.train([&] { return descend(optimizer, loss_of(dirty)); });
  classifier.eval();
  run.find("loss", loss_of(dirty));
  run.find("change of the loss", abs(loss_of(dirty) - loss_of(clean)));

  const Tensor query = randn({16, 1}, run.device()) / 4;
  const auto weights = [&](const Tensor& x, bool masks) {
    return softmax(masks ? where(is_token, matmul(x, query), -INFINITY) : matmul(x, query), 1);
  };
  const auto change = [&](bool masks) {
    return abs((weights(dirty, masks) * dirty).sum(1) - (weights(clean, masks) * clean).sum(1))
        .max();
  };
  run.find("change of the pooling", change(true));
  run.find("the same with no mask", change(false));
  run.show(
      {Heatmap{
           "Pooling weights, masked", weights(dirty, true).squeeze(2), "sequence", {}, "position"},
       Heatmap{"With no mask", weights(dirty, false).squeeze(2), "sequence", {}, "position"}});
}

Experiment experiment() {
  return {
      .name = "padding-masks",
      .topic = "sequences",
      .question = "Does what lies in the padding matter?",
      .about =
          "Short sequences are padded to share a batch, here with junk of up to ±900. A "
          "mask keeps it out of a softmax, and a negative target keeps it out of the loss.",
      .parameters = {steps(60, 500), rate(0.05)},
      .metrics = {"loss"},
      .picture = "attention",
      .evidence = {below("loss", 0.3), equals("change of the loss", 0),
                   at_most("change of the pooling", 1e-6), above("the same with no mask", 0.01)},
      .devices = Devices::resident,
      .is_quick = true,
      .run = perform};
}

}  // namespace sprat::lab::padding_masks

#include "lab/core/run.h"
#include "lab/kit/ctc.h"
#include "lab/kit/training.h"

namespace sprat::lab::ctc_alignment {

void perform(Run& run) {
  const Words letters = {"blank", "a", "e", "s", "t"};
  const Spelling see = {3, 2, 2};
  const Tensor logits = (randn({7, 5}, run.device()) * 0.5).requires_grad_();
  optim::SGD optimizer({logits}, run.number("rate"));

  const Losses losses =
      run.train([&] { return descend(optimizer, ctc_loss(log_softmax(logits, 1), see)); },
                [&]() -> Picture {
                  return {Heatmap{"What each frame says", softmax(logits, 1).transpose(0, 1), "",
                                  letters, "frame"}};
                });
  run.find("loss, last over first", losses.ratio());
  run.find("the likeliest path spells it", ctc_greedy(log_softmax(logits, 1)) == see);
  run.find("beam search spells it", ctc_beam_search(log_softmax(logits, 1), 8) == see);
}

Experiment experiment() {
  return {
      .name = "ctc-alignment",
      .topic = "sequences",
      .question = "How can frames learn a word when nobody says which frame is which letter?",
      .about =
          "Seven frames must spell \"see\". The CTC loss sums over every alignment that "
          "does, and one of them takes over. Repeats are merged, so a blank has to appear "
          "between the two e's.",
      .parameters = {steps(100, 1000), rate(0.8, 5)},
      .metrics = {"loss"},
      .picture = "alignment",
      .evidence = {below("loss, last over first", 0.1), equals("the likeliest path spells it", 1),
                   equals("beam search spells it", 1)},
      .devices = Devices::any,
      .is_quick = true,
      .run = perform};
}

}  // namespace sprat::lab::ctc_alignment

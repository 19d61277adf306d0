#include "lab/core/run.h"
#include "lab/kit/crf.h"
#include "lab/kit/training.h"

namespace sprat::lab::sequence_tagging {

enum Tag { outside, begin, inside };

void perform(Run& run) {
  const std::vector<int32_t> lengths = {4, 3, 5, 2};
  const std::vector<int32_t> gold = {outside, begin,  inside,  outside, 0,        //
                                     begin,   inside, outside, 0,       0,        //
                                     outside, begin,  inside,  inside,  outside,  //
                                     begin,   inside, 0,       0,       0};
  const Tensor tags = tensor(gold, {4, 5});
  const Tensor is_token = arange(5) < tensor(lengths).unsqueeze(1);
  // Seen alone, a word inside a name looks a little more like one outside.
  const Tensor looks = tensor({3, 0, 0, 0, 3, 0, 1.2, 0, 1}, {3, 3});
  const Tensor scores = looks[tags] + uniform({4, 5, 3}, -0.05, 0.05);
  const Tensor emissions = scores.to(run.device());
  Crf crf(3);
  crf.to(run.device());
  optim::SGD optimizer(crf.parameters(), run.number("rate"));

  const Words names = {"outside", "begin", "inside"};
  const Losses losses = run.train(
      [&] { return descend(optimizer, crf.negative_log_likelihood(emissions, tags, lengths)); },
      [&]() -> Picture {
        return {
            Heatmap{"The score of each transition", crf.transitions, "from", names, "to", names}};
      });

  double right = 0;
  for (int64_t i = 0; i < 4; ++i) {
    const Tensor path = tensor(crf.viterbi(emissions[i].slice(0, 0, lengths[i])));
    right += (path == tags[i].slice(0, 0, lengths[i])).sum().item();
  }
  const Tensor junk =
      where(is_token.unsqueeze(2), scores, 1000 * randn({4, 5, 3})).to(run.device());
  run.find("loss, last over first", losses.ratio());
  run.find("accuracy word by word", ((scores.argmax(2) == tags) * is_token).sum() / is_token.sum());
  run.find("accuracy of the best path", right / is_token.sum().item());
  run.find("score of begin to inside", crf.transitions[begin][inside]);
  run.find("change with other padding", crf.negative_log_likelihood(junk, tags, lengths) -
                                            crf.negative_log_likelihood(emissions, tags, lengths));
}

Experiment experiment() {
  return {.name = "sequence-tagging",
          .topic = "sequences",
          .question = "Why tag a whole sentence at once, and not word by word?",
          .about =
              "The evidence for each word is fixed, and misleading. A conditional random field "
              "learns only which tag follows which, and Viterbi's search finds the best path.",
          .parameters = {steps(80, 500), rate(0.22)},
          .metrics = {"loss"},
          .picture = "transitions",
          .evidence = {below("loss, last over first", 0.5), below("accuracy word by word", 0.85),
                       equals("accuracy of the best path", 1), above("score of begin to inside", 0),
                       equals("change with other padding", 0)},
          .devices = Devices::any,
          .is_quick = true,
          .run = perform};
}

}  // namespace sprat::lab::sequence_tagging

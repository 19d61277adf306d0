#include <algorithm>

#include "lab/core/run.h"
#include "lab/kit/replay.h"
#include "lab/kit/training.h"

namespace sprat::lab::dqn {

constexpr int32_t goal = 4;  // the last cell of a corridor
constexpr int most_moves = 8;

// Action 0 goes left, and 1 right.
Transition move(int32_t cell, int32_t action) {
  const int32_t next = std::max(cell + 2 * action - 1, 0);
  return {cell, action, next == goal ? 1 : -0.04F, next, next == goal};
}

void perform(Run& run) {
  const Tensor cells = eye(goal + 1).to(run.device());
  nn::MLP values({goal + 1, 12, 2});
  nn::MLP frozen({goal + 1, 12, 2});
  values.to(run.device());
  frozen.to(run.device());
  optim::AdamW optimizer(values.parameters(), run.number("rate"));
  ReplayBuffer memory(256);
  const auto best_action = [&](int32_t cell) {
    return values(cells[cell]).argmax(0).to_vector<int32_t>()[0];
  };

  int64_t updates = 0;
  const auto episode = [&] {
    Tensor loss;
    Transition last = {.next_state = randint(0, goal, {1}).to_vector<int32_t>()[0]};
    for (int moves = 0; moves < most_moves && !last.is_final; ++moves, ++updates) {
      const double curiosity = std::max(0.05, 1 - 0.95 * updates / 400);
      const bool explores = rand({}).item() < curiosity;
      last = move(last.next_state, explores ? rand({}).item() < 0.5 : best_action(last.next_state));
      memory.add(last);
      if (updates % 25 == 0) frozen.load_state_dict(values.state_dict());
      loss = descend(optimizer, dqn_loss(values, frozen, cells, memory.sample(16), 0.9));
    }
    return loss;
  };
  run.train(episode, [&]() -> Picture {
    const Tensor learned = values(cells).slice(0, 0, goal).transpose(0, 1);
    return {Heatmap{"The value of each move", learned, "", {"left", "right"}, "cell"}};
  });

  double arrivals = 0;
  double moves = 0;
  for (int32_t start = 0; start < goal; ++start) {
    Transition last = {.next_state = start};
    for (int made = 0; made < most_moves && !last.is_final; ++made, ++moves) {
      last = move(last.next_state, best_action(last.next_state));
    }
    arrivals += last.is_final;
  }
  run.find("share of starts that arrive", arrivals / goal);
  run.find("mean moves", moves / goal);
  run.find("cells that choose right", values(cells).slice(0, 0, goal).argmax(1).sum());
  run.find("updates", static_cast<double>(updates));
}

Experiment experiment() {
  return {.name = "dqn",
          .topic = "control",
          .question = "Can an agent learn a corridor from a reward at its end?",
          .about =
              "It wanders, and remembers its moves. Each is replayed towards its reward plus "
              "the best value of the next cell, as a copy that is 25 updates old sees it. "
              "Watch the value seep backwards from the goal.",
          .parameters = {steps(100, 1000, "Episodes"), rate(0.01)},
          .metrics = {"loss"},
          .picture = "values",
          .evidence = {equals("share of starts that arrive", 1), at_most("mean moves", 2.5),
                       equals("cells that choose right", 4), above("updates", 100)},
          .devices = Devices::any,
          .run = perform};
}

}  // namespace sprat::lab::dqn

// The parts of deep Q-learning (Mnih et al., 2015), for a world whose states are numbered.
#pragma once

#include "sprat/sprat.h"

namespace sprat::lab {

struct Transition {
  int32_t state;
  int32_t action;
  float reward;
  int32_t next_state;
  bool is_final;
};

/// Keeps the latest transitions.
class ReplayBuffer {
 public:
  explicit ReplayBuffer(int64_t capacity) : capacity_(capacity) {}

  void add(const Transition& transition);
  int64_t size() const { return std::ssize(kept_); }
  /// Uniformly, and with replacement.
  std::vector<Transition> sample(int64_t count) const;

 private:
  int64_t capacity_;
  int64_t added_ = 0;
  std::vector<Transition> kept_;
};

/// The mean squared error between the value that `online` gives each action taken, and its reward
/// plus the discounted best value that `target` sees next, unless the episode ended there. Both
/// take rows of `observations`, which has one for each state. No gradient reaches `target`.
Tensor dqn_loss(const nn::Layer& online, const nn::Layer& target, const Tensor& observations,
                std::span<const Transition> batch, double discount);

}  // namespace sprat::lab

#include "lab/kit/replay.h"

namespace sprat::lab {

void ReplayBuffer::add(const Transition& transition) {
  if (size() < capacity_) kept_.emplace_back();
  kept_.at(added_++ % capacity_) = transition;
}

std::vector<Transition> ReplayBuffer::sample(int64_t count) const {
  std::vector<Transition> batch;
  for (const int32_t i : randint(0, size(), {count}).to_vector<int32_t>())
    batch.push_back(kept_[i]);
  return batch;
}

Tensor dqn_loss(const nn::Layer& online, const nn::Layer& target, const Tensor& observations,
                std::span<const Transition> batch, double discount) {
  const auto column = [&](auto member) {
    std::vector<float> values;
    for (const Transition& each : batch) values.push_back(static_cast<float>(each.*member));
    return tensor(values).to(observations.device_name());
  };
  const auto indices = [&](auto member) { return column(member).to(DType::i32); };
  const Tensor best_next = target(observations[indices(&Transition::next_state)]).detach().max(1);
  const Tensor wanted =
      column(&Transition::reward) + discount * (1 - column(&Transition::is_final)) * best_next;
  const Tensor values = online(observations[indices(&Transition::state)]);
  const Tensor taken = gather(values, 1, indices(&Transition::action).unsqueeze(1)).squeeze(1);
  return nn::functional::mse_loss(taken, wanted);
}

}  // namespace sprat::lab

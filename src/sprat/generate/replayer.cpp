#include "sprat/generate/replayer.h"

#include <algorithm>

#include "sprat/ops/registry.h"

namespace sprat {

std::vector<Tensor> Replayer::run(const Key& key, std::span<const int32_t> inputs, Work work) {
  if (const uint64_t now = registry().revision(); now != revision_) {
    recorded_.clear();
    seen_once_.clear();
    revision_ = now;
  }
  const auto known = recorded_.find(key);
  if (registry().watched() || (known == recorded_.end() && !is_recurring(key))) {
    return work(Tensor::of(inputs, device_));
  }
  Recorded& step = known != recorded_.end() ? known->second : record(key, std::ssize(inputs), work);
  step.last_use = ++replays_;
  device_.copy_in(step.inputs.data<std::byte>(), inputs.data(), step.inputs.bytes());
  step.plan->replay();
  return step.outputs;
}

// Forgetting now and then also keeps rare shapes from pushing out the plans of common ones.
bool Replayer::is_recurring(const Key& key) {
  if (seen_once_.erase(key) != 0) return true;
  if (seen_once_.size() == most_plans) seen_once_.clear();
  seen_once_.insert(key);
  return false;
}

Replayer::Recorded& Replayer::record(const Key& key, int64_t input_count, Work work) {
  if (recorded_.size() == most_plans) {
    const auto last_use = [](const auto& entry) { return entry.second.last_use; };
    recorded_.erase(std::ranges::min_element(recorded_, {}, last_use));
  }
  Recorded step = {.inputs = Tensor(DType::i32, {input_count}, device_)};
  step.plan = device_.record([&] { step.outputs = work(step.inputs); });
  return recorded_[key] = std::move(step);
}

}  // namespace sprat

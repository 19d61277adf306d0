#pragma once

#include <map>
#include <memory>
#include <set>
#include <span>
#include <vector>

#include "sprat/tensor/device.h"
#include "sprat/tensor/tensor.h"

namespace sprat {

/// Records work on a GPU the second time that it is asked for, and replays it from then on.
class Replayer {
 public:
  /// Work with equal keys must make the same calls, on inputs of the same size.
  using Key = std::vector<int64_t>;
  /// Gets the inputs on the device. It may only make calls there.
  using Work = FunctionRef<std::vector<Tensor>(const Tensor& inputs)>;

  /// Each holds its own activations. The one that has been idle longest makes room for a new one.
  static constexpr size_t most_plans = 16;

  explicit Replayer(Device& device) : device_(device) {}

  /// What `work` returns, which holds its values until the next call.
  std::vector<Tensor> run(const Key& key, std::span<const int32_t> inputs, Work work);

 private:
  struct Recorded {
    Tensor inputs;
    std::vector<Tensor> outputs;
    std::unique_ptr<Plan> plan;
    int64_t last_use = 0;
  };

  bool is_recurring(const Key& key);
  Recorded& record(const Key& key, int64_t input_count, Work work);

  Device& device_;
  std::map<Key, Recorded> recorded_;
  std::set<Key> seen_once_;
  uint64_t revision_ = 0;
  int64_t replays_ = 0;
};

}  // namespace sprat

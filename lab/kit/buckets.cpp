#include "lab/kit/buckets.h"

#include <algorithm>
#include <numeric>

#include "sprat/base/error.h"

namespace sprat::lab {
namespace {

BatchPlan plan_of(std::span<const int32_t> lengths, int64_t batch, bool sorts) {
  if (batch < 1) fail(Fault::argument, "a batch should hold at least 1 sequence, not {}", batch);
  std::vector<int32_t> order(lengths.size());
  std::iota(order.begin(), order.end(), 0);
  if (sorts) std::ranges::stable_sort(order, std::greater(), [&](int32_t i) { return lengths[i]; });
  BatchPlan plan;
  for (const int32_t sequence : order) {
    if (plan.empty() || std::ssize(plan.back()) == batch) plan.emplace_back();
    plan.back().push_back(sequence);
  }
  return plan;
}

}  // namespace

BatchPlan batches_in_order(std::span<const int32_t> lengths, int64_t batch) {
  return plan_of(lengths, batch, false);
}

BatchPlan batches_by_length(std::span<const int32_t> lengths, int64_t batch) {
  return plan_of(lengths, batch, true);
}

double padding_efficiency(const BatchPlan& plan, std::span<const int32_t> lengths) {
  double tokens = 0;
  double positions = 0;
  for (const std::vector<int32_t>& batch : plan) {
    int32_t longest = 0;
    for (const int32_t sequence : batch) {
      tokens += lengths[sequence];
      longest = std::max(longest, lengths[sequence]);
    }
    positions += static_cast<double>(longest) * batch.size();
  }
  return tokens / positions;
}

}  // namespace sprat::lab

#include "sprat/generate/step_inputs.h"

#include <algorithm>
#include <bit>
#include <set>

#include "sprat/base/sizes.h"

namespace sprat {

StepInputs::StepInputs(const Scheduler& scheduler, const Scheduler::Plan& plan, int64_t context)
    : context_(context) {
  std::vector<int32_t> tokens;
  std::vector<int32_t> positions;
  std::vector<int32_t> sequences;
  std::vector<int32_t> wanted;
  std::vector<int32_t> adapters;
  std::set<int32_t> used;
  for (const Scheduler::Slice& slice : plan.slices) {
    const std::vector<Token>& all = scheduler.tokens(slice.id);
    adapters.insert(adapters.end(), slice.count, scheduler.adapter(slice.id));
    used.insert(scheduler.adapter(slice.id));
    for (int64_t i = 0; i < slice.count; ++i) {
      if (i >= slice.count - slice.wanted) wanted.push_back(static_cast<int32_t>(tokens.size()));
      tokens.push_back(all[slice.first + i]);
      positions.push_back(static_cast<int32_t>(slice.first + i));
      sequences.push_back(static_cast<int32_t>(&slice - plan.slices.data()));
    }
  }
  for (const auto* values : {&tokens, &positions, &sequences, &wanted}) add_vector(*values);
  used_adapters_.assign(used.begin(), used.end());
  if (used.size() > 1) add_vector(adapters);
  for (const GroupPlan& group : plan.groups) {
    if (group.tables.empty()) {
      add_vector(group.reads);
    } else {
      add_page_tables(group.tables);
    }
    add_vector(group.writes);
  }
}

std::span<int32_t> StepInputs::add_part(const Shape& shape) {
  constexpr int64_t aligned_words = 16 / sizeof(int32_t);
  const int64_t first = round_up(std::ssize(words_), aligned_words);
  parts_.push_back({first, shape});
  words_.resize(first + shape.count(), -1);
  return std::span(words_).subspan(first);
}

void StepInputs::add_vector(std::span<const int32_t> values) {
  std::ranges::copy(values, add_part({std::ssize(values)}).begin());
}

// A table as wide as a long context would be most of the copy, and one that grew with each page
// would need a new recording as often. So the width doubles, from one that costs next to nothing.
void StepInputs::add_page_tables(std::span<const std::span<const int32_t>> tables) {
  size_t longest = 256;
  for (const std::span<const int32_t> pages : tables) longest = std::max(longest, pages.size());
  const int64_t width =
      std::min(static_cast<int64_t>(std::bit_ceil(longest)), ceil_div(context_, page_positions));
  const std::span<int32_t> rows = add_part({std::ssize(tables), width});
  for (int64_t row = 0; const std::span<const int32_t> pages : tables) {
    std::ranges::copy(pages, rows.begin() + row++ * width);
  }
}

std::vector<int64_t> StepInputs::layout() const {
  std::vector<int64_t> sizes = {std::ssize(used_adapters_)};
  sizes.insert(sizes.end(), used_adapters_.begin(), used_adapters_.end());
  for (const Part& part : parts_) {
    sizes.insert(sizes.end(), part.shape.sizes().begin(), part.shape.sizes().end());
  }
  return sizes;
}

Batch StepInputs::batch(const Tensor& block) const {
  auto part = parts_.begin();
  const auto next = [&] {
    const auto& [first, shape] = *part++;
    return block.rows(first, shape.count()).reshaped(shape);
  };
  Batch batch = {.tokens = next(),
                 .positions = next(),
                 .sequences = next(),
                 .wanted = next(),
                 .used_adapters = used_adapters_,
                 .adapters = used_adapters_.size() > 1 ? next() : Tensor(),
                 .context = context_};
  while (part != parts_.end()) batch.groups.push_back({.reads = next(), .writes = next()});
  return batch;
}

}  // namespace sprat

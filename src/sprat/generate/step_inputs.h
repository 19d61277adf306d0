#pragma once

#include <span>
#include <vector>

#include "sprat/generate/scheduler.h"
#include "sprat/nn/batch.h"

namespace sprat {

/// Every integer that a step needs, in one block, so that one copy takes them all to a GPU.
class StepInputs {
 public:
  StepInputs(const Scheduler& scheduler, const Scheduler::Plan& plan, int64_t context);

  std::span<const int32_t> words() const { return words_; }
  /// Equal for steps whose tensors have the same shapes, lie at the same places in the block, and
  /// use the same adapters.
  std::vector<int64_t> layout() const;
  int64_t tokens() const { return parts_.front().shape[0]; }

  /// A batch with no cache yet, whose tensors are views of `block`, a copy of words().
  Batch batch(const Tensor& block) const;

 private:
  struct Part {
    int64_t first;
    Shape shape;
  };

  std::span<int32_t> add_part(const Shape& shape);
  void add_vector(std::span<const int32_t> values);
  void add_page_tables(std::span<const std::span<const int32_t>> tables);

  int64_t context_;
  std::vector<int32_t> used_adapters_;
  std::vector<int32_t> words_;
  std::vector<Part> parts_;
};

}  // namespace sprat

#include "sprat/backends/gpu/kernels/losses.h"

#include "sprat/backends/gpu/kernels/items.h"

namespace sprat::gpu {
namespace {

SPRAT_DEVICE bool has_target(const ClassLogits& given, int64_t token) {
  const int target = given.targets[token];
  return target >= 0 && in_range(target, given.classes, Finding::target, given.finding);
}

// A block takes a token.
struct CrossEntropyKernel : KernelDefaults {
  using Shared = BlockSums<threads>;

  SPRAT_DEVICE static void run(const CrossEntropyCall& call, Shared& shared) {
    const int64_t token = block_index();
    const int64_t classes = call.given.classes;
    if (!has_target(call.given, token)) {
      if (thread_index() == 0) call.losses[token] = call.log_sum_exp[token] = 0;
      return;
    }
    const float* row = call.given.logits + token * classes;
    float largest = -INFINITY;
    for (int64_t i = thread_index(); i < classes; i += threads) largest = fmaxf(largest, row[i]);
    largest = block_max(largest, shared);
    float total = 0;
    for (int64_t i = thread_index(); i < classes; i += threads) total += expf(row[i] - largest);
    total = block_sum(total, shared);
    if (thread_index() != 0) return;
    call.losses[token] = largest - row[call.given.targets[token]] + logf(total);
    call.log_sum_exp[token] = largest + logf(total);
  }
};

struct CrossEntropyGradientItem {
  SPRAT_DEVICE static void run(const CrossEntropyGradientCall& call, int64_t at) {
    const int64_t token = at / call.given.classes;
    float slope = 0;
    if (has_target(call.given, token)) {
      const bool is_target = at % call.given.classes == call.given.targets[token];
      slope = expf(call.given.logits[at] - call.log_sum_exp[token]) - (is_target ? 1.0F : 0.0F);
    }
    call.result[at] = slope * call.gradient[token];
  }
};

struct BinaryCrossEntropyItem {
  SPRAT_DEVICE static void run(const BinaryCrossEntropyCall& call, int64_t at) {
    // The large terms cancel before the small one is added.
    const float logit = call.logits[at];
    call.result[at] = fmaxf(logit, 0) - logit * call.targets[at] + log1pf(expf(-fabsf(logit)));
  }
};

}  // namespace

void find_cross_entropy(const Queue& queue, const CrossEntropyCall& call) {
  launch<CrossEntropyKernel>(queue, call.tokens, call);
}

void differentiate_cross_entropy(const Queue& queue, const CrossEntropyGradientCall& call) {
  launch_items<CrossEntropyGradientItem>(queue, call);
}

void find_binary_cross_entropy(const Queue& queue, const BinaryCrossEntropyCall& call) {
  launch_items<BinaryCrossEntropyItem>(queue, call);
}

}  // namespace sprat::gpu

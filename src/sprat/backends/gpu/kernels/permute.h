#pragma once

#include "sprat/backends/gpu/kernels/element.h"
#include "sprat/backends/gpu/queue.h"

namespace sprat::gpu {

/// Up to so many choices take one launch and no scratch.
inline constexpr int few_choices = 512;
/// More are counted in parts of so many.
inline constexpr int permute_part = 256;

/// As ops::Permute.
struct PermuteCall {
  Element type;
  const void* x;
  const int32_t* experts;
  void* rows;
  int32_t* starts;
  int32_t* places;
  /// Scratch [expert_count, parts] and [choices], or null for few choices.
  int32_t* tallies;
  int32_t* ranks;
  int64_t width;
  int64_t expert_count;
  /// Of all tokens, and of one.
  int choices;
  int each;
  int parts;
  Finding* finding;
};

void permute(const Queue& queue, const PermuteCall& call);

}  // namespace sprat::gpu

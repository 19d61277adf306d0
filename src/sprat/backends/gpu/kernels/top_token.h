#pragma once

#include "sprat/backends/gpu/queue.h"

namespace sprat::gpu {

/// A row is searched in parts of so many logits.
inline constexpr int top_token_part = 2048;
inline constexpr int32_t no_top_token = -1;

/// As ops::TopToken.
struct TopTokenCall {
  const float* logits;
  int32_t* tokens;
  /// Scratch: eight bytes for each part of each row.
  void* winners;
  int64_t rows;
  int64_t width;
  int64_t parts;
};

void find_top_tokens(const Queue& queue, const TopTokenCall& call);

}  // namespace sprat::gpu

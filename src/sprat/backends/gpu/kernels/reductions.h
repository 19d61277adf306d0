#pragma once

#include "sprat/backends/gpu/queue.h"

namespace sprat::gpu {

enum class Reduction { sum, sum_of_squares, largest };

/// One stage of a reduction, from [outer, count, inner] to [outer, parts(), inner]. A NaN is the
/// largest, and of equals the first is.
struct ReductionCall {
  Reduction reduction;
  const float* x;
  /// Where each element of x lay at first. Null in the first stage.
  const int32_t* places;
  /// Either may be null.
  float* result;
  int32_t* result_places;
  int64_t outer;
  int64_t count;
  int64_t inner;

  /// A thread takes a part if its neighbours then read neighbouring elements, and else a warp does.
  constexpr int team() const { return inner >= 16 || count <= 16 ? 1 : 32; }
  constexpr int64_t part_size() const { return int64_t{64} * team(); }
  constexpr int64_t parts() const { return count == 0 ? 1 : (count - 1) / part_size() + 1; }
};

void reduce_parts(const Queue& queue, const ReductionCall& call);

}  // namespace sprat::gpu

#pragma once

#include "sprat/backends/gpu/queue.h"

namespace sprat::gpu {

/// Adds each line of x, in order, to the line of the result that its index names. Lines are the
/// rows of ops::ScatterRows, or the columns of ops::ScatterColumns.
struct ScatterCall {
  const float* x;
  /// [groups, sources].
  const int32_t* indices;
  /// Where along the lines each group's indices begin to apply. Not read if there is one group.
  const int32_t* starts;
  float* result;
  int64_t sources;
  int64_t targets;
  int64_t length;
  int64_t line_stride;
  int64_t element_stride;
  int groups;
  /// A row's index may be negative, and a column's may not.
  bool by_rows;
  Finding* finding;
};

void scatter_lines(const Queue& queue, const ScatterCall& call);

}  // namespace sprat::gpu

#pragma once

#include "sprat/backends/gpu/queue.h"

namespace sprat::gpu {

/// Some neighbouring columns of a matrix whose rows are `stride` apart.
struct ColumnRange {
  const float* first;
  int64_t width;
  int64_t stride;
};

/// Lays two ranges side by side. Either may have no width.
struct ColumnsCall {
  ColumnRange left;
  ColumnRange right;
  float* result;
  int64_t rows;
};

void join_columns(const Queue& queue, const ColumnsCall& call);

}  // namespace sprat::gpu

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

/// As ops::GatherColumns. `starts` is not read if there is one group.
struct GatherCall {
  const float* x;
  const int32_t* order;
  const int32_t* starts;
  float* result;
  int64_t rows;
  int64_t width;
  int groups;
  Finding* finding;
};

void gather_columns(const Queue& queue, const GatherCall& call);

}  // namespace sprat::gpu

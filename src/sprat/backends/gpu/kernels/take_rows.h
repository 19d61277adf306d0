#pragma once

#include "sprat/backends/gpu/kernels/weight_format.h"

namespace sprat::gpu {

/// As ops::TakeRows.
struct TakeCall {
  const uint8_t* table;
  int64_t table_rows;
  /// In columns of a weight, or in bytes of a tensor.
  int64_t width;
  /// If null, the rows are those from `first_row` on.
  const int32_t* indices;
  int64_t first_row;
  int64_t count;
  void* result;
  Finding* finding;
  WeightFormat format;
};

void take_tensor_rows(const Queue& queue, const TakeCall& call);
void take_weight_rows(const Queue& queue, const TakeCall& call);

}  // namespace sprat::gpu

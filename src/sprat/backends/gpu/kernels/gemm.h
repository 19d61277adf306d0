#pragma once

#include "sprat/backends/gpu/kernels/element.h"
#include "sprat/backends/gpu/queue.h"

namespace sprat::gpu {

inline constexpr int batch_rank = 3;

/// The leading sizes of a batch of matrices, innermost first.
struct BatchShape {
  int sizes[batch_rank] = {1, 1, 1};

  constexpr int64_t count() const { return int64_t{sizes[0]} * sizes[1] * sizes[2]; }
};

/// With strides in elements.
struct Matrices {
  /// Null if they are absent.
  const void* data;
  Element type;
  int64_t batch_strides[batch_rank];
  int64_t row_stride;
  int64_t column_stride;
};

/// As ops::Gemm, but `b` is given transposed: [columns, depth]. The result is contiguous.
struct GemmCall {
  Matrices a;
  Matrices b;
  Matrices c;
  Matrices bias;
  void* result;
  Element type;
  BatchShape batch;
  int rows;
  int columns;
  int depth;
  float alpha;
  float beta;
};

/// Copies 16-bit matrices to contiguous ones, whose rows are padded with zeros to whole chunks.
struct PadRowsCall {
  Matrices from;
  void* to;
  BatchShape batch;
  int rows;
  int columns;
};

/// The least shared memory that gemm_in_tiles() needs.
inline constexpr int gemm_tiles_bytes = 64 << 10;

void gemm_in_floats(const Queue& queue, const GemmCall& call);
/// For `a` and `b` of one 16-bit type. The rows of each, or else its columns, must be contiguous,
/// aligned, and as pad_rows() leaves them.
void gemm_in_tiles(const Queue& queue, const GemmCall& call);
void pad_rows(const Queue& queue, const PadRowsCall& call);

}  // namespace sprat::gpu

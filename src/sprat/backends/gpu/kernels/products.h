// Products of rows of activations with packed weights (tensor/panel_layout.h).
#pragma once

#include "sprat/backends/gpu/kernels/weight_format.h"
#include "sprat/ops/activation.h"

namespace sprat::gpu {

/// One result [x_rows, rows]. Every array but `panels[0]` and `result` may be null.
struct Product {
  /// A stack of matrices and, if that gates another, the other.
  const uint8_t* panels[2];
  const float* biases[2];
  float* result;
  /// Of one matrix.
  int rows;
  /// Where its blocks end, among those for one slice of x. The launcher fills this in.
  int end_unit;
};

inline constexpr int most_products = 4;

struct ProductCall {
  /// They share one format, and are all gated or all not.
  Product products[most_products];
  int product_count;
  WeightFormat format;
  Activation activation;
  bool has_outliers;

  const float* x;
  int x_rows;
  int columns;
  /// Matrix m meets the rows of x from starts[m] to starts[m + 1]. If `starts` is null, row r meets
  /// matrix r % matrices.
  int matrices;
  const int32_t* starts;
  Finding* finding;

  constexpr bool gated() const { return products[0].panels[1] != nullptr; }
};

/// For a few rows, at the speed of memory.
void multiply_by_dots(const Queue& queue, ProductCall call);

/// For many rows, on the matrix units if there are any. The weights must not be f32.
int tile_product_bytes();  ///< of shared memory
int64_t tile_scratch_bytes(const Card& card, ProductCall call);
void multiply_by_tiles(const Queue& queue, ProductCall call, void* scratch);

}  // namespace sprat::gpu

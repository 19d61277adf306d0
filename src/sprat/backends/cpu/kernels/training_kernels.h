// The kernels that only training calls. The rules of kernels.h hold here too.
#pragma once

#include "sprat/backends/cpu/kernels/kernels.h"

namespace sprat::cpu {

/// Whole groups of the columns of one quantised panel.
struct PanelColumns {
  const std::byte* panel;
  Scheme scheme;
  const int8_t* levels;  ///< these two are the Format's
  float unit;
  int64_t first;
  int64_t count;
  int64_t ahead;  ///< how many bytes further on the next call will read
};

/// A run of GateBackward's elements.
struct GateGradients {
  const float* gates;
  const float* values;  ///< may be null, and then so is `of_values`
  const float* upstream;
  int64_t count;
  float* of_gates;
  float* of_values;
};

/// A row of NormBackward.
struct NormGradients {
  const float* x;
  const float* weight;  ///< may be null
  const float* upstream;
  const float* passed;  ///< may be null
  int64_t width;
  bool centred;
  float epsilon;
  float* of_x;
  float* of_weight;  ///< may be null
};

struct ExponentialSum {
  float largest;
  float total;  ///< the sum of exp(x - largest)
};

struct DropoutRun {
  uint32_t first_key;
  uint32_t second_key;
  uint32_t first_position;
  uint32_t threshold;
  float scale;
};

/// matrix ← decay * matrix + left rightᵀ, and the products of the result with two probes.
struct MatrixUpdate {
  float* matrix;
  int64_t rows;
  int64_t columns;
  float decay;
  const float* left;
  const float* right;
  const float* left_probe;  ///< either may be null
  const float* right_probe;
  float* by_column;  ///< left_probeᵀ · matrix
  float* by_row;     ///< matrix · right_probe
};

/// The scalars of AdamWUpdate.
struct AdamWStep {
  float mean_share;
  float square_share;
  float kept;
  float step;
  float root_scale;
  float epsilon;
};

struct TrainingKernels {
  /// Writes the exact values, as a row of 16 for each column.
  void (*widen)(const PanelColumns&, float* out, int64_t out_stride);

  void (*gate_backward)(Activation, const GateGradients&);
  void (*soft_cap_backward)(const float* capped, const float* upstream, float cap, int64_t count,
                            float* out);
  void (*norm_backward)(const NormGradients&);
  void (*update_matrix)(const MatrixUpdate&);
  void (*drop_out)(const DropoutRun&, const float* x, int64_t count, float* out);

  ExponentialSum (*sum_exponentials)(const float* x, int64_t count);
  /// out = weight * exp(x - shift).
  void (*weigh_exponentials)(const float* x, float shift, float weight, int64_t count, float* out);

  float (*sum_squares)(const float* x, int64_t count);
  void (*adamw)(AdamWStep, const float* gradient, int64_t count, float* mean, float* square,
                float* parameter);
};

}  // namespace sprat::cpu

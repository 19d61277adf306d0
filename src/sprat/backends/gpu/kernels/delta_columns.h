#pragma once

#include "sprat/backends/gpu/kernels/activations.h"
#include "sprat/backends/gpu/kernels/recurrent.h"
#include "sprat/ops/state_layout.h"

namespace sprat::gpu {

/// One value head's part of each token's inputs and results, and of a state, from a column on.
class DeltaColumns {
 public:
  SPRAT_DEVICE DeltaColumns(const GatedDeltaCall& call, int head, int first_column)
      : call_(call),
        head_(head),
        first_column_(first_column),
        rate_(call.rates[head_]),
        a_bias_(call.a_bias[head_]) {}

  SPRAT_DEVICE int columns() const { return call_.value_size - first_column_; }
  SPRAT_DEVICE int64_t state_offset() const {
    return (int64_t{head_} * call_.strips * delta_strip + first_column_) * call_.key_size;
  }

  SPRAT_DEVICE const float* query(int token) const {
    const int key_head =
        call_.tiled ? head_ % call_.key_heads : head_ / (call_.value_heads / call_.key_heads);
    return row(token) + int64_t{key_head} * call_.key_size;
  }
  SPRAT_DEVICE const float* key(int token) const { return query(token) + key_width(); }
  SPRAT_DEVICE const float* values(int token) const {
    return row(token) + 2 * key_width() + in_values();
  }
  SPRAT_DEVICE int64_t result_offset(int token) const {
    return token * value_width() + in_values();
  }
  SPRAT_DEVICE float* results(int token) const { return call_.result + result_offset(token); }

  SPRAT_DEVICE float of_head(const float* matrix, int token) const {
    return matrix[int64_t{token} * call_.value_heads + head_];
  }
  SPRAT_DEVICE float decay(float a) const { return expf(rate_ * softplus(a + a_bias_)); }
  /// The derivative of its logarithm.
  SPRAT_DEVICE float decay_slope(float a) const { return rate_ * sigmoid(a + a_bias_); }
  /// From the sum of the squares.
  SPRAT_DEVICE float key_scale(float squares) const {
    return reciprocal_root(squares + call_.epsilon);
  }
  SPRAT_DEVICE float query_scale(float squares) const {
    return reciprocal_root((squares + call_.epsilon) * static_cast<float>(call_.key_size));
  }

 protected:
  SPRAT_DEVICE int64_t key_width() const { return int64_t{call_.key_heads} * call_.key_size; }
  SPRAT_DEVICE int64_t value_width() const { return int64_t{call_.value_heads} * call_.value_size; }
  SPRAT_DEVICE int64_t in_values() const {
    return int64_t{head_} * call_.value_size + first_column_;
  }
  SPRAT_DEVICE const float* row(int token) const {
    return call_.x + token * (2 * key_width() + value_width());
  }

  const GatedDeltaCall& call_;
  int head_;
  int first_column_;
  float rate_;
  float a_bias_;
};

}  // namespace sprat::gpu

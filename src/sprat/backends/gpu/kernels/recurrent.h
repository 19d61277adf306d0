// As ops/recurrent.h.
#pragma once

#include "sprat/backends/gpu/queue.h"
#include "sprat/ops/activation.h"

namespace sprat::gpu {

struct StateSlots {
  float* states;
  const int32_t* reads;
  const int32_t* writes;
  int64_t slots;
  int64_t state_size;
  int tokens;
  Finding* finding;
};

struct CausalConvCall {
  static constexpr int max_taps = 16;

  StateSlots state;
  const float* x;
  const float* weight;
  /// May be null.
  const float* bias;
  float* result;
  int64_t channels;
  int taps;
  Activation activation;
};

struct GatedDeltaCall {
  /// The states of longer keys do not fit in registers.
  static constexpr int longest_kept_key = 256;
  static constexpr int most_runs_at_once = 64;

  StateSlots state;
  const float* x;
  const float* a;
  const float* b;
  const float* rates;
  const float* a_bias;
  float* result;
  /// [runs_at_once, state_size], for longer keys only.
  float* scratch;
  int runs_at_once;
  int key_heads;
  int key_size;
  int value_heads;
  int value_size;
  int strips;
  bool tiled;
  float epsilon;
};

/// As ops::GatedDeltaBackward. The forward call has no result, and always has scratch.
struct DeltaGradientCall {
  GatedDeltaCall forward;
  const float* gradient;
  float* of_x;
  float* of_a;
  float* of_b;
  /// Scratch of the result's shape.
  float* misses;
  /// Scratch of [tokens, value_heads, 2, key_size], for the gradients of the scaled query and key.
  float* of_scaled;
};

void convolve_causally(const Queue& queue, const CausalConvCall& call);
void apply_delta_rule(const Queue& queue, const GatedDeltaCall& call);
void differentiate_delta_rule(const Queue& queue, const DeltaGradientCall& call);

}  // namespace sprat::gpu

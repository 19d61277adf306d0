// As ops/elementwise.h, with activate, dropout and their gradients. Each call has `count` results.
#pragma once

#include "sprat/backends/gpu/kernels/element.h"
#include "sprat/backends/gpu/queue.h"
#include "sprat/ops/activation.h"

namespace sprat::gpu {

struct ScaledSumCall {
  Element type;
  const void* a;
  /// May be null.
  const void* b;
  void* result;
  int64_t count;
  float scale;
};

struct GateCall {
  const float* gates;
  const float* values;
  float* result;
  int64_t count;
  /// So many neighbouring values have one gate.
  int64_t share;
  Activation activation;
};

/// For SoftCap and Clamp.
struct CapCall {
  const float* x;
  float* result;
  int64_t count;
  float cap;
};

struct ActivateCall {
  const float* x;
  float* result;
  int64_t count;
  Activation activation;
};

struct DropoutCall {
  const float* x;
  const uint32_t* seed;
  float* result;
  int64_t count;
  int seed_words;
  uint32_t first_position;
  uint32_t threshold;
  float kept_share;
};

struct GateGradientCall {
  const float* gates;
  /// Null, as `of_values` then is, for the gradient of an activation alone.
  const float* values;
  const float* gradient;
  float* of_gates;
  float* of_values;
  int64_t count;
  Activation activation;
};

/// As ops::SoftCapBackward if `is_soft`, and else as ops::ClampBackward.
struct CapGradientCall {
  const float* x;
  const float* gradient;
  float* result;
  int64_t count;
  float cap;
  bool is_soft;
};

void add_and_scale(const Queue& queue, const ScaledSumCall& call);
void apply_gates(const Queue& queue, const GateCall& call);
void cap_softly(const Queue& queue, const CapCall& call);
void clamp_values(const Queue& queue, const CapCall& call);
void activate_values(const Queue& queue, const ActivateCall& call);
void drop_out(const Queue& queue, const DropoutCall& call);
void differentiate_gates(const Queue& queue, const GateGradientCall& call);
void differentiate_cap(const Queue& queue, const CapGradientCall& call);

}  // namespace sprat::gpu

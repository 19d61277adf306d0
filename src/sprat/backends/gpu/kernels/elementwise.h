// As ops/elementwise.h. Each call has `count` results.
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

void add_and_scale(const Queue& queue, const ScaledSumCall& call);
void apply_gates(const Queue& queue, const GateCall& call);
void cap_softly(const Queue& queue, const CapCall& call);
void clamp_values(const Queue& queue, const CapCall& call);

}  // namespace sprat::gpu

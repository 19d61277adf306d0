#pragma once

#include "sprat/backends/gpu/queue.h"

namespace sprat::gpu {

/// So many experts and groups together fit in shared memory.
inline constexpr int route_shared_floats = 1024;

/// As ops::Route. What is absent is null.
struct RouteCall {
  const float* logits;
  const float* bias;
  const float* expert_scales;
  int32_t* choices;
  float* weights;
  /// [tokens, experts + groups], if a row of that does not fit in shared memory.
  float* scratch;
  int64_t tokens;
  int experts;
  int chosen;
  int groups;
  int kept_groups;
  int group_leaders;
  bool is_softmax;
  bool normalised;
  float epsilon;
  float scale;
};

void route(const Queue& queue, const RouteCall& call);

/// As ops::RouteBackward. It needs none of the forward call's bias, outputs and scratch.
struct RouteGradientCall {
  RouteCall forward;
  const int32_t* choices;
  const float* gradient;
  float* result;
  Finding* finding;
};

void differentiate_route(const Queue& queue, const RouteGradientCall& call);

}  // namespace sprat::gpu

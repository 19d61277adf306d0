// As ops/updates.h, whose scalars lie in the order of these structures.
#pragma once

#include "sprat/backends/gpu/queue.h"

namespace sprat::gpu {

struct SgdScalars {
  float rate;
  float weight_decay;
  float momentum;
};

struct SgdCall {
  float* parameter;
  const float* gradient;
  /// May be null.
  float* velocity;
  const SgdScalars* scalars;
  int64_t count;
};

struct AdamWScalars {
  float mean_share;
  float square_share;
  float kept;
  float step;
  float root_scale;
  float epsilon;
};

struct AdamWCall {
  float* parameter;
  const float* gradient;
  float* mean;
  float* square;
  const AdamWScalars* scalars;
  int64_t count;
};

void update_by_sgd(const Queue& queue, const SgdCall& call);
void update_by_adamw(const Queue& queue, const AdamWCall& call);

}  // namespace sprat::gpu

// What the algorithms of ops/flash_attention.h share.
#pragma once

#include "sprat/backends/gpu/kernels/attention_gradients.h"
#include "sprat/ops/flash_attention.h"
#include "sprat/ops/registry.h"

namespace sprat::gpu {

HeadsView heads_view(const Tensor& tensor);

/// Launches survey_attention(), and owns its scratch: keep it until the last kernel is launched.
class SurveyedAttention {
 public:
  SurveyedAttention(const ops::DenseAttention& op, Inputs in, const Queue& queue);

  const DenseAttentionCall& call() const { return call_; }
  AttentionForwardCall forward(Outputs out) const {
    return {call_, out[0].data<void>(), out[1].data<float>()};
  }

 private:
  MaskView mask_view(const Tensor& mask);

  Tensor tile_kinds_;
  DenseAttentionCall call_;
};

void differentiate_attention(const ops::FlashAttentionBackward& op, Inputs in, Outputs out,
                             const Queue& queue,
                             void (*gradients)(const Queue&, const AttentionBackwardCall&));

}  // namespace sprat::gpu

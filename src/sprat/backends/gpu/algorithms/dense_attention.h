// What the algorithms of ops/flash_attention.h share.
#pragma once

#include "sprat/backends/gpu/kernels/dense_attention.h"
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

/// A call's inputs, with copies of those `factors` whose rows are not whole, aligned chunks.
class ChunkedFactors {
 public:
  ChunkedFactors(Inputs in, std::span<const int> factors);
  ChunkedFactors(const ChunkedFactors&) = delete;

  Inputs operands() const { return operands_; }

 private:
  std::vector<Tensor> copies_;
  std::vector<Operand> operands_;
};

/// Why the matrix units cannot take these inputs as factors, in a kernel for heads up to `widest`.
Objection objection_to_heads(const Operator& op, Inputs in, std::span<const int> factors,
                             int widest, int (*shared_bytes)(int size));

}  // namespace sprat::gpu

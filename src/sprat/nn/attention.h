#pragma once

#include "sprat/nn/batch.h"
#include "sprat/nn/projection.h"

namespace sprat::nn {

struct AttentionSpec {
  int64_t heads = 0;
  int64_t kv_heads = 0;
  int64_t head_size = 0;
  float scale = 1;
  bool rotary = true;
  bool biased = false;

  CacheSpec cache(DType type) const { return {{type, kv_heads, head_size}}; }
};

/// Causal self-attention with grouped heads.
class Attention {
 public:
  Attention(const AttentionSpec& spec, WeightSource& source, const std::string& name,
            int64_t width);

  /// Uses the batch's cache for layer `layer`. `rotations` is the step's ops::Rotations.
  Tensor operator()(const Tensor& x, const Tensor& rotations, const Batch& batch,
                    size_t layer) const;

  int64_t bytes() const { return query_.bytes() + key_.bytes() + value_.bytes() + output_.bytes(); }

 private:
  AttentionSpec spec_;
  Projection query_;
  Projection key_;
  Projection value_;
  Projection output_;
};

}  // namespace sprat::nn

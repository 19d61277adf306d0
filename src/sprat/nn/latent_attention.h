#pragma once

#include "sprat/nn/attention.h"

namespace sprat::nn {

class LatentAttention;

struct LatentAttentionSpec {
  using Module = LatentAttention;

  int64_t heads = 0;
  /// The size of the bottleneck of the queries, or 0 if there is none.
  int64_t query_rank = 0;
  int64_t latent_size = 0;
  /// The two parts of a head's query and key, and its value.
  int64_t plain_size = 0;
  int64_t rotary_size = 0;
  int64_t value_size = 0;
  float scale = 1;
  NormSpec norm;
  bool biased = false;
  /// The checkpoint's RoPE turns neighbouring elements.
  bool paired = true;

  CacheSpec cache(CacheType type) const {
    return {KvLayout{type, 1, rotary_size + latent_size, latent_size}};
  }
  bool operator==(const LatentAttentionSpec&) const = default;
};

/// Multi-head latent attention (arXiv:2405.04434). A position keeps one latent vector and one
/// rotated key for all heads. The matrices that would expand the latent into each head's key and
/// value are applied to the query and to the result instead, so the cache is never expanded.
class LatentAttention final : public Mixer {
 public:
  LatentAttention(const LatentAttentionSpec& spec, WeightSource& source, const std::string& layer,
                  int64_t width);

  Tensor operator()(const Tensor& x, const Step& step) const override;
  int64_t bytes() const override;

 private:
  LatentAttentionSpec spec_;
  Projection query_bottleneck_;
  Norm query_norm_;
  Projection plain_query_;
  Projection rotary_query_;
  Projection latent_;
  Projection rotary_key_;
  Norm latent_norm_;
  Weight query_to_latent_;
  Weight latent_to_value_;
  /// Those two are the halves of one module, and the first is transposed.
  LowRank key_low_rank_;
  LowRank value_low_rank_;
  Projection output_;
};

}  // namespace sprat::nn

#pragma once

#include "sprat/nn/norm.h"
#include "sprat/nn/projection.h"
#include "sprat/nn/sublayer.h"
#include "sprat/ops/scoring.h"

namespace sprat::nn {

class Attention;

/// Attention with linear biases (arXiv:2108.12409): each head's scores fall with distance.
struct AlibiSpec {
  /// The gentlest slope is 2 to the minus this.
  float max_bias = 8;
  /// Multiplies every slope.
  float scale = 1;

  std::vector<float> slopes(int64_t heads) const;
  bool operator==(const AlibiSpec&) const = default;
};

struct AttentionSpec {
  using Module = Attention;

  /// Where a sigmoid gate on the attended values comes from.
  enum class Gate { none, own_matrix, beside_queries };

  int64_t heads = 0;
  int64_t kv_heads = 0;
  int64_t head_size = 0;
  ops::Scoring scoring;
  /// Which of the model's RoPEs turns the queries and keys.
  std::optional<size_t> rope = 0;
  std::optional<AlibiSpec> alibi;
  bool biased = false;
  bool output_biased = false;
  /// Its input needs more than the 8 bits that quantised weights usually meet.
  bool input_outliers = false;
  /// If not 0, the projected queries, keys and values are kept within plus and minus this.
  float clamp = 0;
  /// For each head of the queries and the keys, before RoPE.
  std::optional<NormSpec> head_norm;
  /// That norm, without its weight, applies to the values too.
  bool normalises_values = false;
  /// The values are projected by the keys' matrix.
  bool keys_as_values = false;
  Gate gate = Gate::none;
  bool has_sinks = false;
  /// An earlier layer whose keys and values this one reads, having none of its own.
  std::optional<size_t> borrows_from;

  CacheSpec cache(CacheType type) const {
    if (borrows_from) return {};
    return {KvLayout{type, kv_heads, head_size}, scoring.window};
  }
  bool operator==(const AttentionSpec&) const = default;
};

/// Causal self-attention with grouped heads.
class Attention final : public Mixer {
 public:
  Attention(const AttentionSpec& spec, WeightSource& source, const std::string& layer,
            int64_t width);

  Tensor operator()(const Tensor& x, const Step& step) const override;

  int64_t bytes() const override {
    return query_.bytes() + key_.bytes() + value_.bytes() + gate_.bytes() + output_.bytes();
  }

 private:
  void load_inputs(WeightSource& source, const std::string& name, int64_t width);

  AttentionSpec spec_;
  Projection query_;
  Projection key_;
  Projection value_;
  Projection gate_;
  Projection output_;
  Norm query_norm_;
  Norm key_norm_;
  Norm value_norm_;
  Tensor sinks_;
  Tensor slopes_;
};

}  // namespace sprat::nn

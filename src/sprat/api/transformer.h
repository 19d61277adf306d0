// Public, through sprat/sprat.h. Attention and the blocks of a transformer, as PyTorch's are with
// batch_first. Inputs are [batch, length, width], or [length, width].
#pragma once

#include "sprat/api/layers.h"

namespace sprat::nn {

/// Which keys a query may not see. Where a mask of integers, such as `tokens == padding`, is not 0,
/// it hides a key. A mask of floats is added to the scores, and may not need a gradient. A query
/// that sees no key gets zeros.
struct AttentionMasks {
  /// Query i sees keys 0 to i.
  bool is_causal = false;
  /// Broadcasts to [batch, heads, queries, keys].
  Tensor attn_mask = {};
  /// [batch, keys], or [keys].
  Tensor key_padding_mask = {};
};

/// Memory is linear in the length, but for training with dropout, which needs the weights whole.
struct MultiheadAttention : Layer {
  MultiheadAttention(int64_t width, int64_t heads, double dropout_of_weights = 0,
                     bool has_bias = true);

  Members members() override;
  Tensor forward(const Tensor& x) const override { return (*this)(x, x, x); }

  using Layer::operator();
  Tensor operator()(const Tensor& query, const Tensor& key, const Tensor& value,
                    const AttentionMasks& masks = {}) const;
  /// How much each query attends to each key, before dropout: [batch, heads, queries, keys].
  Tensor weights(const Tensor& query, const Tensor& key, const AttentionMasks& masks = {}) const;

  int64_t num_heads;
  double dropout;
  Tensor in_proj_weight;  ///< [3 * width, width], for queries, keys and values
  Tensor in_proj_bias;
  Linear out_proj;
};

struct TransformerOptions {
  int64_t dim_feedforward = 2048;
  double dropout = 0.1;
  ActivationFunction activation = relu;
  double layer_norm_eps = 1e-5;
  /// Whether a norm comes before each part, or after its residual is added.
  bool norm_first = false;
  bool bias = true;
};

/// Self-attention, and then a feed-forward part. With a causal mask, it is the block of a GPT.
struct TransformerEncoderLayer : Layer {
  TransformerEncoderLayer(int64_t width, int64_t heads, const TransformerOptions& settings = {});

  Members members() override;
  Tensor forward(const Tensor& x) const override { return (*this)(x, {}); }

  using Layer::operator();
  Tensor operator()(const Tensor& x, const AttentionMasks& masks) const;

  TransformerOptions options;
  MultiheadAttention self_attn;
  Linear linear1;
  Linear linear2;
  LayerNorm norm1;
  LayerNorm norm2;
};

/// The same, with attention to an encoder's output between the two parts.
struct TransformerDecoderLayer : Module {
  TransformerDecoderLayer(int64_t width, int64_t heads, const TransformerOptions& settings = {});

  Members members() override;
  Tensor operator()(const Tensor& x, const Tensor& memory, const AttentionMasks& masks = {},
                    const AttentionMasks& memory_masks = {}) const;

  TransformerOptions options;
  MultiheadAttention self_attn;
  MultiheadAttention multihead_attn;
  Linear linear1;
  Linear linear2;
  LayerNorm norm1;
  LayerNorm norm2;
  LayerNorm norm3;
};

}  // namespace sprat::nn

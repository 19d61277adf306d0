// GPT-2's architecture, on the public modules.
#pragma once

#include "sprat/api/layers.h"

namespace sprat::train {

struct GptShape {
  int64_t layers;
  int64_t heads;
  int64_t width;
  int64_t context;
  int64_t vocabulary;
  /// On the embeddings and on what each part adds to the residual, but not on attention's weights.
  double dropout = 0;
};

struct GptBlock : nn::Layer {
  explicit GptBlock(const GptShape& shape);

  nn::Members members() override;
  Tensor forward(const Tensor& x) const override { return forward_part(x, 0); }
  /// For windows that follow so many others in their batch, which only dropout depends on.
  Tensor forward_part(const Tensor& x, int64_t windows_before) const;

  int64_t heads;
  nn::LayerNorm attention_norm;
  nn::Linear query;
  nn::Linear key;
  nn::Linear value;
  nn::Linear out;
  nn::LayerNorm mlp_norm;
  nn::Linear up;
  nn::Linear down;
  nn::Dropout dropout;
};

/// Its first weights are drawn from the numbers that manual_seed() starts.
struct Gpt : nn::Module {
  explicit Gpt(const GptShape& of_model);

  nn::Members members() override;
  /// The mean loss of predicting `targets` from `tokens`, both i32 [batch, length].
  Tensor loss(const Tensor& tokens, const Tensor& targets) const {
    return part_of_loss(tokens, targets, 0, tokens.size(0));
  }
  /// What these windows add to the loss of a batch of `all_windows`.
  Tensor part_of_loss(const Tensor& tokens, const Tensor& targets, int64_t windows_before,
                      int64_t all_windows) const;

  GptShape shape;
  nn::Embedding embedding;  ///< also the output matrix
  nn::Embedding positions;
  nn::Dropout dropout;
  std::vector<GptBlock> blocks;
  nn::LayerNorm norm;
};

}  // namespace sprat::train

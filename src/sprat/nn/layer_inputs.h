// Per-layer embeddings: each layer gets a small vector of its own that depends only on the token.
#pragma once

#include "sprat/nn/norm.h"
#include "sprat/nn/projection.h"

namespace sprat::nn {

struct LayerInputsSpec {
  /// Of each layer's vector.
  int64_t size = 0;
  int64_t vocabulary = 0;
  NormSpec norm;

  bool operator==(const LayerInputsSpec&) const = default;
};

/// Makes the vectors of all the layers, [tokens, layers * size], from a table and the embedding.
class LayerInputs {
 public:
  LayerInputs(const LayerInputsSpec& spec, WeightSource& source, int64_t layers, int64_t width);

  Tensor operator()(const Tensor& tokens, const Tensor& embedded,
                    const UsedAdapters& adapters) const;
  int64_t bytes() const { return projection_.bytes(); }

 private:
  int64_t size_;
  Weight table_;
  Projection projection_;
  Norm norm_;
};

/// Turns one layer's vector, gated by the stream, into an addition to the stream.
class LayerInputGate {
 public:
  LayerInputGate(const LayerInputsSpec& spec, WeightSource& source, const std::string& layer,
                 int64_t index, int64_t width);

  Tensor operator()(const Tensor& stream, const Tensor& all_inputs,
                    const UsedAdapters& adapters) const;
  int64_t bytes() const { return gate_.bytes() + projection_.bytes(); }

 private:
  int64_t size_;
  int64_t index_;
  Projection gate_;
  Projection projection_;
  Norm norm_;
};

}  // namespace sprat::nn

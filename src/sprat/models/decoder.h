#pragma once

#include <vector>

#include "sprat/models/spec.h"

namespace sprat {

/// The one transformer decoder, which every family describes. It holds no state of any sequence.
class Decoder {
 public:
  Decoder(DecoderSpec spec, WeightSource& source);

  const DecoderSpec& spec() const { return spec_; }
  Device& device() const { return embedding_.device(); }

  /// Writes the batch to its caches, and returns the logits [wanted, vocabulary].
  Tensor operator()(const Batch& batch) const;

  /// The bytes of the matrices that every step reads whole.
  int64_t step_bytes() const;

 private:
  struct Layer {
    nn::Norm attention_norm;
    nn::Attention attention;
    nn::Norm mlp_norm;
    nn::Mlp mlp;
  };

  DecoderSpec spec_;
  Weight embedding_;
  Weight position_embedding_;
  Tensor rope_frequencies_;
  std::vector<Layer> layers_;
  nn::Norm output_norm_;
  Weight output_;
};

}  // namespace sprat

#pragma once

#include <memory>

#include "sprat/models/spec.h"

namespace sprat {

/// One layer, in two halves. After the first, tokens no longer affect one another within it.
class DecoderLayer {
 public:
  DecoderLayer(const DecoderSpec& model, const LayerSpec& spec, size_t index, WeightSource& source);

  void mix(nn::Residual& stream, const nn::Step& step) const;
  /// `layer_inputs` is what nn::LayerInputs gave, if the model has them.
  void feed(nn::Residual& stream, const Tensor& layer_inputs,
            const nn::UsedAdapters& adapters) const;

  /// The layer whose cache this one uses.
  size_t cache_owner() const { return cache_owner_; }
  /// The bytes of the matrices that one token meets.
  int64_t bytes() const;

 private:
  nn::Norm mixer_norm_;
  std::shared_ptr<const nn::Mixer> mixer_;
  nn::Norm mixer_output_norm_;
  nn::Norm feed_forward_norm_;
  std::shared_ptr<const nn::FeedForward> feed_forward_;
  nn::Norm feed_forward_output_norm_;
  std::optional<nn::LayerInputGate> input_gate_;
  float scalar_ = 1;
  bool is_parallel_;
  size_t cache_owner_;
};

}  // namespace sprat

#pragma once

#include <span>
#include <vector>

#include "sprat/models/encoder/spec.h"
#include "sprat/text/tokenizer.h"

namespace sprat {

/// The transformer encoder. It holds no state of any sequence, and copies share their weights.
///
/// Each call lays its sequences end to end, with no padding. None may be empty or longer than the
/// context. On the CPU, the results for one do not depend on the others.
class Encoder {
 public:
  Encoder(const EncoderSpec& spec, WeightSource& source);

  const EncoderSpec& spec() const { return spec_; }
  Device& device() const { return token_embedding_.device(); }

  /// The last hidden states, [tokens, width].
  Tensor hidden_states(std::span<const TypedTokens> sequences) const;
  /// Those of each sequence's first token, [sequences, width], for less work.
  Tensor first_states(std::span<const TypedTokens> sequences) const;
  /// What the head makes of those, [sequences, labels].
  Tensor logits(std::span<const TypedTokens> sequences) const;

 private:
  struct Layer {
    Layer(const EncoderSpec& spec, WeightSource& source, const std::string& name);

    nn::Projection query;
    nn::Projection key;
    nn::Projection value;
    nn::Projection output;
    nn::Norm attention_norm;
    nn::Projection up;
    nn::Projection down;
    nn::Norm output_norm;
  };

  Tensor embed(std::span<const TypedTokens> sequences) const;
  Tensor attend(const Layer& layer, const Tensor& x, const Tensor& starts,
                std::span<const int32_t> edges) const;
  Tensor feed_forward(const Layer& layer, const Tensor& x, bool has_outliers) const;
  Tensor evaluate(std::span<const TypedTokens> sequences, bool only_first) const;

  EncoderSpec spec_;
  Weight token_embedding_;
  Weight type_embedding_;
  Weight position_embedding_;
  nn::Norm embedding_norm_;
  std::vector<Layer> layers_;
  nn::Projection pooler_;
  nn::Projection classifier_;
};

}  // namespace sprat

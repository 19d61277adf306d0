#pragma once

#include <algorithm>
#include <vector>

#include "sprat/models/decoder_layer.h"
#include "sprat/models/placement.h"

namespace sprat {

/// The one transformer decoder, which every family describes. It holds no state of any sequence,
/// and copies share their weights.
class Decoder {
 public:
  struct Output {
    /// [wanted, vocabulary]
    Tensor logits;
    /// After the final norm: for the wanted tokens, or for all if the batch asks for that.
    Tensor hidden;
  };

  /// The source must give each tensor where the placement says.
  Decoder(DecoderSpec spec, WeightSource& source, const Placement& placement = {});

  const DecoderSpec& spec() const { return spec_; }
  const Placement& placement() const { return placement_; }
  /// Where the tensors of a batch must lie.
  Device& input_device() const { return placement_.of_input(spec_); }

  /// How many adapters a batch may choose from. Any of them may be empty, as the only one is if
  /// none was loaded.
  int64_t adapter_count() const { return std::max<int64_t>(1, loaded_adapters_); }

  /// Evaluates the batch, and writes it to its caches.
  Output operator()(const Batch& batch) const;

  /// The hidden state of every token of a batch that has no cache, in a form that a Tape can
  /// differentiate. If it `recomputes`, the tape keeps only each layer's input. The decoder must
  /// lie on one device, and outlive the tape.
  Tensor read_whole(const Batch& batch, bool recomputes) const;
  /// For any rows of that, with the first adapter.
  Tensor logits(const Tensor& hidden) const { return logits(hidden, used_adapters({})); }

  /// Runs the draft layer, which must exist, on a cache of its own. Each of the batch's tokens
  /// comes with the hidden state of the token before it, and its logits are for the token after it.
  /// No adapter applies.
  Output draft(const Batch& batch, const Tensor& previous_hidden) const;

  /// The bytes of the matrices that one token meets, in each of those two.
  int64_t step_bytes() const;
  int64_t draft_bytes() const;

 private:
  struct DraftHead {
    nn::Norm embedding_norm;
    nn::Norm hidden_norm;
    nn::Projection input;
    DecoderLayer layer;
    nn::Norm output_norm;
  };

  struct SharedInputs;

  void load_draft_head(WeightSource& source);
  Tensor embed(const Tensor& tokens) const;
  /// The stream before the first layer.
  nn::Residual begin(SharedInputs& inputs, const nn::UsedAdapters& adapters) const;
  std::vector<Tensor> rotations(const Batch& batch) const;
  nn::UsedAdapters used_adapters(const Batch& batch) const;
  Tensor logits(const Tensor& hidden, const nn::UsedAdapters& adapters) const;

  DecoderSpec spec_;
  Placement placement_;
  int64_t loaded_adapters_;
  /// For each adapter, f32 [adapters, 1] with a 1 in its own row alone.
  std::vector<Tensor> adapter_selectors_;
  Weight embedding_;
  Weight position_embedding_;
  nn::Norm embedding_norm_;
  std::optional<nn::LayerInputs> layer_inputs_;
  /// For each RoPE, in a short context and in a long one.
  std::vector<std::pair<Tensor, Tensor>> rope_frequencies_;
  std::vector<DecoderLayer> layers_;
  /// The last layer that has a cache of its own.
  size_t last_writer_ = 0;
  nn::Norm output_norm_;
  nn::Projection output_;
  std::optional<DraftHead> draft_head_;
};

}  // namespace sprat

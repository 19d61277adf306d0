// A decoder as data. Each field names a mechanism; nothing here or in the decoder names a family.
#pragma once

#include <optional>
#include <variant>
#include <vector>

#include "sprat/models/rope.h"
#include "sprat/nn/experts.h"
#include "sprat/nn/gated_delta.h"
#include "sprat/nn/latent_attention.h"
#include "sprat/nn/layer_inputs.h"
#include "sprat/nn/short_conv.h"

namespace sprat {

inline constexpr int64_t max_layers = 1024;
inline constexpr int64_t max_head_size = 4096;
inline constexpr int64_t max_experts = 1 << 14;

/// Each alternative names the class that it describes as its `Module`.
struct LayerSpec {
  std::variant<nn::AttentionSpec, nn::LatentAttentionSpec, nn::GatedDeltaSpec, nn::ShortConvSpec>
      mixer;
  std::variant<nn::MlpSpec, nn::ExpertsSpec, nn::ExpertsBesideMlpSpec> feed_forward;

  /// Each is null if the layer has none.
  const nn::AttentionSpec* attention() const { return std::get_if<nn::AttentionSpec>(&mixer); }
  const nn::MlpSpec* mlp() const;
  const nn::ExpertsSpec* experts() const;

  CacheSpec cache(CacheType type) const;
  bool operator==(const LayerSpec&) const = default;
};

/// What a layer's feed-forward part reads.
enum class Block {
  sequential,               ///< the stream once the mixer has added to it
  parallel,                 ///< the layer's input, through a norm of its own
  parallel_under_one_norm,  ///< just what the mixer reads
};

struct DecoderSpec {
  int64_t vocabulary = 0;
  int64_t width = 0;
  /// The longest sequence that the model was made for.
  int64_t context = 0;
  /// Generation goes on past that: each token follows from the last `context`, read afresh.
  bool slides_context = false;
  nn::NormSpec norm;
  /// For what the mixer and the feed-forward part give, before it joins the stream.
  std::optional<nn::NormSpec> output_norms;
  std::vector<LayerSpec> layers;
  Block block = Block::sequential;
  /// Each layer ends by multiplying the stream by a learned number.
  bool layer_scalars = false;
  std::optional<nn::LayerInputsSpec> layer_inputs;

  std::vector<RopeSpec> ropes;
  /// A table of `context` position embeddings is added to those of the tokens.
  bool learned_positions = false;
  float embedding_scale = 1;
  bool normalises_embedding = false;

  /// The cache that the model gets unless another is asked for.
  CacheType cache_type = CacheType::f16;

  /// The embedding is also the output matrix.
  bool tied = false;
  bool output_biased = false;
  /// The last hidden state has outliers that 8 bits cannot hold.
  bool output_outliers = false;
  float logit_scale = 1;
  /// If not 0, a scaled logit y becomes cap * tanh(y / cap).
  float logit_cap = 0;

  /// A layer that guesses the token after next from the last hidden state and the next token.
  std::optional<LayerSpec> draft_layer;
  /// How many layers a checkpoint may hold after the last, which only guess ahead.
  int64_t extra_layers = 0;

  /// One for each layer.
  std::vector<CacheSpec> caches(CacheType type) const;
  /// The bytes of cache that one sequence of this length has in use.
  int64_t cache_bytes(CacheType type, int64_t length) const;
  /// The layers, and then the draft layer if there is one.
  std::vector<LayerSpec> all_layers() const;

  /// The first mixer of a kind, or null.
  template <class Mixer>
  const Mixer* find_mixer() const {
    for (const LayerSpec& layer : layers) {
      if (const Mixer* found = std::get_if<Mixer>(&layer.mixer)) return found;
    }
    return nullptr;
  }
  const nn::ExpertsSpec* find_experts() const;

  bool operator==(const DecoderSpec&) const = default;
};

/// "layers.3", which begins the names of that layer's tensors.
std::string layer_name(size_t index);
/// The index in such a name, or in one that it begins. Nothing for what lies in no layer.
std::optional<size_t> layer_index(std::string_view name);

}  // namespace sprat

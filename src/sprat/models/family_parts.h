// What the descriptions of families are made from.
#pragma once

#include "sprat/base/function_ref.h"
#include "sprat/models/family.h"
#include "sprat/models/gguf_settings.h"

namespace sprat::families {

using nn::AttentionSpec;

/// Llama, under its keys, with no RoPE yet. Most families start from this and say what differs.
DecoderSpec plain_decoder(const Config& config);

/// The same with one RoPE for all layers.
DecoderSpec rotary_decoder(const Config& config, PartialRope partial = PartialRope::refused);

/// A family's own keys for what layer_norm_decoder() reads. Llama's serve where these are absent.
struct ConfigKeys {
  std::string_view width = "n_embd";
  std::string_view heads = "n_head";
  std::string_view layers = "n_layer";
  std::string_view context = "n_positions";
  std::string_view hidden = "n_inner";
  std::string_view epsilon = "layer_norm_epsilon";
  std::string_view activation = "activation_function";
};

/// What the families before Llama start from: LayerNorm, biases everywhere, a GELU MLP with no
/// gate, and nothing yet that tells positions.
DecoderSpec layer_norm_decoder(const Config& config, const ConfigKeys& keys = {});

/// Gives every layer the config's one RoPE.
void add_rope(DecoderSpec& spec, const Config& config, PartialRope partial = PartialRope::refused);

/// Leaves each layer so many heads of keys and values.
void share_key_heads(DecoderSpec& spec, const Config& config, int64_t kv_heads);

struct Biases {
  bool attention;
  bool mlp;
};

/// For a model whose layers all have an MLP.
void set_biases(DecoderSpec& spec, Biases biases);

/// Checkpoints from before 2023 hold these buffers beside their weights.
void drop_causal_masks(TensorSet& tensors);

/// The size of a head, checked against the heads' counts.
int64_t checked_head_size(const Config& config, int64_t width, int64_t heads, int64_t kv_heads);

void for_each_attention(DecoderSpec& spec, FunctionRef<void(AttentionSpec&, int64_t layer)> change);

using LayerRule = FunctionRef<bool(int64_t layer)>;

/// For each layer, whether `layer_types` gives it one of `kinds`, and not full attention. Without
/// that key, `otherwise` decides.
std::vector<bool> layers_of_kind(const Config& config,
                                 std::initializer_list<std::string_view> kinds,
                                 LayerRule otherwise);

/// Gives `sliding_window`, unless that is null, to the layers that slide.
void add_windows(DecoderSpec& spec, const Config& config, LayerRule otherwise);

/// Experts with softmax routing and renormalised weights.
nn::ExpertsSpec plain_experts(const Config& config, Activation activation);

/// Throws unless the rule can choose among the experts.
void check_routing(const Config& config, const nn::ExpertsSpec& experts);

int64_t conv_taps(const Json& value);

/// The folder's names for the four norms of a layer, where it has that many.
Renames sandwich_names();

}  // namespace sprat::families

// Llama 1 to 3, SmolLM, TinyLlama and their kin.
#include <cmath>

#include "sprat/models/family.h"

namespace sprat::families {
namespace {

DecoderSpec describe_llama(const Config& config) {
  const int64_t width = config.size("hidden_size");
  const int64_t heads = config.size("num_attention_heads");
  const int64_t kv_heads = config.size_or("num_key_value_heads", heads);
  const int64_t head_size = checked_head_size(config, width, heads, kv_heads);
  const LayerSpec layer = {
      .attention = {.heads = heads,
                    .kv_heads = kv_heads,
                    .head_size = head_size,
                    .scale = 1 / std::sqrt(static_cast<float>(head_size)),
                    .biased = config["attention_bias"].boolean_or(false)},
      .mlp = {.hidden = config.size("intermediate_size"),
              .activation = config.activation_or("hidden_act", Activation::silu),
              .biased = config["mlp_bias"].boolean_or(false)},
  };
  return {
      .vocabulary = config.size("vocab_size"),
      .width = width,
      .context = config.size_or("max_position_embeddings", 2048),
      .norm = {.epsilon = config.epsilon_or("rms_norm_eps", 1e-6F)},
      .layers = std::vector(positive_size(config["num_hidden_layers"], max_layers), layer),
      .rope = read_rope(config, head_size),
      .tied = config["tie_word_embeddings"].boolean_or(false),
  };
}

}  // namespace

Family llama() {
  return {.name = "llama",
          .describe = describe_llama,
          .folder_naming = {.prefix = "model.", .ignored = {".rotary_emb.inv_freq"}},
          .gguf_pairs_rows = true};
}

}  // namespace sprat::families

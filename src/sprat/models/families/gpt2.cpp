// GPT-2 and DistilGPT2.
#include <cmath>

#include "sprat/models/family.h"

namespace sprat::families {
namespace {

DecoderSpec describe_gpt2(const Config& config) {
  const auto either = [&](std::string_view own, std::string_view common) {
    return first_present({config[own], config[common]});
  };
  require(config["add_cross_attention"], false);
  require(config["scale_attn_by_inverse_layer_idx"], false);
  require(config["scale_attn_weights"], true);

  const int64_t width = positive_size(either("n_embd", "hidden_size"));
  const int64_t heads = positive_size(either("n_head", "num_attention_heads"));
  const int64_t head_size = checked_head_size(config, width, heads, heads);
  const LayerSpec layer = {
      .attention = {.heads = heads,
                    .kv_heads = heads,
                    .head_size = head_size,
                    .scale = 1 / std::sqrt(static_cast<float>(head_size)),
                    .rotary = false,
                    .biased = true},
      .mlp = {.hidden = config.size_or("n_inner", config.size_or("intermediate_size", 4 * width)),
              .activation = config.activation_or("activation_function", Activation::gelu_tanh),
              .gated = false,
              .biased = true},
  };
  return {
      .vocabulary = config.size("vocab_size"),
      .width = width,
      .context = positive_size(either("n_positions", "max_position_embeddings")),
      .norm = {.centred = true, .epsilon = config.epsilon_or("layer_norm_epsilon", 1e-5F)},
      .layers =
          std::vector(positive_size(either("n_layer", "num_hidden_layers"), max_layers), layer),
      .learned_positions = true,
      .tied = config["tie_word_embeddings"].boolean_or(true),
      .output_outliers = true,
  };
}

}  // namespace

Family gpt2() {
  const TensorNaming naming = {
      .prefix = "transformer.",
      .layers = "h.",
      .modules = {{"embed_tokens", "wte"},
                  {"embed_positions", "wpe"},
                  {"input_layernorm", "ln_1"},
                  {"self_attn.qkv_proj", "attn.c_attn"},
                  {"self_attn.o_proj", "attn.c_proj"},
                  {"post_attention_layernorm", "ln_2"},
                  {"mlp.up_proj", "mlp.c_fc"},
                  {"mlp.down_proj", "mlp.c_proj"},
                  {"norm", "ln_f"}},
      .ignored = {".attn.bias", ".attn.masked_bias"},
      .transposed = true,
  };
  return {.name = "gpt2", .describe = describe_gpt2, .folder_naming = naming};
}

}  // namespace sprat::families

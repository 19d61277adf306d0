// GPT-2 and DistilGPT2.
#include <cmath>

#include "sprat/models/family_parts.h"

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
      .mixer = AttentionSpec{.heads = heads,
                             .kv_heads = heads,
                             .head_size = head_size,
                             .scoring = {.scale = 1 / std::sqrt(static_cast<float>(head_size))},
                             .rope = std::nullopt,
                             .biased = true,
                             .output_biased = true},
      .feed_forward =
          nn::MlpSpec{
              .hidden = config.size_or("n_inner", config.size_or("intermediate_size", 4 * width)),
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

// The layers' matrices are stored [in, out], and old files hold the causal mask too.
void arrange_gpt2(TensorSet& tensors, DecoderSpec& spec, const Config&) {
  tensors.drop_stored([](std::string_view name) {
    return name.ends_with(".attn.bias") || name.ends_with(".attn.masked_bias");
  });
  for (size_t i = 0; i < spec.layers.size(); ++i) {
    const auto turn = [&](const char* module, int64_t rows, int64_t columns) {
      const std::string name = layer_name(i) + module + ".weight";
      tensors.put(name, transposed(tensors.take(name, {columns, rows})));
    };
    turn(".self_attn.qkv_proj", 3 * spec.width, spec.width);
    turn(".self_attn.o_proj", spec.width, spec.width);
    turn(".mlp.up_proj", spec.layers[i].mlp()->hidden, spec.width);
    turn(".mlp.down_proj", spec.width, spec.layers[i].mlp()->hidden);
  }
}

}  // namespace

Family gpt2() {
  const TensorNaming naming = {
      .prefix = "transformer.",
      .layers = "h.",
      .renames = {{"embed_tokens", "wte"},
                  {"embed_positions", "wpe"},
                  {"input_layernorm", "ln_1"},
                  {"self_attn.qkv_proj", "attn.c_attn"},
                  {"self_attn.o_proj", "attn.c_proj"},
                  {"post_attention_layernorm", "ln_2"},
                  {"mlp.up_proj", "mlp.c_fc"},
                  {"mlp.down_proj", "mlp.c_proj"},
                  {"norm", "ln_f"}},
  };
  return {.name = "gpt2",
          .describe = describe_gpt2,
          .folder = {.naming = naming, .arrange = arrange_gpt2},
          .gguf = {.architecture = "gpt2", .fuses_inputs = true}};
}

}  // namespace sprat::families

// Falcon 7B to 180B, and Falcon-RW. Their first configs called the family RefinedWeb.
#include "sprat/models/family_parts.h"

namespace sprat::families {
namespace {

// The "new architecture" is that of 40B: groups of heads, and by default a norm for each branch.
Block falcon_block(const Config& config, bool is_new) {
  if (is_new) require(config["parallel_attn"], true);
  if (!config["parallel_attn"].boolean_or(true)) return Block::sequential;
  const Json norms = config["num_ln_in_parallel_attn"];
  if (!is_new) require(norms, 1);
  const bool has_two = norms.present() ? positive_size(norms, 2) == 2 : is_new;
  return has_two ? Block::parallel : Block::parallel_under_one_norm;
}

DecoderSpec describe_falcon(const Config& given) {
  const Config config =
      given.with_defaults(R"({"max_position_embeddings": 2048, "tie_word_embeddings": true})");
  require(config["apply_residual_connection_post_layernorm"], false);
  DecoderSpec spec = layer_norm_decoder(
      config, {.width = "n_embed", .hidden = "ffn_hidden_size", .activation = "activation"});

  const bool is_new = config["new_decoder_architecture"].boolean_or(config["n_head_kv"].present());
  spec.block = falcon_block(config, is_new);
  const Json groups = first_present({config["num_kv_heads"], config["n_head_kv"]});
  if (is_new && groups.present()) share_key_heads(spec, config, positive_size(groups));
  if (!is_new && config["multi_query"].boolean_or(true)) share_key_heads(spec, config, 1);

  const bool biased = config["bias"].boolean_or(false);
  set_biases(spec, {.attention = biased, .mlp = biased});
  if (config["alibi"].boolean_or(false)) {
    // The bias is added before the scores are scaled.
    for_each_attention(spec, [](AttentionSpec& attention, int64_t) {
      attention.alibi = nn::AlibiSpec{.scale = attention.scoring.scale};
    });
  } else {
    add_rope(spec, config);
  }
  return spec;
}

void arrange_falcon(TensorSet& tensors, DecoderSpec& spec, const Config&) {
  if (spec.block != Block::parallel) return;
  tensors.rename_stored(".ln_attn.", ".input_layernorm.");
  tensors.rename_stored(".ln_mlp.", ".post_attention_layernorm.");
}

void complete_falcon(GgufSettings& settings) {
  settings.set_flag("new_decoder_architecture", true);
  settings.set_number("num_kv_heads", settings.number("attention.head_count_kv",
                                                      settings.required("attention.head_count")));
  settings.set_number("num_ln_in_parallel_attn",
                      settings.count_tensors(".attn_norm_2.weight") != 0 ? 2 : 1);
  settings.set_flag("bias", settings.count_tensors(".attn_output.bias") != 0);
}

}  // namespace

Family falcon() {
  const TensorNaming naming = {
      .prefix = "transformer.",
      .layers = "h.",
      .renames = {{"embed_tokens", "word_embeddings"},
                  {"shared_layernorm", "input_layernorm"},
                  {"self_attn.qkv_proj", "self_attention.query_key_value"},
                  {"self_attn.o_proj", "self_attention.dense"},
                  {"mlp.up_proj", "mlp.dense_h_to_4h"},
                  {"mlp.down_proj", "mlp.dense_4h_to_h"},
                  {"norm", "ln_f"}},
  };
  return {.name = "falcon",
          .older_names = {"RefinedWeb", "RefinedWebModel"},
          .describe = describe_falcon,
          .folder = {.naming = naming,
                     .fuses_inputs = true,
                     .groups_inputs = true,
                     .arrange = arrange_falcon},
          .gguf = {.architecture = "falcon",
                   .renames = {{"input_layernorm", "attn_norm_2"},
                               {"post_attention_layernorm", "attn_norm"}},
                   .fuses_inputs = true,
                   .complete = complete_falcon}};
}

}  // namespace sprat::families

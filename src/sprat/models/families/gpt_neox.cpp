// GPT-NeoX, Pythia, Dolly and RedPajama-INCITE.
#include "sprat/base/strings.h"
#include "sprat/models/family_parts.h"

namespace sprat::families {
namespace {

DecoderSpec describe_gpt_neox(const Config& given) {
  const auto older = [&](std::string_view key, double fallback) {
    return given[key].present() ? positive_number(given[key]) : fallback;
  };
  const Config config =
      given.with_defaults(R"({"max_position_embeddings": 2048})")
          .with_defaults(formatted(R"({{"partial_rotary_factor": {}, "rope_theta": {}}})",
                                   older("rotary_pct", 0.25), older("rotary_emb_base", 10000)));
  DecoderSpec spec = layer_norm_decoder(config, {.width = "hidden_size",
                                                 .heads = "num_attention_heads",
                                                 .layers = "num_hidden_layers",
                                                 .epsilon = "layer_norm_eps",
                                                 .activation = "hidden_act"});
  if (config["use_parallel_residual"].boolean_or(true)) spec.block = Block::parallel;
  add_rope(spec, config, PartialRope::allowed);
  set_biases(spec, {.attention = config["attention_bias"].boolean_or(true), .mlp = true});
  // Pythia's scores are small differences between large products.
  spec.cache_type = CacheType::f32;
  for_each_attention(spec,
                     [](AttentionSpec& attention, int64_t) { attention.input_outliers = true; });
  return spec;
}

void arrange_gpt_neox(TensorSet& tensors, DecoderSpec&, const Config&) {
  drop_causal_masks(tensors);
  tensors.rename_stored("lm_head.", "embed_out.");  // as transformers holds it in memory
}

// A file that does not say how much of a head turns means all of it.
void complete_gpt_neox(GgufSettings& settings) { settings.set_number("rotary_pct", 1); }

}  // namespace

Family gpt_neox() {
  const TensorNaming naming = {
      .prefix = "gpt_neox.",
      .renames = {{"embed_tokens", "embed_in"},
                  {"self_attn.qkv_proj", "attention.query_key_value"},
                  {"self_attn.o_proj", "attention.dense"},
                  {"mlp.up_proj", "mlp.dense_h_to_4h"},
                  {"mlp.down_proj", "mlp.dense_4h_to_h"},
                  {"norm", "final_layer_norm"},
                  {"lm_head", "embed_out"}},
  };
  return {.name = "gpt_neox",
          .describe = describe_gpt_neox,
          .folder = {.naming = naming,
                     .fuses_inputs = true,
                     .groups_inputs = true,
                     .arrange = arrange_gpt_neox},
          .gguf = {.architecture = "gptneox",
                   .own_keys = {{"use_parallel_residual", "use_parallel_residual"},
                                {"hidden_activation", "hidden_act"}},
                   .fuses_inputs = true,
                   .complete = complete_gpt_neox}};
}

}  // namespace sprat::families

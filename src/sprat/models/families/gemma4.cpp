// Gemma 4. Full layers have heads of their own shape, late layers may borrow earlier layers' keys
// and values, and the small models give each layer an embedding of its own.
#include <algorithm>
#include <cmath>

#include "sprat/base/error.h"
#include "sprat/models/family_parts.h"

namespace sprat::families {
namespace {

void shape_gemma4_heads(const Config& config, AttentionSpec& attention, int64_t layer) {
  const bool full = attention.scoring.window == 0;
  attention.keys_as_values = full && config["attention_k_eq_v"].boolean_or(false);
  Json size = full ? config["global_head_dim"] : Json();
  Json kv_heads = attention.keys_as_values ? config["num_global_key_value_heads"] : Json();
  if (config["per_layer_config"].present()) size = kv_heads = Json();
  for (const auto& [number, own] : config["per_layer_config"].members()) {
    if (std::strtoll(number.c_str(), nullptr, 10) != layer) continue;
    for (const auto& [key, value] : own.members()) {
      if (key != "head_dim" && key != "num_key_value_heads")
        refuse(value, "the same in all layers");
    }
    size = own["head_dim"];
    kv_heads = own["num_key_value_heads"];
  }
  if (size.present()) attention.head_size = positive_size(size, max_head_size);
  if (kv_heads.present()) attention.kv_heads = positive_size(kv_heads);
  checked_head_size(config, 0, attention.heads, attention.kv_heads);
}

// Each of the last layers reads the cache of the last layer before them that is of its kind.
void share_gemma4_caches(const Config& config, DecoderSpec& spec) {
  const int64_t count = std::ssize(spec.layers);
  const int64_t owners = count - size_or_off(config["num_kv_shared_layers"], count);
  for_each_attention(spec, [&](AttentionSpec& attention, int64_t layer) {
    if (layer < owners) return;
    for (int64_t owner = owners - 1; owner >= 0 && !attention.borrows_from; --owner) {
      const CacheSpec theirs = spec.layers[owner].cache(CacheType::f16);
      const CacheSpec ours = attention.cache(CacheType::f16);
      if (theirs.window == ours.window && theirs.layout == ours.layout)
        attention.borrows_from = owner;
    }
    if (!attention.borrows_from) {
      config["num_kv_shared_layers"].reject("few enough to leave a layer of each kind before them");
    }
    if (config["use_double_wide_mlp"].boolean_or(false)) {
      std::get<nn::MlpSpec>(spec.layers[layer].feed_forward).hidden *= 2;
    }
  });
}

DecoderSpec describe_gemma4(const Config& given) {
  const Config config = given.with_defaults(R"({
      "num_key_value_heads": 4, "head_dim": 256, "global_head_dim": 512, "sliding_window": 512,
      "max_position_embeddings": 131072, "hidden_activation": "gelu_pytorch_tanh",
      "tie_word_embeddings": true, "hidden_size_per_layer_input": 256,
      "vocab_size_per_layer_input": 262144,
      "rope_parameters": {"full_attention": {
          "rope_type": "proportional", "partial_rotary_factor": 0.25, "rope_theta": 1e6}}})");
  if (const Json sight = config["use_bidirectional_attention"];
      sight.text_or("vision") != "vision") {
    refuse(sight, "causal attention over text");
  }
  DecoderSpec spec = plain_decoder(config);
  spec.output_norms = spec.norm;
  spec.layer_scalars = true;
  spec.embedding_scale = std::sqrt(static_cast<float>(spec.width));
  spec.logit_cap = number_or_off(config["final_logit_softcapping"]);
  if (const int64_t size = size_or_off(config.nullable("hidden_size_per_layer_input"))) {
    spec.layer_inputs = {size, config.size("vocab_size_per_layer_input"), spec.norm};
  }

  add_windows(spec, config, [](int64_t layer) { return (layer + 1) % 6 != 0; });
  for_each_attention(spec, [&](AttentionSpec& attention, int64_t layer) {
    if (layer + 1 == std::ssize(spec.layers)) attention.scoring.window = 0;
    attention.scoring.scale = 1;
    attention.head_norm = spec.norm;
    attention.normalises_values = true;
    attention.rope = attention.scoring.window != 0 ? 1 : 0;
    shape_gemma4_heads(config, attention, layer);
  });
  spec.ropes = {read_rope(config, spec.layers.back().attention()->head_size),
                read_sliding_rope(config, config.size("head_dim"))};
  share_gemma4_caches(config, spec);

  for (LayerSpec& layer : spec.layers) {
    if (!config["enable_moe_block"].boolean_or(false)) break;
    nn::ExpertsSpec experts = plain_experts(config, layer.mlp()->activation);
    experts.rescaled = true;
    layer.feed_forward = nn::ExpertsBesideMlpSpec{*layer.mlp(), experts, spec.norm};
  }
  return spec;
}

DecoderSpec describe_gemma4_unified(const Config& config) {
  return describe_gemma4(config.with_defaults(R"({
      "max_position_embeddings": 262144, "sliding_window": 1024,
      "hidden_size_per_layer_input": 0})"));
}

void complete_gemma4(GgufSettings& settings) {
  settings.set_number("global_head_dim", settings.required("attention.key_length"));
  settings.set_number("head_dim", settings.required("attention.key_length_swa"));
  settings.set_number("hidden_size_per_layer_input",
                      settings.number("embedding_length_per_layer_input"));
  settings.set_flag("enable_moe_block", settings.number("expert_count") > 0);
  settings.set_flag("attention_k_eq_v", settings.count_tensors(".attn_v.weight") <
                                            settings.count_tensors(".attn_k.weight"));
}

Family gemma4_family(std::string_view name, DecoderSpec (*describe)(const Config&)) {
  Renames renames = sandwich_names();
  renames.insert(renames.end(), {{"mlp.gate", "router.proj"},
                                 {"router_norm.weight", "router.scale"},
                                 {"mlp.expert_scales", "router.per_expert_scale"},
                                 {"mlp.experts", "experts"}});
  return {.name = name,
          .describe = describe,
          .folder = {.naming = {.prefix = "model.", .renames = renames}},
          .gguf = {.architecture = "gemma4",
                   .complete = complete_gemma4,
                   .idle_keys = {{"final_logit_softcapping", 0.0},
                                 {"embedding_length_per_layer_input", int64_t{0}}}}};
}

}  // namespace

Family gemma4() { return gemma4_family("gemma4", describe_gemma4); }

Family gemma4_unified() { return gemma4_family("gemma4_unified", describe_gemma4_unified); }

}  // namespace sprat::families

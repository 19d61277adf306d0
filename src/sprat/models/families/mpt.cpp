// MPT and Replit: ALiBi, and no bias anywhere. transformers ignores several keys of their configs,
// which mean here what they do in MosaicML's own code.
#include <cmath>

#include "sprat/models/family_parts.h"

namespace sprat::families {
namespace {

// A config holds these in `attn_config`, and the translation of a GGUF file at its top.
Json mpt_attention_setting(const Config& config, std::string_view key) {
  return first_present({config["attn_config"][key], config[key]});
}

void refuse_mpt_variants(const Config& config) {
  const auto attention = [&](std::string_view key) { return mpt_attention_setting(config, key); };
  require(attention("alibi"), true);
  for (const char* key : {"prefix_lm", "qk_ln", "qk_gn", "rope"}) require(attention(key), false);
  require(attention("sliding_window_size"), -1);
  require(config["no_bias"], true);
  require(config["attention_bias"], false);
  require_text(config["ffn_config"]["ffn_type"], "mptmlp");
  require_text(config["ffn_config"]["ffn_act_fn"]["name"], "gelu");
  require_text(config["ffn_config"]["ffn_act_fn"]["approximate"], "none");
  for (const Json& value : {attention("attn_logit_softcapping"), config["final_logit_softcapping"],
                            config["logit_scale"], config["block_overrides"]}) {
    if (value.present()) refuse(value, "null");
  }
  if (const Json norm = config["norm_type"]; !norm.text_or("layernorm").ends_with("layernorm")) {
    refuse(norm, "layernorm and low_precision_layernorm");
  }
}

void share_mpt_heads(DecoderSpec& spec, const Config& config) {
  const Json type = mpt_attention_setting(config, "attn_type");
  const std::string kind = type.text_or("multihead_attention");
  if (kind == "multiquery_attention") {
    share_key_heads(spec, config, 1);
  } else if (kind == "grouped_query_attention") {
    share_key_heads(spec, config, positive_size(mpt_attention_setting(config, "kv_n_heads")));
  } else if (kind != "multihead_attention") {
    refuse(type, "multihead_attention, multiquery_attention and grouped_query_attention");
  }
}

std::optional<int64_t> stated_mpt_hidden(const Config& config, int64_t width) {
  const Json size = config["ffn_config"]["ffn_hidden_size"];
  if (size.present()) return positive_size(size);
  const Json ratio = config["expansion_ratio"];
  if (!ratio.present()) return std::nullopt;
  if (!(ratio.number() >= 1 && ratio.number() <= 64)) ratio.reject("from 1 to 64");
  return std::llround(ratio.number() * static_cast<double>(width));
}

DecoderSpec describe_mpt(const Config& given) {
  const Config config = given.with_defaults(R"({
      "max_position_embeddings": 2048, "tie_word_embeddings": true, "alibi_bias_max": 8})");
  refuse_mpt_variants(config);
  DecoderSpec spec = layer_norm_decoder(config, {.width = "d_model",
                                                 .heads = "n_heads",
                                                 .layers = "n_layers",
                                                 .context = "max_seq_len",
                                                 .epsilon = "norm_eps"});
  spec.norm.biased = false;
  set_biases(spec, {.attention = false, .mlp = false});
  share_mpt_heads(spec, config);

  const auto setting = [&](std::string_view key) { return mpt_attention_setting(config, key); };
  for_each_attention(spec, [&](AttentionSpec& attention, int64_t) {
    const auto max_bias = static_cast<float>(positive_number(setting("alibi_bias_max")));
    attention.alibi = nn::AlibiSpec{.max_bias = max_bias};
    attention.clamp = number_or_off(setting("clip_qkv"));
    if (const Json scale = setting("softmax_scale"); scale.present()) {
      attention.scoring.scale = static_cast<float>(positive_number(scale));
    }
  });
  for (LayerSpec& layer : spec.layers) {
    int64_t& hidden = std::get<nn::MlpSpec>(layer.feed_forward).hidden;
    hidden = stated_mpt_hidden(config, spec.width).value_or(hidden);
  }
  return spec;
}

void complete_mpt(GgufSettings& settings) {
  settings.set_flag("alibi", settings.number("attention.max_alibi_bias") > 0);
  settings.set_text("attn_type", "grouped_query_attention");
  settings.set_number("kv_n_heads", settings.number("attention.head_count_kv",
                                                    settings.required("attention.head_count")));
}

}  // namespace

Family mpt() {
  const TensorNaming naming = {
      .prefix = "transformer.",
      .layers = "blocks.",
      .renames = {{"embed_tokens", "wte"},
                  {"input_layernorm", "norm_1"},
                  {"self_attn.qkv_proj", "attn.Wqkv"},
                  {"self_attn.o_proj", "attn.out_proj"},
                  {"post_attention_layernorm", "norm_2"},
                  {"mlp", "ffn"},
                  {"norm", "norm_f"}},
  };
  return {.name = "mpt",
          .describe = describe_mpt,
          .folder = {.naming = naming, .fuses_inputs = true},
          .gguf = {.architecture = "mpt",
                   .own_keys = {{"attention.clamp_kqv", "clip_qkv"},
                                {"attention.max_alibi_bias", "alibi_bias_max"}},
                   .fuses_inputs = true,
                   .complete = complete_mpt}};
}

}  // namespace sprat::families

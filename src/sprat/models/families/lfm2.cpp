// LFM2 and LFM2.5: mostly gated short convolutions, with attention now and then.
#include <algorithm>

#include "sprat/models/family_parts.h"

namespace sprat::families {
namespace {

DecoderSpec describe_lfm2(const Config& given) {
  const Config config = given.with_defaults(R"({
      "num_key_value_heads": 8, "max_position_embeddings": 128000, "rope_theta": 1e6,
      "rms_norm_eps": 1e-5, "tie_word_embeddings": true, "conv_L_cache": 3})");
  DecoderSpec spec = rotary_decoder(config);
  spec.norm.epsilon = config.epsilon_or("norm_eps", spec.norm.epsilon);
  spec.tied = config["tie_embedding"].boolean_or(spec.tied);
  for_each_attention(spec,
                     [&](AttentionSpec& attention, int64_t) { attention.head_norm = spec.norm; });

  const Json attending = config["full_attn_idxs"];
  const auto convolves = layers_of_kind(config, {"conv", "linear_attention"}, [&](int64_t layer) {
    return attending.present() && std::ranges::count(attending.items(), layer, &Json::integer) == 0;
  });
  for (size_t i = 0; LayerSpec & layer : spec.layers) {
    int64_t& hidden = std::get<nn::MlpSpec>(layer.feed_forward).hidden;
    hidden = config.size_or("block_ff_dim", hidden);
    if (!convolves[i++]) continue;
    layer.mixer = nn::ShortConvSpec{.channels = spec.width,
                                    .taps = conv_taps(config["conv_L_cache"]),
                                    .biased = config["conv_bias"].boolean_or(false)};
  }
  return spec;
}

DecoderSpec describe_lfm2_moe(const Config& given) {
  const Config config = given.with_defaults(R"({
      "num_dense_layers": 2, "moe_intermediate_size": 1792, "num_experts_per_tok": 4,
      "routed_scaling_factor": 1})");
  DecoderSpec spec = describe_lfm2(config);
  nn::ExpertsSpec experts = plain_experts(config, Activation::silu);
  experts.routing.scores = ops::RoutingRule::Scores::sigmoid;
  experts.routing.normalised = config["norm_topk_prob"].boolean_or(true);
  experts.routing.epsilon = 1e-6F;
  experts.routing.scale = static_cast<float>(positive_number(config["routed_scaling_factor"]));
  experts.steered = config["use_expert_bias"].boolean_or(true);
  for (int64_t i = 0; LayerSpec & layer : spec.layers) {
    if (i++ >= config["num_dense_layers"].integer()) layer.feed_forward = experts;
  }
  return spec;
}

// Programs disagree on how the config's width is adjusted, so the matrices have the last word.
void arrange_lfm2(TensorSet& tensors, DecoderSpec& spec, const Config&) {
  for (size_t i = 0; LayerSpec & layer : spec.layers) {
    auto* mlp = std::get_if<nn::MlpSpec>(&layer.feed_forward);
    const TensorView* down = tensors.find(layer_name(i++) + ".mlp.down_proj.weight");
    if (mlp != nullptr && down != nullptr)
      mlp->hidden = std::clamp<int64_t>(down->columns(), 1, 1 << 24);
  }
}

void complete_lfm2(GgufSettings& settings) {
  settings.set_number("num_dense_layers", settings.number("leading_dense_block_count"));
}

Family lfm2_family(std::string_view name, DecoderSpec (*describe)(const Config&),
                   std::string_view architecture) {
  const Renames renames = {{"norm", "embedding_norm"},
                           {"input_layernorm", "operator_norm"},
                           {"post_attention_layernorm", "ffn_norm"},
                           {"self_attn.q_norm", "self_attn.q_layernorm"},
                           {"self_attn.k_norm", "self_attn.k_layernorm"},
                           {"self_attn.o_proj", "self_attn.out_proj"},
                           {"mlp.gate_proj", "feed_forward.w1"},
                           {"mlp.up_proj", "feed_forward.w3"},
                           {"mlp.down_proj", "feed_forward.w2"},
                           {"mlp.choice_bias", "feed_forward.expert_bias"},
                           {"mlp", "feed_forward"}};
  return {.name = name,
          .describe = describe,
          .folder = {.naming = {.prefix = "model.", .renames = renames}, .arrange = arrange_lfm2},
          .gguf = {.architecture = architecture,
                   .renames = {{"norm", "token_embd_norm"}},
                   .complete = complete_lfm2}};
}

}  // namespace

Family lfm2() { return lfm2_family("lfm2", describe_lfm2, "lfm2"); }

Family lfm2_moe() { return lfm2_family("lfm2_moe", describe_lfm2_moe, "lfm2moe"); }

}  // namespace sprat::families

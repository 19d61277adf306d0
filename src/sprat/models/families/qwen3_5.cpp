// Qwen3.5 and its successors: mostly the gated delta rule, with gated attention now and then.
#include "sprat/models/family_parts.h"

namespace sprat::families {
namespace {

nn::GatedDeltaSpec delta_mixer(const Config& config, const nn::NormSpec& norm) {
  const auto size = [&](std::string_view key) { return positive_size(config[key], max_head_size); };
  const ops::DeltaShape heads = {.key_heads = size("linear_num_key_heads"),
                                 .key_size = size("linear_key_head_dim"),
                                 .value_heads = size("linear_num_value_heads"),
                                 .value_size = size("linear_value_head_dim"),
                                 .tiled = config["tiled_value_heads"].boolean_or(false)};
  if (heads.value_heads % heads.key_heads != 0) {
    config["linear_num_value_heads"].reject("a multiple of linear_num_key_heads");
  }
  return {heads, conv_taps(config["linear_conv_kernel_dim"]), norm};
}

DecoderSpec describe_qwen3_5(const Config& given) {
  const Config config = given.with_defaults(R"({
      "num_key_value_heads": 4, "head_dim": 256, "max_position_embeddings": 32768,
      "partial_rotary_factor": 0.25, "full_attention_interval": 4, "linear_conv_kernel_dim": 4,
      "linear_num_key_heads": 16, "linear_key_head_dim": 128,
      "linear_num_value_heads": 32, "linear_value_head_dim": 128})");
  require(config["attn_output_gate"], true);
  DecoderSpec spec = rotary_decoder(config, PartialRope::allowed);
  for_each_attention(spec, [&](AttentionSpec& attention, int64_t) {
    attention.head_norm = spec.norm;
    attention.gate = AttentionSpec::Gate::beside_queries;
  });
  spec.draft_layer = spec.layers.back();

  const auto recurrent = layers_of_kind(config, {"linear_attention"}, [&](int64_t layer) {
    return (layer + 1) % config.size("full_attention_interval") != 0;
  });
  for (size_t i = 0; i < recurrent.size(); ++i) {
    if (recurrent[i]) spec.layers[i].mixer = delta_mixer(config, spec.norm);
  }
  return spec;
}

DecoderSpec describe_qwen3_5_moe(const Config& given) {
  const Config config = given.with_defaults(R"({
      "num_key_value_heads": 2, "num_experts_per_tok": 8, "moe_intermediate_size": 512,
      "shared_expert_intermediate_size": 512})");
  DecoderSpec spec = describe_qwen3_5(config);
  nn::ExpertsSpec experts = plain_experts(config, spec.layers.front().mlp()->activation);
  experts.shared = {config.size("shared_expert_intermediate_size"), experts.expert.activation};
  experts.gates_shared = true;
  for (LayerSpec& layer : spec.layers) layer.feed_forward = experts;
  spec.draft_layer->feed_forward = experts;
  return spec;
}

void arrange_qwen3_5(TensorSet& tensors, DecoderSpec& spec, const Config&) {
  const std::string draft = tensors.naming().stored_name(layer_name(spec.layers.size()));
  tensors.rename_stored("mtp.layers.0", draft);
  tensors.rename_stored("mtp", draft + ".draft");
  tensors.add_one_to_stored([](std::string_view name) {
    return name.find("norm") != std::string_view::npos &&
           !name.ends_with("linear_attn.norm.weight");
  });
}

void complete_qwen3_5(GgufSettings& settings) {
  settings.set_flag("tiled_value_heads", true);
  settings.set_number("linear_value_head_dim", settings.required("ssm.inner_size") /
                                                   settings.required("ssm.time_step_rank"));
}

Family qwen3_5_family(std::string_view name, DecoderSpec (*describe)(const Config&),
                      std::string_view architecture) {
  return {.name = name,
          .describe = describe,
          .folder = {.arrange = arrange_qwen3_5},
          .gguf = {.architecture = architecture,
                   .renames = {{"post_attention_layernorm", "post_attention_norm"}},
                   .complete = complete_qwen3_5}};
}

}  // namespace

Family qwen3_5() { return qwen3_5_family("qwen3_5", describe_qwen3_5, "qwen35"); }

Family qwen3_5_moe() { return qwen3_5_family("qwen3_5_moe", describe_qwen3_5_moe, "qwen35moe"); }

}  // namespace sprat::families

// DeepSeek V2, V3 and R1: latent attention, and many small experts beside shared ones.
#include <cmath>

#include "sprat/models/family_parts.h"

namespace sprat::families {
namespace {

DecoderSpec describe_deepseek(const Config& given, ops::RoutingRule rule, bool steered) {
  const Config config = given.with_defaults(R"({
      "q_lora_rank": 1536, "kv_lora_rank": 512, "qk_nope_head_dim": 128, "qk_rope_head_dim": 64,
      "v_head_dim": 128, "head_dim": 64})");
  require(config["moe_layer_freq"], 1);
  const auto size = [&](std::string_view key) { return positive_size(config[key], max_head_size); };
  DecoderSpec spec = plain_decoder(config);
  spec.extra_layers = size_or_off(config["num_nextn_predict_layers"], max_layers);
  const RopeSpec& rope = spec.ropes.emplace_back(read_rope(config, size("qk_rope_head_dim")));
  const double head = static_cast<double>(size("qk_nope_head_dim") + size("qk_rope_head_dim"));
  const nn::LatentAttentionSpec attention = {
      .heads = config.size("num_attention_heads"),
      .query_rank = size_or_off(config.nullable("q_lora_rank")),
      .latent_size = size("kv_lora_rank"),
      .plain_size = size("qk_nope_head_dim"),
      .rotary_size = size("qk_rope_head_dim"),
      .value_size = size("v_head_dim"),
      .scale = static_cast<float>(std::pow(rope.temperature(rope.yarn.score_weight), 2) /
                                  std::sqrt(head)),
      .norm = {.epsilon = 1e-6F},
      .biased = config["attention_bias"].boolean_or(false),
      .paired = config["rope_interleave"].boolean_or(true)};

  for (int64_t i = 0; LayerSpec & layer : spec.layers) {
    layer.mixer = attention;
    if (i++ < config["first_k_dense_replace"].integer_or(0)) continue;
    nn::ExpertsSpec experts = plain_experts(config, layer.mlp()->activation);
    rule.chosen = experts.routing.chosen;
    rule.scale = static_cast<float>(positive_number(config["routed_scaling_factor"]));
    experts.routing = rule;
    experts.steered = steered;
    if (const int64_t shared = size_or_off(config.nullable("n_shared_experts"), max_layers)) {
      experts.shared = {shared * experts.expert.hidden, experts.expert.activation};
    }
    check_routing(config, experts);
    layer.feed_forward = experts;
  }
  return spec;
}

// One group of all the experts restricts nothing, and so has no rule.
void add_groups(ops::RoutingRule& rule, const Config& config, int64_t leaders) {
  if (config.size("n_group") == config.size("topk_group")) return;
  rule.groups = config.size("n_group");
  rule.kept_groups = config.size("topk_group");
  rule.group_leaders = leaders;
}

DecoderSpec describe_deepseek_v2(const Config& given) {
  const Config config =
      given.with_defaults(R"({"n_shared_experts": 2, "routed_scaling_factor": 1})");
  require_text(config["scoring_func"], "softmax");
  // transformers ignores `norm_topk_prob` here, so only GGUF's own key can ask for it.
  ops::RoutingRule rule = {.normalised = config["expert_weights_norm"].boolean_or(false)};
  if (const Json method = config["topk_method"]; method.text_or("greedy") != "greedy") {
    if (method.text() != "group_limited_greedy") refuse(method, "greedy and group_limited_greedy");
    add_groups(rule, config, 1);
  }
  return describe_deepseek(config, rule, false);
}

DecoderSpec describe_deepseek_v3(const Config& given) {
  const Config config = given.with_defaults(R"({
      "max_position_embeddings": 4096, "first_k_dense_replace": 3, "moe_intermediate_size": 2048,
      "n_shared_experts": 1, "num_experts_per_tok": 8, "n_group": 8, "topk_group": 4,
      "routed_scaling_factor": 2.5, "num_nextn_predict_layers": 1})");
  require_text(config["scoring_func"], "sigmoid");
  require_text(config["topk_method"], "noaux_tc");
  ops::RoutingRule rule = {.scores = ops::RoutingRule::Scores::sigmoid,
                           .normalised = config["norm_topk_prob"].boolean_or(true),
                           .epsilon = 1e-20F};
  add_groups(rule, config, 2);
  return describe_deepseek(config, rule, true);
}

void complete_deepseek(GgufSettings& settings) {
  constexpr int sigmoid = 2;
  if (settings.number("expert_gating_func") == sigmoid) {
    settings.set_text("model_type", "deepseek_v3");
  } else {
    settings.set_text("topk_method", "group_limited_greedy");
  }
  // Older files describe the heads as they are when the latent is expanded.
  const double rotary = settings.required("rope.dimension_count");
  const auto head = [&](const std::string& key) {
    return settings.number(key + "_mla", settings.required(key));
  };
  settings.set_number("qk_rope_head_dim", rotary);
  settings.set_number("qk_nope_head_dim", head("attention.key_length") - rotary);
  settings.set_number("v_head_dim", head("attention.value_length"));
  settings.set_number("q_lora_rank", settings.number("attention.q_lora_rank"));
  settings.set_number("first_k_dense_replace", settings.number("leading_dense_block_count"));
  settings.set_number("n_shared_experts", settings.number("expert_shared_count"));
  settings.set_number("n_group", std::max(1.0, settings.number("expert_group_count")));
  settings.set_number("topk_group", std::max(1.0, settings.number("expert_group_used_count")));
  settings.set_flag("norm_topk_prob", settings.number("expert_weights_norm") != 0);
  if (settings.number("expert_weights_scale") == 0) settings.set_number("routed_scaling_factor", 1);
}

Family deepseek_family(std::string_view name, DecoderSpec (*describe)(const Config&)) {
  const Renames renames = {{"mlp.shared_expert", "mlp.shared_experts"},
                           {"mlp.choice_bias", "mlp.gate.e_score_correction_bias"}};
  return {.name = name,
          .describe = describe,
          .folder = {.naming = {.prefix = "model.", .renames = renames}},
          .gguf = {.architecture = "deepseek2", .complete = complete_deepseek}};
}

}  // namespace

Family deepseek_v2() { return deepseek_family("deepseek_v2", describe_deepseek_v2); }

Family deepseek_v3() { return deepseek_family("deepseek_v3", describe_deepseek_v3); }

}  // namespace sprat::families

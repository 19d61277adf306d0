// Qwen2 and 2.5, which bias Q, K and V; Qwen3, which normalises Q and K instead; and its experts.
#include <algorithm>

#include "sprat/models/family_parts.h"

namespace sprat::families {
namespace {

DecoderSpec describe_qwen(const Config& given) {
  const Config config = given.with_defaults(
      R"({"max_position_embeddings": 32768, "sliding_window": 4096, "max_window_layers": 28})");
  DecoderSpec spec = rotary_decoder(config);
  if (config["use_sliding_window"].boolean_or(false)) {
    const int64_t first = config["max_window_layers"].integer();
    add_windows(spec, config, [first](int64_t layer) { return layer >= first; });
  }
  return spec;
}

DecoderSpec describe_qwen2(const Config& config) {
  DecoderSpec spec = describe_qwen(config);
  for_each_attention(spec, [](AttentionSpec& attention, int64_t) {
    attention.biased = true;
    attention.output_biased = false;
  });
  return spec;
}

DecoderSpec with_head_norms(DecoderSpec spec) {
  for_each_attention(spec,
                     [&](AttentionSpec& attention, int64_t) { attention.head_norm = spec.norm; });
  return spec;
}

DecoderSpec describe_qwen3(const Config& config) {
  return with_head_norms(describe_qwen(config.with_defaults(R"({"head_dim": 128})")));
}

DecoderSpec describe_qwen3_moe(const Config& given) {
  const Config config = given.with_defaults(R"({
      "num_key_value_heads": 4, "num_experts_per_tok": 8, "moe_intermediate_size": 768,
      "decoder_sparse_step": 1})");
  DecoderSpec spec = with_head_norms(rotary_decoder(config));
  if (config["use_sliding_window"].boolean_or(false)) {
    add_windows(spec, config.with_defaults(R"({"sliding_window": 4096})"),
                [](int64_t) { return true; });
  }
  const std::vector<Json> dense = config["mlp_only_layers"].items();
  for (int64_t i = 0; i < std::ssize(spec.layers); ++i) {
    if ((i + 1) % config.size("decoder_sparse_step") != 0) continue;
    if (std::ranges::count(dense, i, &Json::integer) != 0) continue;
    nn::ExpertsSpec experts = plain_experts(config, spec.layers[i].mlp()->activation);
    experts.routing.normalised = config["norm_topk_prob"].boolean_or(false);
    spec.layers[i].feed_forward = experts;
  }
  return spec;
}

}  // namespace

Family qwen2() {
  return {.name = "qwen2", .describe = describe_qwen2, .gguf = {.architecture = "qwen2"}};
}

Family qwen3() {
  return {.name = "qwen3", .describe = describe_qwen3, .gguf = {.architecture = "qwen3"}};
}

Family qwen3_moe() {
  const auto complete = [](GgufSettings& settings) { settings.set_flag("norm_topk_prob", true); };
  return {.name = "qwen3_moe",
          .describe = describe_qwen3_moe,
          .gguf = {.architecture = "qwen3moe", .complete = complete}};
}

}  // namespace sprat::families

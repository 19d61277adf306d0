// Llama 1 to 3, SmolLM and their kin; Mistral, which adds a window; Mixtral, which adds experts.
#include "sprat/models/family_parts.h"

namespace sprat::families {
namespace {

DecoderSpec describe_llama(const Config& config) { return rotary_decoder(config); }

DecoderSpec describe_mistral(const Config& given) {
  const Config config = given.with_defaults(
      R"({"num_key_value_heads": 8, "max_position_embeddings": 131072, "sliding_window": 4096})");
  DecoderSpec spec = rotary_decoder(config);
  add_windows(spec, config, [](int64_t) { return true; });
  return spec;
}

DecoderSpec describe_mixtral(const Config& given) {
  const Config config = given.with_defaults(R"({
      "sliding_window": 0, "rms_norm_eps": 1e-5, "rope_theta": 1e6, "num_experts_per_tok": 2})");
  DecoderSpec spec = describe_mistral(config);
  for (LayerSpec& layer : spec.layers) {
    layer.feed_forward = plain_experts(config, layer.mlp()->activation);
  }
  return spec;
}

void arrange_mixtral(TensorSet& tensors, DecoderSpec&, const Config&) {
  tensors.rename_stored(".mlp.", ".block_sparse_moe.");  // as transformers holds it in memory
}

void complete_llama(GgufSettings& settings) {
  if (settings.number("attention.sliding_window") > 0) settings.set_text("model_type", "mistral");
  if (settings.number("expert_count") > 0) settings.set_text("model_type", "mixtral");
}

GgufDialect llama_gguf() {
  return {.architecture = "llama", .pairs_rows = true, .complete = complete_llama};
}

}  // namespace

Family llama() { return {.name = "llama", .describe = describe_llama, .gguf = llama_gguf()}; }

Family mistral() { return {.name = "mistral", .describe = describe_mistral, .gguf = llama_gguf()}; }

Family mixtral() {
  return {.name = "mixtral",
          .describe = describe_mixtral,
          .folder = {.naming = {.prefix = "model.", .renames = {{"mlp", "block_sparse_moe"}}},
                     .arrange = arrange_mixtral},
          .gguf = llama_gguf()};
}

}  // namespace sprat::families

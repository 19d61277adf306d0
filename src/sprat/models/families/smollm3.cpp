// SmolLM3: Llama, with no RoPE in every fourth layer.
#include "sprat/models/family_parts.h"

namespace sprat::families {
namespace {

DecoderSpec describe_smollm3(const Config& given) {
  const Config config = given.with_defaults(R"({
      "num_key_value_heads": 4, "max_position_embeddings": 32768, "rope_theta": 2e6,
      "tie_word_embeddings": true, "no_rope_layer_interval": 4})");
  const auto lacks_rope = [&](int64_t layer) {
    const Json turns = config.of_layer("no_rope_layers", layer);  // despite the name, 1 is RoPE
    if (!turns.present()) return (layer + 1) % config.size("no_rope_layer_interval") == 0;
    return turns.is_boolean() ? !turns.boolean() : turns.integer() == 0;
  };

  DecoderSpec spec = rotary_decoder(config);
  for_each_attention(spec, [&](AttentionSpec& attention, int64_t layer) {
    if (lacks_rope(layer)) attention.rope.reset();
  });
  const bool slides = config["use_sliding_window"].boolean_or(false);
  add_windows(spec, config, [&](int64_t layer) { return slides && lacks_rope(layer); });
  return spec;
}

}  // namespace

Family smollm3() {
  return {.name = "smollm3",
          .describe = describe_smollm3,
          .gguf = {.architecture = "smollm3", .pairs_rows = true}};
}

}  // namespace sprat::families

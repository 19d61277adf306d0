// Muse Glimmer: gated attention, with RoPE only in the layers that have a window.
#include "sprat/models/family_parts.h"

namespace sprat::families {
namespace {

DecoderSpec describe_muse_glimmer(const Config& given) {
  const Config config = given.with_defaults(R"({
      "num_key_value_heads": 2, "head_dim": 128, "max_position_embeddings": 131072,
      "rms_norm_eps": 1e-5, "sliding_window": 2048, "final_logit_softcapping": 20,
      "output_multiplier": 0.19611613513818404})");
  DecoderSpec spec = rotary_decoder(config);
  spec.normalises_embedding = true;
  spec.output_norms = {.epsilon = config.epsilon_or("post_norm_eps", 1e-8F)};
  spec.logit_scale = static_cast<float>(positive_number(config["output_multiplier"]));
  spec.logit_cap = number_or_off(config.nullable("final_logit_softcapping"));

  const auto is_local = [&](int64_t layer) {
    return (std::ssize(spec.layers) - 1 - layer) % 4 != 0;
  };
  add_windows(spec, config, is_local);
  for_each_attention(spec, [&](AttentionSpec& attention, int64_t layer) {
    attention.head_norm = spec.norm;
    attention.gate = AttentionSpec::Gate::own_matrix;
    const Json theta = config.of_layer("layer_rope_theta", layer);  // only a switch
    const bool turns = config["rope_follows_window"].boolean_or(false)
                           ? attention.scoring.window != 0
                       : theta.present() ? theta.number() != 0
                                         : is_local(layer);
    if (!turns) attention.rope.reset();
  });
  return spec;
}

// The norms of the heads have no parameters in a folder, and constant ones in GGUF.
void arrange_muse_glimmer(TensorSet& tensors, DecoderSpec& spec, const Config& config) {
  tensors.add_one_to_stored(
      [](std::string_view name) { return name.ends_with("layernorm.weight"); });
  const auto gain = static_cast<float>(config["qk_scale_factor"].number_or(3.87));
  for_each_attention(spec, [&](const AttentionSpec& attention, int64_t layer) {
    const std::string name = layer_name(layer) + ".self_attn";
    tensors.put(name + ".q_norm.weight", view_of(std::vector<float>(attention.head_size, gain)));
    tensors.put(name + ".k_norm.weight", view_of(std::vector<float>(attention.head_size, 1)));
  });
}

void complete_muse_glimmer(GgufSettings& settings) {
  settings.set_flag("rope_follows_window", true);
  if (!settings.has("attention.sliding_window_pattern")) settings.slide_all_but_every(4);
}

}  // namespace

Family muse_glimmer() {
  return {.name = "muse_glimmer",
          .describe = describe_muse_glimmer,
          .folder = {.naming = {.prefix = "model.", .renames = sandwich_names()},
                     .arrange = arrange_muse_glimmer},
          .gguf = {.architecture = "muse-glimmer",
                   .pairs_rows = true,
                   .complete = complete_muse_glimmer,
                   .idle_keys = {{"final_logit_softcapping", 0.0}, {"logit_scale", 1.0}}}};
}

}  // namespace sprat::families

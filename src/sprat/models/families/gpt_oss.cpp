// gpt-oss: biased experts with a clamped gate, attention sinks, and a window in every other layer.
#include "sprat/models/family_parts.h"

namespace sprat::families {
namespace {

DecoderSpec describe_gpt_oss(const Config& given) {
  const Config config = given.with_defaults(R"({
      "num_key_value_heads": 8, "head_dim": 64, "max_position_embeddings": 131072,
      "rms_norm_eps": 1e-5, "attention_bias": true, "sliding_window": 128, "num_experts_per_tok": 4,
      "rope_theta": 150000,
      "rope_parameters": {"rope_type": "yarn", "factor": 32, "truncate": false,
                          "original_max_position_embeddings": 4096}})");
  require(config["swiglu_limit"], clamped_swish_limit);
  require(config["swiglu_alpha"], 1.702);
  DecoderSpec spec = rotary_decoder(config);
  add_windows(spec, config, [](int64_t layer) { return layer % 2 == 0; });
  for_each_attention(spec, [](AttentionSpec& attention, int64_t) { attention.has_sinks = true; });
  nn::ExpertsSpec experts = plain_experts(config, Activation::clamped_swish);
  experts.expert.biased = true;
  for (LayerSpec& layer : spec.layers) layer.feed_forward = experts;
  return spec;
}

// Published experts keep MXFP4's exponents apart, and two neighbouring codes in each byte.
TensorView mxfp4_stack(TensorSet& tensors, const std::string& name, const Sizes& shape) {
  constexpr int64_t half = group_size / 2;
  const int64_t blocks = ceil_div(shape[2], group_size);
  const StoredTensor& codes =
      tensors.take_bytes(name + "_blocks", {shape[0], shape[1], blocks, half});
  const StoredTensor& exponents =
      tensors.take_bytes(name + "_scales", {shape[0], shape[1], blocks});
  const auto read = [&codes, &exponents, blocks](int64_t row, std::byte* target) {
    for (int64_t block = row * blocks; block < (row + 1) * blocks; ++block) {
      const std::byte* pairs = &codes.bytes[block * half];
      const auto code = [&](int i) { return pairs[i / 2] >> (i % 2 * 4) & std::byte{15}; };
      *target++ = exponents.bytes[block];
      for (int i = 0; i < half; ++i) *target++ = code(i) | code(i + half) << 4;
    }
  };
  return {.shape = {shape[0], shape[1], blocks * group_size},
          .format = &formats::mxfp4,
          .open = [read] { return read; },
          .sources = {&codes, &exponents}};
}

// The gate and the up projection alternate, and float experts are stored [in, out].
void arrange_gpt_oss(TensorSet& tensors, DecoderSpec& spec, const Config&) {
  const int64_t count = spec.find_experts()->count;
  const int64_t hidden = spec.find_experts()->expert.hidden;
  const auto stack = [&](const std::string& name, int64_t rows, int64_t columns) {
    return tensors.has(name + "_blocks") ? mxfp4_stack(tensors, name, {count, rows, columns})
                                         : transposed(tensors.take(name, {count, columns, rows}));
  };
  for (size_t i = 0; i < spec.layers.size(); ++i) {
    const std::string name = layer_name(i) + ".mlp.experts.";
    const TensorView weights = stack(name + "gate_up_proj", 2 * hidden, spec.width);
    const TensorView biases = tensors.take(name + "gate_up_proj_bias", {count, 2 * hidden});
    for (const int odd : {0, 1}) {
      const std::string part = name + (odd ? "up_proj" : "gate_proj");
      const auto pick = [odd](int64_t row) { return 2 * row + odd; };
      tensors.put(part + ".weight", picked(weights, {count, hidden, weights.columns()}, pick));
      tensors.put(part + ".bias", changed(picked(biases, {count * hidden}, pick), {count, hidden}));
    }
    tensors.put(name + "down_proj.weight", stack(name + "down_proj", spec.width, hidden));
    tensors.put(name + "down_proj.bias",
                tensors.take(name + "down_proj_bias", {count, spec.width}));
  }
}

void complete_gpt_oss(GgufSettings& settings) {
  if (!settings.has("rope.scaling.yarn_truncate")) settings.set_rope("truncate", "false");
}

}  // namespace

Family gpt_oss() {
  return {.name = "gpt_oss",
          .describe = describe_gpt_oss,
          .folder = {.naming = {.prefix = "model.", .renames = {{"mlp.gate", "mlp.router"}}},
                     .arrange = arrange_gpt_oss},
          .gguf = {.architecture = "gpt-oss",
                   .renames = {{"post_attention_layernorm", "post_attention_norm"}},
                   .complete = complete_gpt_oss}};
}

}  // namespace sprat::families

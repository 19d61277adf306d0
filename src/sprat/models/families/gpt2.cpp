// GPT-2 and DistilGPT2; StarCoder and SantaCoder, whose heads usually share one key and one value;
// and zig-nn's TinyGPT.
#include "sprat/models/family_parts.h"

namespace sprat::families {
namespace {

DecoderSpec with_learned_positions(const Config& given) {
  const Config config =
      given.with_defaults(R"({"hidden_act": "gelu_new", "tie_word_embeddings": true})");
  require(config["add_cross_attention"], false);
  require(config["scale_attn_by_inverse_layer_idx"], false);
  require(config["scale_attn_weights"], true);
  DecoderSpec spec = layer_norm_decoder(config);
  spec.learned_positions = true;
  return spec;
}

DecoderSpec describe_gpt2(const Config& config) {
  DecoderSpec spec = with_learned_positions(config);
  spec.output_outliers = true;
  return spec;
}

// The layers' matrices are stored [in, out].
void arrange_gpt2(TensorSet& tensors, DecoderSpec& spec, const Config&) {
  drop_causal_masks(tensors);
  for (size_t i = 0; i < spec.layers.size(); ++i) {
    const auto turn = [&](const char* module, int64_t rows, int64_t columns) {
      const std::string name = layer_name(i) + module + ".weight";
      // GPTQ and AWQ have already turned those that they quantised.
      if (tensors.has(name) && !tensors.find(name)->is_plain) return;
      tensors.put(name, transposed(tensors.take(name, {columns, rows})));
    };
    turn(".self_attn.qkv_proj", 3 * spec.width, spec.width);
    turn(".self_attn.o_proj", spec.width, spec.width);
    turn(".mlp.up_proj", spec.layers[i].mlp()->hidden, spec.width);
    turn(".mlp.down_proj", spec.width, spec.layers[i].mlp()->hidden);
  }
}

DecoderSpec describe_gpt_bigcode(const Config& config) {
  DecoderSpec spec = with_learned_positions(config);
  if (config["multi_query"].boolean_or(true)) share_key_heads(spec, config, 1);
  return spec;
}

void arrange_gpt_bigcode(TensorSet& tensors, DecoderSpec&, const Config&) {
  drop_causal_masks(tensors);
}

void complete_gpt_bigcode(GgufSettings& settings) {
  settings.set_flag("multi_query", settings.number("attention.head_count_kv") == 1);
}

DecoderSpec describe_tiny_gpt(const Config& config) {
  DecoderSpec spec = with_learned_positions(config);
  spec.output_biased = true;
  spec.slides_context = true;
  spec.cache_type = CacheType::f32;  // it is tiny, and the logits then match zig-nn's
  return spec;
}

TensorNaming gpt2_naming() {
  return {
      .prefix = "transformer.",
      .layers = "h.",
      .renames = {{"embed_tokens", "wte"},
                  {"embed_positions", "wpe"},
                  {"input_layernorm", "ln_1"},
                  {"self_attn.qkv_proj", "attn.c_attn"},
                  {"self_attn.o_proj", "attn.c_proj"},
                  {"post_attention_layernorm", "ln_2"},
                  {"mlp.up_proj", "mlp.c_fc"},
                  {"mlp.down_proj", "mlp.c_proj"},
                  {"norm", "ln_f"}},
  };
}

}  // namespace

Family gpt2() {
  return {.name = "gpt2",
          .describe = describe_gpt2,
          .folder = {.naming = gpt2_naming(), .fuses_inputs = true, .arrange = arrange_gpt2},
          .gguf = {.architecture = "gpt2", .fuses_inputs = true}};
}

Family tiny_gpt() {
  Family family = gpt2();
  family.name = family.gguf.architecture = "tiny_gpt";
  family.describe = describe_tiny_gpt;
  return family;
}

Family gpt_bigcode() {
  return {.name = "gpt_bigcode",
          .describe = describe_gpt_bigcode,
          .folder = {.naming = gpt2_naming(),
                     .fuses_inputs = true,
                     .groups_inputs = true,
                     .arrange = arrange_gpt_bigcode},
          .gguf = {
              .architecture = "starcoder", .fuses_inputs = true, .complete = complete_gpt_bigcode}};
}

}  // namespace sprat::families

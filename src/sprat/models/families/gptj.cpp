// GPT-J: parallel blocks under one norm, and a RoPE that turns neighbours at the start of a head.
#include "sprat/models/family_parts.h"

namespace sprat::families {
namespace {

DecoderSpec describe_gptj(const Config& given) {
  const Config config = given.with_defaults(R"({
      "max_position_embeddings": 2048, "hidden_act": "gelu_new", "rotary_dim": 64})");
  DecoderSpec spec = layer_norm_decoder(config);
  spec.block = Block::parallel_under_one_norm;
  spec.output_biased = true;
  add_rope(spec, config, PartialRope::allowed);
  set_biases(spec, {.attention = false, .mlp = true});
  return spec;
}

void arrange_gptj(TensorSet& tensors, DecoderSpec&, const Config&) { drop_causal_masks(tensors); }

}  // namespace

Family gptj() {
  const TensorNaming naming = {
      .prefix = "transformer.",
      .layers = "h.",
      .renames = {{"embed_tokens", "wte"},
                  {"shared_layernorm", "ln_1"},
                  {"self_attn.o_proj", "attn.out_proj"},
                  {"self_attn", "attn"},
                  {"mlp.up_proj", "mlp.fc_in"},
                  {"mlp.down_proj", "mlp.fc_out"},
                  {"norm", "ln_f"}},
  };
  return {.name = "gptj",
          .describe = describe_gptj,
          .folder = {.naming = naming, .pairs_rows = true, .arrange = arrange_gptj},
          .gguf = {.architecture = "gptj", .pairs_rows = true}};
}

}  // namespace sprat::families

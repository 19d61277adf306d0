#include "sprat/models/gguf_names.h"

#include <algorithm>

namespace sprat {
namespace {

const Renames common_gguf_names = {
    {"embed_tokens", "token_embd"},
    {"embed_positions", "position_embd"},
    {"norm", "output_norm"},
    {"lm_head", "output"},

    {"input_layernorm", "attn_norm"},
    {"shared_layernorm", "attn_norm"},
    {"attention_output_norm", "post_attention_norm"},
    {"post_attention_layernorm", "ffn_norm"},
    {"mlp_output_norm", "post_ffw_norm"},
    {"layer_scalar", "layer_output_scale.weight"},

    {"self_attn.q_proj", "attn_q"},
    {"self_attn.k_proj", "attn_k"},
    {"self_attn.v_proj", "attn_v"},
    {"self_attn.qkv_proj", "attn_qkv"},
    {"self_attn.gate_proj", "attn_gate"},
    {"self_attn.o_proj", "attn_output"},
    {"self_attn.q_norm", "attn_q_norm"},
    {"self_attn.k_norm", "attn_k_norm"},
    {"self_attn.sinks", "attn_sinks.weight"},

    {"self_attn.q_a_proj", "attn_q_a"},
    {"self_attn.q_a_layernorm", "attn_q_a_norm"},
    {"self_attn.q_b_proj", "attn_q_b"},
    {"self_attn.kv_a_proj_with_mqa", "attn_kv_a_mqa"},
    {"self_attn.kv_a_layernorm", "attn_kv_a_norm"},
    {"self_attn.kv_b_proj", "attn_kv_b"},
    {"self_attn.k_b_proj", "attn_k_b"},
    {"self_attn.v_b_proj", "attn_v_b"},

    {"linear_attn.in_proj_qkv", "attn_qkv"},
    {"linear_attn.in_proj_z", "attn_gate"},
    {"linear_attn.in_proj_qkv_z", "attn_qkv_gate"},
    {"linear_attn.in_proj_a", "ssm_alpha"},
    {"linear_attn.in_proj_b", "ssm_beta"},
    {"linear_attn.in_proj_b_a", "ssm_beta_alpha"},
    {"linear_attn.conv1d", "ssm_conv1d"},
    {"linear_attn.rates", "ssm_a"},
    {"linear_attn.dt_bias", "ssm_dt.bias"},
    {"linear_attn.norm", "ssm_norm"},
    {"linear_attn.out_proj", "ssm_out"},
    {"conv", "shortconv"},

    {"mlp.gate_proj", "ffn_gate"},
    {"mlp.up_proj", "ffn_up"},
    {"mlp.down_proj", "ffn_down"},
    {"mlp.gate", "ffn_gate_inp"},
    {"mlp.choice_bias", "exp_probs_b.bias"},
    {"mlp.expert_scales", "ffn_down_exps.scale"},
    {"mlp.experts.gate_proj", "ffn_gate_exps"},
    {"mlp.experts.up_proj", "ffn_up_exps"},
    {"mlp.experts.gate_up_proj", "ffn_gate_up_exps.weight"},
    {"mlp.experts.down_proj", "ffn_down_exps"},
    {"mlp.shared_expert.gate_proj", "ffn_gate_shexp"},
    {"mlp.shared_expert.up_proj", "ffn_up_shexp"},
    {"mlp.shared_expert.down_proj", "ffn_down_shexp"},
    {"mlp.shared_expert_gate", "ffn_gate_inp_shexp"},
    {"router_norm.weight", "ffn_gate_inp.scale"},
    {"pre_feedforward_layernorm_2", "pre_ffw_norm_2"},
    {"post_feedforward_layernorm_1", "post_ffw_norm_1"},
    {"post_feedforward_layernorm_2", "post_ffw_norm_2"},

    {"embed_tokens_per_layer", "per_layer_token_embd"},
    {"per_layer_model_projection", "per_layer_model_proj"},
    {"per_layer_projection_norm", "per_layer_proj_norm"},
    {"per_layer_input_gate", "inp_gate"},
    {"per_layer_projection", "proj"},
    {"post_per_layer_input_norm", "post_norm"},

    {"draft.fc", "nextn.eh_proj"},
    {"draft.pre_fc_norm_embedding", "nextn.enorm"},
    {"draft.pre_fc_norm_hidden", "nextn.hnorm"},
    {"draft.norm", "nextn.shared_head_norm"},
};

}  // namespace

TensorNaming gguf_naming(const Family& family) {
  TensorNaming naming = {.layers = "blk.", .renames = family.gguf.renames};
  naming.renames.insert(naming.renames.end(), common_gguf_names.begin(), common_gguf_names.end());
  return naming;
}

TensorSet gguf_tensors(std::span<const StoredTensor> stored, const Family& family,
                       const std::string& source) {
  TensorSet tensors(stored, gguf_naming(family), source);
  tensors.drop_stored([](std::string_view name) {
    const auto begins = [&](const char* start) { return name.starts_with(start); };
    // A draft layer can do without its copies of the vocabulary's matrices.
    return std::ranges::any_of(std::array{"rope_f", "v.", "a.", "mm.", "mtp."}, begins) ||
           name.ends_with(".nextn.embed_tokens.weight") ||
           name.ends_with(".nextn.shared_head_head.weight");
  });
  tensors.rename_stored(".ssm_dt", ".ssm_dt.bias");  // as some files lack the suffix
  tensors.rename_stored(".ssm_dt.bias.bias", ".ssm_dt.bias");
  return tensors;
}

}  // namespace sprat

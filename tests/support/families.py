"""The settings of a tiny model of every family, with a variant for each further mechanism."""

# ruff: noqa: C408 (keywords make a table that is easier to read)
import dataclasses

LENGTH = 100
WINDOW = 40
ORIGINAL_CONTEXT = 48


@dataclasses.dataclass
class Family:
    model_type: str
    settings: dict
    # The settings around `text_config`, where the checkpoint is multimodal.
    wrapper: dict | None = None
    # Whether experts are saved as transformers holds them, in stacks, and not one by one.
    stacked: bool = False
    # For how many tokens the converter's file still describes the model.
    converted_length: int = LENGTH
    # How far llama.cpp's logits may be from ours; None where it cannot follow these settings.
    peer_tolerance: float | None = 1e-3
    # What published configs hold and the converter needs, but transformers no longer writes.
    published: dict = dataclasses.field(default_factory=dict)

    @property
    def has_draft_head(self):
        return "mtp_num_hidden_layers" in self.settings

    @property
    def is_mxfp4(self):
        return "quantization_config" in self.settings


def rope(kind="default", **settings):
    if kind in ("llama3", "yarn"):
        settings["original_max_position_embeddings"] = ORIGINAL_CONTEXT
    return {"rope_parameters": {"rope_type": kind, "rope_theta": 500.0, **settings}}


def ropes(full):
    sliding = rope(rope_theta=200.0)["rope_parameters"]
    by_type = {"full_attention": full["rope_parameters"], "sliding_attention": sliding}
    return {"rope_parameters": by_type}


def layers(pattern):
    kinds = {"f": "full_attention", "s": "sliding_attention", "l": "linear_attention", "c": "conv"}
    return {"num_hidden_layers": len(pattern), "layer_types": [kinds[mark] for mark in pattern]}


def depth(count):
    return {"num_hidden_layers": count}


SHAPE = dict(vocab_size=258, hidden_size=96, intermediate_size=160, num_hidden_layers=2)
SHAPE |= dict(num_attention_heads=6, num_key_value_heads=2, max_position_embeddings=256)
SHAPE |= dict(bos_token_id=None, pad_token_id=None, eos_token_id=257, **rope())
# llama.cpp derives the head size of Qwen2, Phi-3 and LFM2 from the width, so these set none.
NARROW = SHAPE | dict(rms_norm_eps=1e-3)
LLAMA = NARROW | dict(head_dim=32)
TIED = dict(tie_word_embeddings=True)
SLIDING = dict(sliding_window=WINDOW)
YARN = rope("yarn", factor=4.0)
LLAMA3 = rope("llama3", factor=8.0, low_freq_factor=1.0, high_freq_factor=4.0)
ODD_YARN = rope("yarn", factor=4.0, beta_fast=3.0, beta_slow=0.5, attention_factor=1.3)
QWEN_WINDOW = SLIDING | dict(use_sliding_window=True, max_window_layers=1)

GEMMA = LLAMA | SLIDING | dict(query_pre_attn_scalar=32)
GEMMA2 = GEMMA | depth(3) | rope(rope_theta=10000.0)  # the converter drops any other base
GEMMA2 |= dict(attn_logit_softcapping=3.0, final_logit_softcapping=5.0)
GEMMA3 = GEMMA | depth(7) | ropes(rope())
GEMMA4 = LLAMA | SLIDING | layers("ssf") | dict(global_head_dim=64, final_logit_softcapping=5.0)
GEMMA4 |= ropes(rope("proportional", partial_rotary_factor=0.25)) | dict(pad_token_id=0)
K_IS_V = dict(attention_k_eq_v=True, num_global_key_value_heads=1)
PER_LAYER = dict(hidden_size_per_layer_input=32, vocab_size_per_layer_input=258)
NO_PER_LAYER = dict(hidden_size_per_layer_input=0)
SHARED_KV = layers("sfsfsf") | dict(num_kv_shared_layers=2)
GEMMA_EXPERTS = dict(enable_moe_block=True, num_experts=6, top_k_experts=2)
GEMMA_EXPERTS |= dict(moe_intermediate_size=64)

LONGROPE = rope(
    "longrope",
    partial_rotary_factor=0.75,
    short_factor=[1.0, 1.1, 1.3, 1.4, 1.7, 2.0],
    long_factor=[1.2, 1.9, 2.5, 4.0, 5.5, 7.0],
)
PHI3 = NARROW | LONGROPE | dict(original_max_position_embeddings=ORIGINAL_CONTEXT)
MUSE = LLAMA | SLIDING | depth(5) | dict(output_multiplier=0.8, final_logit_softcapping=5.0)

MIXTRAL = LLAMA | dict(num_local_experts=6, num_experts_per_tok=2, intermediate_size=64)
EXPERTS = dict(num_experts=10, num_experts_per_tok=3, moe_intermediate_size=64)
QWEN3_MOE = LLAMA | EXPERTS | dict(norm_topk_prob=True)
SOME_DENSE = depth(4) | dict(decoder_sparse_step=2, mlp_only_layers=[3], norm_topk_prob=False)
GPT_OSS = MIXTRAL | SLIDING | depth(3) | rope("yarn", factor=4.0, truncate=False)
GPT_OSS_TRUNCATED = GPT_OSS | rope("yarn", factor=4.0, truncate=True)
# Every expert is chosen, or rounding the activations would now and then choose another.
MXFP4 = dict(quantization_config={"quant_method": "mxfp4"}, num_experts_per_tok=6)

# llama.cpp uses rms_norm_eps where transformers fixes 1e-6: in latent and delta-rule norms.
DEEPSEEK = SHAPE | depth(3) | dict(num_key_value_heads=6, first_k_dense_replace=1)
DEEPSEEK |= dict(q_lora_rank=32, kv_lora_rank=64, qk_nope_head_dim=32, qk_rope_head_dim=16)
DEEPSEEK |= dict(v_head_dim=112, n_routed_experts=12, num_experts_per_tok=3, n_shared_experts=2)
DEEPSEEK |= dict(moe_intermediate_size=32, routed_scaling_factor=1.5)
DEEPSEEK |= rope("yarn", factor=4.0, mscale=0.707, mscale_all_dim=0.707)
GROUPS = dict(n_group=4, topk_group=2)
V2_GROUPED = DEEPSEEK | GROUPS | dict(topk_method="group_limited_greedy", rms_norm_eps=1e-2)
V2_GROUPED |= rope("yarn", factor=4.0, mscale=1.2, mscale_all_dim=0.6)
DEEPSEEK_V3 = DEEPSEEK | GROUPS | dict(scoring_func="sigmoid")
DEEPSEEK_V3 |= rope("yarn", factor=4.0, mscale=1.0, mscale_all_dim=1.0)

QWEN3_5 = SHAPE | layers("llfl") | dict(head_dim=64, linear_num_key_heads=2)
QWEN3_5 |= dict(linear_num_value_heads=6, linear_key_head_dim=32, linear_value_head_dim=32)
QWEN3_5 |= rope(partial_rotary_factor=0.25, mrope_section=[3, 3, 2], mrope_interleaved=True)
QWEN3_5_MOE = QWEN3_5 | EXPERTS | dict(shared_expert_intermediate_size=32)
ODD_DELTA = dict(linear_key_head_dim=24, linear_conv_kernel_dim=3, rms_norm_eps=1e-3)
DRAFT_HEAD = dict(mtp_num_hidden_layers=1)

LFM2 = SHAPE | layers("ccfc") | dict(norm_eps=1e-3)
LFM2_WIDTH = dict(intermediate_size=200, block_ffn_dim_multiplier=1.25, block_multiple_of=32)
LFM2_MOE = LFM2 | EXPERTS | dict(num_dense_layers=1)

# The converter assumes an MLP of four times the width in these, and drops RoPE's base.
EARLY = dict(vocab_size=258, hidden_size=96, num_attention_heads=6, num_hidden_layers=2)
EARLY |= dict(bos_token_id=None, eos_token_id=257)
LONG = dict(max_position_embeddings=256)
GPT = EARLY | LONG | dict(layer_norm_epsilon=1e-3)
NEOX = EARLY | LONG | dict(intermediate_size=160, layer_norm_eps=1e-3)
PYTHIA = NEOX | rope(rope_theta=10000.0, partial_rotary_factor=0.25)
ODD_NEOX = NEOX | rope(partial_rotary_factor=0.5) | dict(hidden_act="gelu_fast")
FALCON_7B = GPT | dict(num_kv_heads=1)
FALCON_40B = GPT | dict(new_decoder_architecture=True, num_kv_heads=2)
FALCON_11B = FALCON_40B | rope() | dict(num_ln_in_parallel_attn=1, tie_word_embeddings=False)
# transformers rounds Falcon's ALiBi to bf16, which changes nothing with eight heads.
FALCON_RW = GPT | dict(alibi=True, bias=True, multi_query=False, parallel_attn=False)
FALCON_RW |= dict(num_attention_heads=8, ffn_hidden_size=160)
MPT = EARLY | dict(max_seq_len=256)
REPLIT = MPT | dict(num_attention_heads=4)
ODD_MPT = MPT | dict(expansion_ratio=3, layer_norm_epsilon=1e-3)
ODD_MPT |= dict(attn_config=dict(softmax_scale=0.4))
MOSAIC = dict(published=dict(architectures=["MPTForCausalLM"]))

TOWER = dict(hidden_size=16, intermediate_size=16, num_hidden_layers=1, num_attention_heads=2)
GEMMA3_VISION = dict(vision_config=TOWER | dict(image_size=28, patch_size=14))
GEMMA3_VISION |= dict(mm_tokens_per_image=4)
GEMMA4_VISION = dict(vision_config=TOWER | dict(num_key_value_heads=2, head_dim=8))
GEMMA4_VISION["vision_config"] |= dict(patch_size=2, position_embedding_size=4)
MUSE_VISION = dict(vision_config=TOWER | dict(patch_size=2, pos_emb_height=2, pos_emb_width=2))
MUSE_VISION |= dict(out_hidden_size=64, projector_hidden_size=16)
PIXTRAL_VISION = dict(vision_config=TOWER | dict(image_size=28, patch_size=14, head_dim=8))
QWEN_TOWER = dict(depth=1, hidden_size=16, intermediate_size=16, num_heads=2, patch_size=2)
QWEN_VISION = dict(vision_config=QWEN_TOWER | dict(out_hidden_size=96, num_position_embeddings=4))

FOLDER_ONLY = dict(converted_length=0, peer_tolerance=None)
DROPS_WINDOW = dict(converted_length=WINDOW)
NO_PEER = dict(peer_tolerance=None)
ROUGH_GELU = dict(peer_tolerance=1e-2)  # llama.cpp reads GELU from a table of halves
UNCONVERTED = dict(converted_length=0, **ROUGH_GELU)

FAMILIES = {
    "llama": Family("llama", LLAMA | LLAMA3),
    "mistral3": Family("mistral3", LLAMA | TIED, PIXTRAL_VISION, **FOLDER_ONLY),
    "llama_yarn": Family("llama", LLAMA | ODD_YARN, **NO_PEER),
    "mistral": Family("mistral", LLAMA | SLIDING, **DROPS_WINDOW),
    "smollm3": Family("smollm3", LLAMA | depth(5)),
    "qwen2": Family("qwen2", NARROW | YARN),
    "qwen2_window": Family("qwen2", NARROW | QWEN_WINDOW | TIED, **DROPS_WINDOW),
    "qwen3": Family("qwen3", LLAMA | TIED),
    "gemma2": Family("gemma2", GEMMA2, **ROUGH_GELU),
    "gemma2_scaled": Family("gemma2", GEMMA2 | dict(query_pre_attn_scalar=20), **FOLDER_ONLY),
    "gemma3": Family("gemma3_text", GEMMA3, **ROUGH_GELU),
    "gemma3_multimodal": Family(
        "gemma3", GEMMA3 | ropes(rope("linear", factor=8.0)), GEMMA3_VISION, **ROUGH_GELU
    ),
    "phi3": Family("phi3", PHI3 | TIED),
    "phi3_short": Family("phi3", PHI3 | SLIDING | dict(original_max_position_embeddings=256)),
    "muse_glimmer": Family("muse_glimmer", MUSE, MUSE_VISION),
    "mixtral": Family("mixtral", MIXTRAL),
    "qwen3_moe": Family("qwen3_moe", QWEN3_MOE),
    "qwen3_moe_mixed": Family("qwen3_moe", QWEN3_MOE | SOME_DENSE, stacked=True, **FOLDER_ONLY),
    "gpt_oss": Family("gpt_oss", GPT_OSS, **NO_PEER),
    "gpt_oss_truncated": Family("gpt_oss", GPT_OSS_TRUNCATED),
    "gpt_oss_mxfp4": Family("gpt_oss", GPT_OSS_TRUNCATED | MXFP4, **NO_PEER),
    "deepseek_v2": Family("deepseek_v2", DEEPSEEK),
    "deepseek_v2_lite": Family("deepseek_v2", DEEPSEEK | dict(q_lora_rank=None)),
    "deepseek_v2_grouped": Family("deepseek_v2", V2_GROUPED, **FOLDER_ONLY),
    "deepseek_v3": Family("deepseek_v3", DEEPSEEK_V3),
    "qwen3_5": Family("qwen3_5_text", QWEN3_5),
    "qwen3_5_odd": Family("qwen3_5_text", QWEN3_5 | ODD_DELTA | TIED, **NO_PEER),
    "qwen3_5_multimodal": Family("qwen3_5", QWEN3_5 | DRAFT_HEAD, QWEN_VISION),
    "qwen3_5_moe": Family("qwen3_5_moe_text", QWEN3_5_MOE),
    "qwen3_5_moe_multimodal": Family(
        "qwen3_5_moe", QWEN3_5_MOE | DRAFT_HEAD, QWEN_VISION, stacked=True
    ),
    "gemma4": Family("gemma4_text", GEMMA4 | NO_PER_LAYER | K_IS_V, **ROUGH_GELU),
    "gemma4_shared": Family(
        "gemma4",
        GEMMA4 | PER_LAYER | SHARED_KV | dict(use_double_wide_mlp=True),
        GEMMA4_VISION,
        **ROUGH_GELU,
    ),
    "gemma4_moe": Family("gemma4_text", GEMMA4 | NO_PER_LAYER | GEMMA_EXPERTS, **ROUGH_GELU),
    "gemma4_unified": Family("gemma4_unified", GEMMA4 | K_IS_V, {}, **ROUGH_GELU),
    "lfm2": Family("lfm2", LFM2 | LFM2_WIDTH),
    "lfm2_biased": Family("lfm2", LFM2 | dict(conv_bias=True, conv_L_cache=4), **FOLDER_ONLY),
    "lfm2_moe": Family("lfm2_moe", LFM2_MOE),
    "lfm2_moe_scaled": Family(
        "lfm2_moe",
        LFM2_MOE | dict(routed_scaling_factor=1.5, norm_topk_prob=False, use_expert_bias=False),
        **FOLDER_ONLY,
    ),
    "gptj": Family("gptj", GPT | dict(rotary_dim=10), **FOLDER_ONLY),  # llama.cpp only names it
    "gpt_neox": Family("gpt_neox", PYTHIA, published=dict(rotary_pct=0.25), **ROUGH_GELU),
    "gpt_neox_sequential": Family(
        "gpt_neox", ODD_NEOX | dict(use_parallel_residual=False), **UNCONVERTED
    ),
    "falcon_7b": Family("falcon", FALCON_7B, **ROUGH_GELU),
    "falcon_40b": Family("falcon", FALCON_40B, **ROUGH_GELU),
    "falcon_11b": Family("falcon", FALCON_11B, **UNCONVERTED),
    "falcon_rw": Family("falcon", FALCON_RW, **FOLDER_ONLY),
    "mpt": Family(
        "mpt", MPT | dict(attn_config=dict(clip_qkv=1.5, alibi_bias_max=6)), **MOSAIC, **ROUGH_GELU
    ),
    "mpt_odd": Family("mpt", ODD_MPT, **FOLDER_ONLY),
    "replit": Family("mpt", REPLIT, **MOSAIC, **ROUGH_GELU),
    "gpt_bigcode": Family("gpt_bigcode", GPT, **ROUGH_GELU),
    "gpt_bigcode_multi_head": Family(
        "gpt_bigcode", GPT | dict(multi_query=False, n_inner=160), **UNCONVERTED
    ),
}

"""Tiny random models of the types that old files hold."""
# ruff: noqa: C408 (keywords make a table that is easier to read)

import functools

import torch
import transformers

from support.family_models import spread

SHAPE = dict(hidden_size=96, num_attention_heads=6, num_hidden_layers=2)
CONTEXT = dict(max_position_embeddings=128)
NEOX = SHAPE | CONTEXT | dict(intermediate_size=384)
LLAMA = SHAPE | dict(intermediate_size=288, rms_norm_eps=5e-6)
FALCON = SHAPE | dict(tie_word_embeddings=False)


def turning(share):
    return dict(rope_parameters=dict(rope_theta=10000.0, partial_rotary_factor=share))


MODELS = {
    "gpt2": ("gpt2", SHAPE | CONTEXT),
    "gpt2_untied": ("gpt2", SHAPE | CONTEXT | dict(tie_word_embeddings=False)),
    "starcoder": ("gpt_bigcode", SHAPE | CONTEXT),
    "starcoder_multi_head": ("gpt_bigcode", SHAPE | CONTEXT | dict(multi_query=False)),
    "gptj": ("gptj", SHAPE | CONTEXT | dict(rotary_dim=16)),
    "gptj_partial": ("gptj", SHAPE | CONTEXT | dict(rotary_dim=6)),
    "neox": ("gpt_neox", NEOX | turning(1.0)),
    "neox_sequential": ("gpt_neox", NEOX | turning(1.0) | dict(use_parallel_residual=False)),
    "neox_partial": ("gpt_neox", NEOX | turning(0.25)),
    "mpt": ("mpt", SHAPE | dict(max_seq_len=128, attn_config=dict(clip_qkv=1.5, alibi_bias_max=4))),
    "replit": ("mpt", SHAPE | dict(max_seq_len=128)),
    "llama": ("llama", LLAMA),
    "llama_grouped": ("llama", LLAMA | dict(num_attention_heads=8, num_key_value_heads=1)),
    "falcon_7b": ("falcon", FALCON),
    "falcon_40b": ("falcon", FALCON | dict(new_decoder_architecture=True, num_kv_heads=2)),
}


@functools.cache
def old_model(name, vocab_size, **changes):
    model_type, settings = MODELS[name]
    settings = settings | changes | dict(vocab_size=vocab_size, bos_token_id=0, eos_token_id=0)
    config = transformers.AutoConfig.for_model(model_type, **settings)
    model = transformers.AutoModelForCausalLM.from_config(config).eval()
    torch.manual_seed(0)
    for key, tensor in model.state_dict().items():
        tensor.normal_(*spread(model_type, key, tensor))
    # Loud inputs and quiet biases, or a model soon says the same token for ever.
    for key, tensor in model.named_parameters():
        tensor.data *= 0.3 if key.endswith("bias") else 1
    model.get_input_embeddings().weight.data.normal_()
    return model

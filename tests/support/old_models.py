"""Tiny random models of the types that old files hold, and real vocabularies to go with them."""
# ruff: noqa: C408 (keywords make a table that is easier to read)

import functools
import io
import struct

import torch
import transformers

from support.family_models import spread
from support.old_files import Vocabulary, unspelled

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


def gguf_arrays(path):
    """The arrays among a file's keys. The gguf package takes seconds over a vocabulary."""
    file = io.BytesIO(path.read_bytes())

    def read(code):
        return struct.unpack("<" + code, file.read(struct.calcsize(code)))[0]

    def value(kind):
        if kind == 8:
            return file.read(read("Q")).decode()
        if kind == 9:
            element = read("I")
            return [value(element) for _ in range(read("Q"))]
        return read("BbHhIif?..Qqd"[kind])

    file.seek(16)
    keys = {value(8).removeprefix("tokenizer.ggml."): value(read("I")) for _ in range(read("Q"))}
    return {key: items for key, items in keys.items() if isinstance(items, list)}


@functools.cache
def real_vocabulary(test_data, name):
    """One of llama.cpp's vocabularies, as an old file has it."""
    arrays = gguf_arrays(test_data / "vocab" / f"{name}.gguf")
    if "merges" in arrays:
        return Vocabulary(list(map(unspelled, arrays["tokens"])), merges=arrays["merges"])
    pieces = [piece.replace("▁", " ").encode() for piece in arrays["tokens"][259:]]
    tokens = [" ⁇ ".encode(), b"", b"", *(bytes([byte]) for byte in range(256)), *pieces]
    return Vocabulary(tokens, arrays["scores"])


def unigram_vocabulary(test_data):
    """Llama's pieces, with scores that fall slowly, as log-probabilities do."""
    pieces = [t.replace(b" ", "▁".encode()) for t in real_vocabulary(test_data, "llama-spm").tokens]
    tokens = [b"<unk>", b"<|endoftext|>", b"\n", b"\t", *pieces[259:]]
    return Vocabulary(tokens, [-3 - number**0.5 / 17 for number in range(len(tokens))])


def small_vocabulary(test_data, model):
    """The start of a vocabulary that suits one of MODELS, with its special tokens."""
    if model.startswith(("llama", "replit")):
        is_llama = model.startswith("llama")
        whole = (
            real_vocabulary(test_data, "llama-spm") if is_llama else unigram_vocabulary(test_data)
        )
        letters = [n for n, t in enumerate(whole.tokens) if n > 500 and len(t.decode()) == 1][:100]
        kept = [*range(500), *letters]
        return Vocabulary([whole.tokens[n] for n in kept], [whole.scores[n] for n in kept])
    if model.startswith("falcon"):
        whole = real_vocabulary(test_data, "falcon")
        tokens = whole.tokens[:600]
        merges = [m for m in whole.merges[:600] if unspelled(m.replace(" ", "")) in tokens]
        return Vocabulary(tokens, merges=merges)
    return Vocabulary([*real_vocabulary(test_data, "gpt-2").tokens[:600], b"<|endoftext|>"])

"""A random Llama as ctransformers wants it: GGUF, with its own output matrix and SentencePiece."""

import gguf
import numpy as np

from support.gguf_files import finish
from support.old_vocabularies import gguf_arrays


def write_spm_llama(path, vocabulary_file, kind="f16", width=64, layers=2, heads=4, context=512):
    vocabulary = gguf_arrays(vocabulary_file)
    tokens, scores, types = (vocabulary[key] for key in ("tokens", "scores", "token_type"))
    hidden, key_width = width * 8 // 3 // 32 * 32, width // 2
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_context_length(context)
    writer.add_embedding_length(width)
    writer.add_block_count(layers)
    writer.add_feed_forward_length(hidden)
    writer.add_head_count(heads)
    writer.add_head_count_kv(heads // 2)
    writer.add_rope_dimension_count(width // heads)
    writer.add_layer_norm_rms_eps(1e-5)
    writer.add_tokenizer_model("llama")
    writer.add_token_list(tokens)
    writer.add_token_scores(scores)
    writer.add_token_types(types)
    writer.add_bos_token_id(1)
    writer.add_eos_token_id(2)

    layer = {
        "attn_norm": [width],
        "attn_q": [width, width],
        "attn_k": [key_width, width],
        "attn_v": [key_width, width],
        "attn_output": [width, width],
        "ffn_norm": [width],
        "ffn_gate": [hidden, width],
        "ffn_up": [hidden, width],
        "ffn_down": [width, hidden],
    }
    shapes = {"token_embd": [len(tokens), width], "output_norm": [width]}
    shapes |= {f"blk.{i}.{name}": shape for i in range(layers) for name, shape in layer.items()}
    shapes["output"] = [len(tokens), width]
    random = np.random.default_rng(0)
    for name, shape in shapes.items():
        values = random.standard_normal(shape, np.float32)
        values = 1 + values / 4 if len(shape) == 1 else values / shape[1] ** 0.5
        if name == "output":
            # Few tokens compete, so that near ties are rare, and all of those are ASCII.
            values[:260] /= 10
            values[560:] /= 10
        stored = gguf.GGMLQuantizationType[kind.upper() if len(shape) == 2 else "F32"]
        writer.add_tensor(f"{name}.weight", gguf.quantize(values, stored), raw_dtype=stored)
    finish(writer)
    return path

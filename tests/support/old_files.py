"""Writes a transformers model in the containers that ctransformers reads.

write_old_file("gpt2.bin", model, folder_vocabulary(folder))
"""

import dataclasses
import json
import re
import struct
from pathlib import Path

import gguf
import numpy as np

# The bytes that byte-level BPE spells as themselves come first, and the others follow from U+0100.
VISIBLE = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)]
HIDDEN = [byte for byte in range(256) if byte not in VISIBLE]
BYTE_OF = {chr(b): b for b in VISIBLE} | {chr(256 + i): b for i, b in enumerate(HIDDEN)}

MAGICS = {"ggml": 0x67676D6C, "ggmf": 0x67676D66, "ggjt": 0x67676A74, "ggcc": 0x67676363}
FILE_TYPES = {"f32": 0, "f16": 1, "q4_0": 2, "q4_1": 3, "q8_0": 7, "q5_0": 8, "q5_1": 9}


@dataclasses.dataclass
class Vocabulary:
    tokens: list[bytes]
    scores: list[float] | None = None
    # Each as "left right", spelled as in tokenizer.json.
    merges: list[str] = ()


def unspelled(name):
    """The bytes of a byte-level token. An added token is plain text already."""
    return bytes(map(BYTE_OF.get, name)) if set(name) <= BYTE_OF.keys() else name.encode()


def folder_vocabulary(folder):
    """From a byte-level tokenizer.json."""
    described = json.loads((Path(folder) / "tokenizer.json").read_text())
    tokens = {number: unspelled(name) for name, number in described["model"]["vocab"].items()}
    tokens |= {added["id"]: added["content"].encode() for added in described["added_tokens"]}
    merges = [m if isinstance(m, str) else " ".join(m) for m in described["model"]["merges"]]
    return Vocabulary([tokens[number] for number in range(len(tokens))], merges=merges)


def pack_text(text):
    return struct.pack("<I", len(text)) + text


def pack_integers(*numbers):
    return struct.pack(f"<{len(numbers)}i", *numbers)


def encoded(name, array, kind):
    """A tensor's type and bytes. Vectors and position embeddings stay f32."""
    kind = kind if array.ndim == 2 and name != "model/wpe" else "f32"
    stored = gguf.GGMLQuantizationType[kind.upper()]
    return stored, gguf.quantize(np.ascontiguousarray(array), stored).tobytes()


def gpt2_layout(config, tensors):
    width, heads = config.n_embd, config.n_head
    renamed = {}
    for name, array in tensors.items():
        if name == "lm_head.weight":
            renamed |= {} if config.tie_word_embeddings else {"model/lm_head": array}
            continue
        *module, part = name.removeprefix("transformer.").replace("h.", "h").split(".")
        if config.model_type == "gpt2" and module[-1].startswith("c_"):
            array = array.T
        if module[-1] == "c_attn" and config.model_type == "gpt_bigcode":
            if config.multi_query:
                queries, keys, values = np.split(array, [width, width + width // heads])
                array = np.concatenate([queries, *[keys] * heads, *[values] * heads])
            else:
                array = array.reshape(heads, 3, -1).swapaxes(0, 1).reshape(array.shape)
        if module[0] not in ("wte", "wpe"):
            module.append("b" if part == "bias" else "g" if module[-1].startswith("ln") else "w")
        renamed["/".join(["model", *module])] = array
    return pack_integers(
        config.vocab_size, config.n_positions, width, heads, config.n_layer
    ), renamed


def gptj_layout(config, tensors):
    sizes = config.vocab_size, config.n_positions, config.n_embd, config.n_head, config.n_layer
    return pack_integers(*sizes, config.rotary_dim), tensors


def neox_layout(config, tensors):
    width, heads = config.hidden_size, config.num_attention_heads
    sizes = config.vocab_size, config.max_position_embeddings, width, heads
    rotary = int(width // heads * config.rope_parameters["partial_rotary_factor"])
    renamed = {name.replace("lm_head", "embed_out"): array for name, array in tensors.items()}
    return pack_integers(
        *sizes, config.num_hidden_layers, rotary, config.use_parallel_residual
    ), renamed


def replit_layout(config, tensors):
    sizes = config.d_model, config.max_seq_len, config.n_heads, config.n_layers, config.vocab_size
    return pack_integers(*sizes), {k: v for k, v in tensors.items() if k != "lm_head.weight"}


def mpt_layout(config, tensors):
    header, tensors = replit_layout(config, tensors)
    attention = config.attn_config
    return header + struct.pack("<ff", attention.alibi_bias_max, attention.clip_qkv or 0), tensors


def paired_rows(config, tensors):
    """Llama's files have the elements that turn together side by side."""
    half = config.hidden_size // config.num_attention_heads // 2
    return {
        name: array.reshape(-1, 2, half, array.shape[1]).swapaxes(1, 2).reshape(array.shape)
        if re.search("[qk]_proj", name)
        else array
        for name, array in tensors.items()
    }


def llama_layout(config, tensors):
    names = {
        "model.": "",
        "embed_tokens": "tok_embeddings",
        "lm_head": "output",
        "input_layernorm": "attention_norm",
        "post_attention_layernorm": "ffn_norm",
        **{f"self_attn.{part}_proj": f"attention.w{part}" for part in "qkvo"},
        "mlp.gate_proj": "feed_forward.w1",
        "mlp.down_proj": "feed_forward.w2",
        "mlp.up_proj": "feed_forward.w3",
    }
    pattern = "|".join(map(re.escape, names))
    renamed = {
        re.sub(pattern, lambda found: names[found[0]], name): array
        for name, array in paired_rows(config, tensors).items()
    }
    width, heads = config.hidden_size, config.num_attention_heads
    # The MLP's width is 8/3 of the model's, rounded up to a multiple of the third number.
    sizes = config.vocab_size, width, config.intermediate_size, heads, config.num_hidden_layers
    return pack_integers(*sizes, width // heads), renamed


def falcon_layout(config, tensors):
    width, heads = config.hidden_size, config.num_attention_heads
    groups = config.num_kv_heads if config.new_decoder_architecture else 1
    for name in [name for name in tensors if "query_key_value" in name]:
        parts = np.split(tensors[name].reshape(groups, heads // groups + 2, -1), [-2, -1], axis=1)
        tensors[name] = np.concatenate([part.reshape(-1, width) for part in parts])
    sizes = config.vocab_size, width, heads, groups, config.num_hidden_layers
    return pack_integers(*sizes, 40 if config.new_decoder_architecture else 7), tensors


LAYOUTS = {
    "gpt2": gpt2_layout,
    "gpt_bigcode": gpt2_layout,
    "gptj": gptj_layout,
    "gpt_neox": neox_layout,
    "mpt": mpt_layout,
    "replit": replit_layout,
    "llama": llama_layout,
    "falcon": falcon_layout,
}


def arrays_of(model):
    return {name: tensor.float().numpy() for name, tensor in model.state_dict().items()}


def write_old_file(path, model, vocabulary, container="ggml", kind="f16"):
    """`container` is ggml, ggmf1, ggjt1 to ggjt3 or ggcc10, and `kind` the type of the matrices.

    An MPT model whose vocabulary has scores is written as Replit.
    """
    family = model.config.model_type
    family = "replit" if family == "mpt" and vocabulary.scores else family
    header, tensors = LAYOUTS[family](model.config, arrays_of(model))
    magic, version = container[:4], container[4:]
    file_type = FILE_TYPES[kind] + (2000 if magic == "ggml" and kind.startswith("q") else 0)
    tokens = vocabulary.tokens + [b""] * (model.config.vocab_size - len(vocabulary.tokens))
    scores = vocabulary.scores
    if family == "falcon" and magic != "ggml":
        scores = [0] * len(tokens)

    with open(path, "wb") as file:
        file.write(pack_integers(MAGICS[magic], *([int(version)] if version else [])))
        file.write(header + pack_integers(file_type))
        if magic == "ggcc":
            file.write(pack_integers(len(vocabulary.merges)))
        if family in ("gpt2", "gpt_bigcode", "gptj"):
            file.write(pack_integers(len(tokens)))
        for number, token in enumerate(tokens):
            file.write(pack_text(token.decode("latin-1").encode() if family == "mpt" else token))
            file.write(struct.pack("<f", scores[number]) if scores else b"")
        if magic == "ggcc":
            file.write(pack_integers(len(vocabulary.merges)))
            for merge in vocabulary.merges:
                file.writelines(pack_text(side.encode()) for side in merge.split(" "))
        for name, array in tensors.items():
            stored, data = encoded(name, array, kind)
            file.write(pack_integers(array.ndim, len(name), stored, *array.shape[::-1]))
            file.write(name.encode())
            file.write(bytes(-file.tell() % 32 if magic in ("ggjt", "ggcc") else 0) + data)
    return path


def write_gguf_v1(source, target):
    """Rewrites a GGUF file in version 1, whose counts, lengths and sizes have 32 bits."""
    reader = gguf.GGUFReader(source)
    fields = [field for key, field in reader.fields.items() if not key.startswith("GGUF.")]
    header = b"GGUF" + pack_integers(1, len(reader.tensors), len(fields))
    for field in fields:
        header += pack_text(field.name.encode()) + pack_integers(*field.types)
        header += pack_integers(len(field.data)) if len(field.types) > 1 else b""
        pack = pack_text if field.types[-1] == gguf.GGUFValueType.STRING else bytes
        header += b"".join(pack(field.parts[index].tobytes()) for index in field.data)
    for tensor in reader.tensors:
        header += pack_text(tensor.name.encode())
        header += pack_integers(len(tensor.shape), *tensor.shape, tensor.tensor_type)
        header += struct.pack("<Q", tensor.data_offset - reader.data_offset)
    data = Path(source).read_bytes()[reader.data_offset :]
    Path(target).write_bytes(header + bytes(-len(header) % 32) + data)
    return target

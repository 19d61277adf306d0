"""Writes GGUF files with the gguf package."""

import gguf
import numpy as np


def finish(writer):
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def rewrite(source, target, change=None, metadata=None, **writing):
    """`change(name, array)` gives a tensor's new type or None; `metadata` adds or replaces keys."""
    reader = gguf.GGUFReader(source)
    metadata = dict(metadata or {})
    architecture = metadata.pop("general.architecture", None)
    writer = gguf.GGUFWriter(
        target, architecture or reader.fields["general.architecture"].contents(), **writing
    )
    for key, field in reader.fields.items():
        if not key.startswith("GGUF.") and key != "general.architecture" and key not in metadata:
            element = field.types[1] if len(field.types) > 1 else None
            writer.add_key_value(key, field.contents(), field.types[0], element)
    for key, value in metadata.items():
        writer.add_key_value(key, value, gguf.GGUFValueType.get_type(value))
    for tensor in reader.tensors:
        array = np.array(gguf.dequantize(tensor.data, tensor.tensor_type), np.float32)
        kind = gguf.GGMLQuantizationType[(change and change(tensor.name, array) or "f32").upper()]
        writer.add_tensor(tensor.name, gguf.quantize(array, kind), raw_dtype=kind)
    finish(writer)
    return target


def matrices_as(kind):
    return lambda name, array: kind if array.ndim == 2 else None


def write_blank_llama(path, kind="f32", **writing):
    writer = gguf.GGUFWriter(path, "llama", **writing)
    writer.add_block_count(1)
    writer.add_context_length(16)
    writer.add_embedding_length(32)
    writer.add_feed_forward_length(32)
    writer.add_head_count(2)
    writer.add_token_list(["a", "b"])
    for name in ("output_norm", "blk.0.attn_norm", "blk.0.ffn_norm"):
        writer.add_tensor(f"{name}.weight", np.ones(32, np.float32))
    kind = gguf.GGMLQuantizationType[kind.upper()]
    layer = ("attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down")
    for name in ("token_embd", *(f"blk.0.{part}" for part in layer)):
        blocks = np.zeros(gguf.quant_shape_to_byte_shape((32, 32), kind), np.uint8)
        writer.add_tensor(f"{name}.weight", blocks, raw_dtype=kind)
    finish(writer)
    return path

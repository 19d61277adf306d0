"""Models of a real shape with random weights and no tokenizer. Speed does not depend on the values.

Quantising a billion weights takes minutes. So llama-quantize gets a sample with a few rows of each
matrix, from which it still chooses each one's format, and the sample's rows are then repeated.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import gguf
import numpy as np
from numpy.typing import NDArray

SAMPLE_ROWS = 61


@dataclass(frozen=True)
class Shape:
    architecture: str
    settings: dict[str, int | float | list[int]]
    matrices: dict[str, tuple[int, ...]]
    """What is quantised, outermost dimension first."""
    floats: dict[str, NDArray[np.float32]]


def llama_1b() -> Shape:
    """Llama 3.2 1B."""
    vocabulary, width, hidden, layers, kv_width = 128256, 2048, 8192, 16, 512
    layer = {
        "attn_q": (width, width),
        "attn_k": (kv_width, width),
        "attn_v": (kv_width, width),
        "attn_output": (width, width),
        "ffn_gate": (hidden, width),
        "ffn_up": (hidden, width),
        "ffn_down": (width, hidden),
    }
    settings: dict[str, int | float | list[int]] = {
        "vocab_size": vocabulary,
        "context_length": 8192,
        "embedding_length": width,
        "feed_forward_length": hidden,
        "block_count": layers,
        "attention.head_count": 32,
        "attention.head_count_kv": 8,
        "attention.layer_norm_rms_epsilon": 1e-5,
    }
    matrices: dict[str, tuple[int, ...]] = {"token_embd.weight": (vocabulary, width)}
    floats = {"output_norm.weight": np.ones(width, np.float32)}
    for i in range(layers):
        matrices |= {f"blk.{i}.{name}.weight": shape for name, shape in layer.items()}
        for name in ("attn_norm", "ffn_norm"):
            floats[f"blk.{i}.{name}.weight"] = np.ones(width, np.float32)
    return Shape("llama", settings, matrices, floats)


SHAPES: dict[str, Callable[[], Shape]] = {"1B": llama_1b}


def write(path: Path, shape: Shape, add_matrices: Callable[[gguf.GGUFWriter], None]) -> None:
    writer = gguf.GGUFWriter(path, shape.architecture)
    writer.add_tokenizer_model("none")
    for name, value in shape.settings.items():
        key = f"{shape.architecture}.{name}"
        if isinstance(value, list):
            writer.add_array(key, value)
        elif isinstance(value, float):
            writer.add_float32(key, value)
        else:
            writer.add_uint32(key, value)
    add_matrices(writer)
    for name, values in shape.floats.items():
        writer.add_tensor(name, values)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def write_sample(path: Path, shape: Shape) -> None:
    random = np.random.default_rng(0)

    def add_matrices(writer: gguf.GGUFWriter) -> None:
        for name, (*stack, _, columns) in shape.matrices.items():
            rows = math.ceil(SAMPLE_ROWS / math.prod(stack)) + 1
            values = random.normal(0, 0.02, (*stack, rows, columns))
            writer.add_tensor(name, values.astype(np.float16))

    write(path, shape, add_matrices)


def write_from_sample(path: Path, shape: Shape, sample: Path) -> None:
    def add_matrices(writer: gguf.GGUFWriter) -> None:
        for tensor in gguf.GGUFReader(sample).tensors:
            if tensor.name in shape.matrices:
                sizes = (*shape.matrices[tensor.name][:-1], tensor.data.shape[-1])
                rows = np.resize(tensor.data, sizes)
                writer.add_tensor(tensor.name, rows, raw_dtype=tensor.tensor_type)

    write(path, shape, add_matrices)

"""Models of a real shape with random weights and no tokenizer. Speed does not depend on the values.

Quantising a billion weights takes minutes. So llama-quantize gets a sample with a few rows of each
matrix, from which it still chooses each one's format, and the sample's rows are then repeated.
"""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import gguf
import numpy as np
from numpy.typing import ArrayLike, NDArray

SAMPLE_ROWS = 61


@dataclass(frozen=True)
class Shape:
    architecture: str
    settings: dict[str, int | float | list[int]]
    matrices: dict[str, tuple[int, ...]]
    """What is quantised, outermost dimension first."""
    floats: dict[str, ArrayLike]


def llama(vocabulary: int, width: int, hidden: int, layers: int, heads: int) -> Shape:
    """Llama 3, with its output matrix tied to the embedding."""
    kv_width = width // 4
    layer = {
        "attn_q": (width, width),
        "attn_k": (kv_width, width),
        "attn_v": (kv_width, width),
        "attn_output": (width, width),
        **gated_mlp("", hidden=hidden, width=width),
    }
    settings: dict[str, int | float | list[int]] = {
        "vocab_size": vocabulary,
        "context_length": 8192,
        "embedding_length": width,
        "feed_forward_length": hidden,
        "block_count": layers,
        "attention.head_count": heads,
        "attention.head_count_kv": heads // 4,
        "attention.layer_norm_rms_epsilon": 1e-5,
    }
    matrices: dict[str, tuple[int, ...]] = {"token_embd.weight": (vocabulary, width)}
    floats: dict[str, ArrayLike] = {"output_norm.weight": np.ones(width)}
    for i in range(layers):
        matrices |= {f"blk.{i}.{name}.weight": shape for name, shape in layer.items()}
        for name in ("attn_norm", "ffn_norm"):
            floats[f"blk.{i}.{name}.weight"] = np.ones(width)
    return Shape("llama", settings, matrices, floats)


def llama_1b() -> Shape:
    """Llama 3.2 1B."""
    return llama(vocabulary=128256, width=2048, hidden=8192, layers=16, heads=32)


def hybrid(
    architecture: str, sizes: dict[str, int], mlp: dict[str, tuple[int, ...]], value_heads: int
) -> Shape:
    """Qwen3.5, under the names that the converter gives it: three delta layers in each four."""
    width, heads = sizes["embedding_length"], sizes["attention.head_count"]
    head, kv_heads, key_heads, state, taps = 256, 2, 16, 128, 4
    values = value_heads * state
    convolved = 2 * key_heads * state + values
    settings: dict[str, int | float | list[int]] = {
        **sizes,
        "context_length": 262144,
        "attention.head_count_kv": kv_heads,
        "attention.key_length": head,
        "attention.value_length": head,
        "attention.layer_norm_rms_epsilon": 1e-6,
        "rope.dimension_count": 64,
        "rope.dimension_sections": [11, 11, 10, 0],
        "rope.freq_base": 1e7,
        "full_attention_interval": 4,
        "ssm.conv_kernel": taps,
        "ssm.state_size": state,
        "ssm.group_count": key_heads,
        "ssm.time_step_rank": value_heads,
        "ssm.inner_size": values,
    }
    attention = {
        "attn_q": (2 * heads * head, width),
        "attn_k": (kv_heads * head, width),
        "attn_v": (kv_heads * head, width),
        "attn_output": (width, heads * head),
    }
    delta = {"ssm_out": (width, values)}
    if "expert_count" in sizes:
        delta |= {"attn_qkv": (convolved, width), "attn_gate": (values, width)}
        delta |= {"ssm_alpha": (value_heads, width), "ssm_beta": (value_heads, width)}
    else:
        delta |= {"attn_qkv_gate": (convolved + values, width)}
        delta |= {"ssm_beta_alpha": (2 * value_heads, width)}

    random = np.random.default_rng(0)
    matrices: dict[str, tuple[int, ...]] = {"token_embd.weight": (sizes["vocab_size"], width)}
    floats: dict[str, ArrayLike] = {"output_norm.weight": np.ones(width)}
    for i in range(sizes["block_count"]):
        small: dict[str, ArrayLike] = {}
        small["attn_norm.weight"] = small["post_attention_norm.weight"] = np.ones(width)
        if i % 4 == 3:
            small["attn_q_norm.weight"] = small["attn_k_norm.weight"] = np.ones(head)
        else:
            small["ssm_a"], small["ssm_dt.bias"] = np.full(value_heads, -0.1), np.zeros(value_heads)
            small["ssm_conv1d.weight"] = random.normal(0, 0.5, (convolved, taps))
            small["ssm_norm.weight"] = np.ones(state)
        if "expert_count" in sizes:
            small["ffn_gate_inp.weight"] = random.normal(0, 0.02, (sizes["expert_count"], width))
            small["ffn_gate_inp_shexp.weight"] = random.normal(0, 0.02, width)
        layer = mlp | (attention if i % 4 == 3 else delta)
        matrices |= {f"blk.{i}.{name}.weight": shape for name, shape in layer.items()}
        floats |= {f"blk.{i}.{name}": tensor for name, tensor in small.items()}
    return Shape(architecture, settings, matrices, floats)


def gated_mlp(suffix: str, *stack: int, hidden: int, width: int) -> dict[str, tuple[int, ...]]:
    inward, outward = (*stack, hidden, width), (*stack, width, hidden)
    return {f"ffn_gate{suffix}": inward, f"ffn_up{suffix}": inward, f"ffn_down{suffix}": outward}


def dense_hybrid() -> Shape:
    """Qwen3.5 0.8B."""
    sizes = {"vocab_size": 248320, "embedding_length": 1024, "feed_forward_length": 3584}
    sizes |= {"block_count": 24, "attention.head_count": 8}
    return hybrid("qwen35", sizes, gated_mlp("", hidden=3584, width=1024), value_heads=16)


def hybrid_with_experts() -> Shape:
    """Four layers of Qwen3.5 35B-A3B, with a quarter of its experts and a smaller vocabulary."""
    sizes = {"vocab_size": 32000, "embedding_length": 2048, "block_count": 4}
    sizes |= {"attention.head_count": 16, "expert_count": 64, "expert_used_count": 8}
    sizes |= {"expert_feed_forward_length": 512, "expert_shared_feed_forward_length": 512}
    mlp = gated_mlp("_exps", 64, hidden=512, width=2048)
    mlp |= gated_mlp("_shexp", hidden=512, width=2048)
    shape = hybrid("qwen35moe", sizes, mlp, value_heads=32)
    shape.matrices["output.weight"] = shape.matrices["token_embd.weight"]
    return shape


SHAPES: dict[str, Callable[[], Shape]] = {
    "1B": llama_1b,
    "hybrid": dense_hybrid,
    "experts": hybrid_with_experts,
}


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
        writer.add_tensor(name, np.asarray(values, np.float32))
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


@functools.cache
def random_blocks(kind: gguf.GGMLQuantizationType, rows: int, columns: int) -> NDArray[np.uint8]:
    """Any bytes make a Q4_K or Q6_K block. Its f16 scales then give a deviation of about 0.02."""
    values, size = gguf.GGML_QUANT_SIZES[kind]
    sizes = (min(rows, 1021), columns // values, size)
    blocks = np.random.default_rng(0).integers(256, size=sizes, dtype=np.uint8)
    if kind == gguf.GGMLQuantizationType.Q4_K:
        blocks[..., :4] = np.array([8e-5, 7.5 * 8e-5], np.float16).view(np.uint8)
    else:
        blocks[..., -2:] = np.array([1.5e-5], np.float16).view(np.uint8)
    return np.resize(blocks, (rows, columns // values * size))


def write_q4_k_m(path: Path, shape: Shape) -> None:
    """A Llama in the mix of formats that llama-quantize gives it, where that program is absent."""
    layers = sum(name.endswith("attn_v.weight") for name in shape.matrices)
    middle = range(layers // 8, 7 * layers // 8)
    finer = {"output.weight"}
    for i in set(range(layers)) - set(middle) | set(middle[2::3]):
        finer |= {f"blk.{i}.attn_v.weight", f"blk.{i}.ffn_down.weight"}

    def add_matrices(writer: gguf.GGUFWriter) -> None:
        for name, sizes in shape.matrices.items():
            kind = gguf.GGMLQuantizationType["Q6_K" if name in finer else "Q4_K"]
            writer.add_tensor(name, random_blocks(kind, *sizes), raw_dtype=kind)

    write(path, shape, add_matrices)

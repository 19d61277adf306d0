"""The GGUF files that both engines are measured on, made once by llama.cpp's own tools."""

import os
import subprocess
import sys
from pathlib import Path

import gguf
import numpy as np
from huggingface_hub import snapshot_download

SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"
PEER_SOURCE = Path(os.environ["SPRAT_PEER_SOURCE"])
PEER_PROGRAMS = Path(os.environ["SPRAT_PEER_BUILD"]) / "bin"
FOLDER = PEER_PROGRAMS.parents[2] / "models"
SPRAT = Path(__file__).resolve().parents[1] / "build" / "sprat"


def output_of(*command: str | int | Path) -> str:
    process = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    if process.returncode != 0:
        sys.exit(f"{command[0]} failed:\n{process.stderr[-2000:]}")
    return process.stdout


def hub_folder(repository: str) -> Path:
    patterns = ["*.json", "merges.txt", "model.safetensors"]
    return Path(snapshot_download(repository, allow_patterns=patterns, ignore_patterns=["*/*"]))


def write_random_1b(path: Path) -> None:
    """The shape of Llama 3.2 1B, with no tokenizer. Speed does not depend on the values."""
    vocabulary, width, hidden, layers, kv_width = 128256, 2048, 8192, 16, 512
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_tokenizer_model("none")
    writer.add_vocab_size(vocabulary)
    writer.add_context_length(8192)
    writer.add_embedding_length(width)
    writer.add_feed_forward_length(hidden)
    writer.add_block_count(layers)
    writer.add_head_count(32)
    writer.add_head_count_kv(8)
    writer.add_layer_norm_rms_eps(1e-5)

    noise = np.random.default_rng(0).normal(0, 0.02, 2**20 + 1).astype(np.float16)
    matrices = {"attn_q": (width, width), "attn_output": (width, width)}
    matrices |= {"attn_k": (kv_width, width), "attn_v": (kv_width, width)}
    matrices |= {
        "ffn_gate": (hidden, width),
        "ffn_up": (hidden, width),
        "ffn_down": (width, hidden),
    }
    writer.add_tensor("token_embd.weight", np.resize(noise, (vocabulary, width)))
    writer.add_tensor("output_norm.weight", np.ones(width, np.float32))
    for layer in range(layers):
        for name in ("attn_norm", "ffn_norm"):
            writer.add_tensor(f"blk.{layer}.{name}.weight", np.ones(width, np.float32))
        for name, shape in matrices.items():
            writer.add_tensor(f"blk.{layer}.{name}.weight", np.resize(noise, shape))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def gguf_file(model: str, kind: str) -> Path:
    """`model` is "135M" or "1B"; `kind` is "F16" or a type of llama-quantize's."""
    path = FOLDER / f"{model}-{kind}.gguf"
    if not path.exists():
        print(f"making {path.name}", file=sys.stderr)
        FOLDER.mkdir(parents=True, exist_ok=True)
        part = path.with_suffix(".part")
        if (model, kind) == ("1B", "F16"):
            write_random_1b(part)
        elif kind == "F16":
            converter = PEER_SOURCE / "convert_hf_to_gguf.py"
            source = hub_folder(SMOLLM2)
            output_of(sys.executable, converter, source, "--outtype", "f16", "--outfile", part)
        else:
            output_of(PEER_PROGRAMS / "llama-quantize", gguf_file(model, "F16"), part, kind)
        part.rename(path)
    return path

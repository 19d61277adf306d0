"""What sprat's quantiser and kernels cost in quality, as ratios to llama.cpp's.

Both quantisers' files are scored by sprat against the F16 model. llama.cpp then reads sprat's file,
which shows whether it finds the same tokens and the same perplexity.
"""

import argparse
import json
import os
import re
import shutil
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

from models import (
    FOLDER,
    PEER_PROGRAMS,
    PEER_SOURCE,
    SMOLLM2,
    SPRAT,
    gguf_file,
    hub_folder,
    output_of,
)
from safetensors.numpy import load_file, save_file
from tokenizers import Tokenizer

# SmolLM2's width is no multiple of 256, so most of its matrices cannot take the K formats.
MODELS = {"135M": SMOLLM2, "gpt2": "openai-community/gpt2"}
TYPES = ["q8_0", "q6_k", "q5_k_m", "q5_k_s", "q5_1", "q5_0", "q4_k_m", "q4_k_s", "q4_1", "q4_0"]
TYPES += ["iq4_nl", "iq4_xs", "q3_k_m", "q3_k_s", "q2_k"]
TEXT = Path(os.environ["SPRAT_TEST_DATA"]) / "text" / "wikitext-2-test.txt"


def convert_gpt2(scratch: Path) -> None:
    """The converter does not know the attention masks that GPT-2's file holds."""
    path = FOLDER / "gpt2-F16.gguf"
    if path.exists():
        return
    folder = Path(shutil.copytree(hub_folder(MODELS["gpt2"]), scratch / "gpt2"))
    tensors = load_file(folder / "model.safetensors")
    weights = {name: tensors[name] for name in tensors if not name.endswith(".attn.bias")}
    save_file(weights, folder / "model.safetensors")
    FOLDER.mkdir(parents=True, exist_ok=True)
    converter = PEER_SOURCE / "convert_hf_to_gguf.py"
    part = path.with_suffix(".part")
    output_of(sys.executable, converter, folder, "--outtype", "f16", "--outfile", part)
    part.rename(path)


def score(path: Path, model: str, chunks: int) -> dict[str, float]:
    work = ["--against", str(gguf_file(model, "F16")), "--chunks", str(chunks), "--json"]
    return dict(json.loads(output_of(SPRAT, "perplexity", path, TEXT, *work)))


def peer_score(path: Path, chunks: int) -> tuple[float, list[int]]:
    """The perplexity, and the tokens that it was measured on."""
    record = path.with_suffix(".logits")
    work = ["-c", 512, "-b", 512, "--chunks", chunks, "--save-all-logits", record]
    work += ["-t", len(os.sched_getaffinity(0))]
    command = [PEER_PROGRAMS / "llama-perplexity", "-m", path, "-f", TEXT, *work]
    process = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    found = re.search(r"Final estimate: PPL = ([\d.]+)", process.stdout + process.stderr)
    if not found:
        sys.exit(f"llama-perplexity failed:\n{process.stderr[-2000:]}")
    with record.open("rb") as file:
        _, context, _, count = struct.unpack("<8s3i", file.read(20))
        tokens = struct.unpack(f"<{context * count}i", file.read(4 * context * count))
    record.unlink()
    return float(found[1]), list(tokens)


def measure(model: str, kind: str, chunks: int, scratch: Path) -> str:
    source = hub_folder(MODELS[model])
    path, peer_path = scratch / "sprat.gguf", gguf_file(model, kind.upper())
    output_of(SPRAT, "quantize", source, path, "--type", kind, "--overwrite")
    ours, theirs = score(path, model, chunks), score(peer_path, model, chunks)
    peer_perplexity, peer_tokens = peer_score(path, chunks)
    tokens = Tokenizer.from_file(str(source / "tokenizer.json")).encode(TEXT.read_text()).ids
    cells = [
        model,
        kind,
        f"{path.stat().st_size / peer_path.stat().st_size:.3f}x",
        f"{ours['kl_divergence']:.4f}",
        f"{theirs['kl_divergence']:.4f}",
        f"{ours['kl_divergence'] / theirs['kl_divergence']:.2f}x",
        f"{ours['perplexity']:.2f}",
        f"{ours['perplexity'] / peer_perplexity - 1:+.2%}",
        "same" if tokens[: len(peer_tokens)] == peer_tokens else "DIFFERENT",
    ]
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", choices=list(MODELS), default=list(MODELS))
    parser.add_argument("--types", nargs="+", choices=TYPES, default=TYPES)
    parser.add_argument("--chunks", type=int, default=32)
    arguments = parser.parse_args()

    print(f"{arguments.chunks} chunks of 512 tokens of WikiText-2\n")
    print("| Model | Type | Size | KL | llama-quantize | Ratio | Perplexity | Over peer | Tokens |")
    print("|---|---|--:|--:|--:|--:|--:|--:|---|")
    with tempfile.TemporaryDirectory() as scratch:
        if "gpt2" in arguments.models:
            convert_gpt2(Path(scratch))
        for model in arguments.models:
            for kind in arguments.types:
                print(measure(model, kind, arguments.chunks, Path(scratch)), flush=True)


if __name__ == "__main__":
    main()

"""The GGUF files that both engines are measured on, made once by llama.cpp's own tools."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import random_models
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


def quantise(source: Path, target: Path, kind: str) -> None:
    options = []
    if kind == "MXFP4":  # which the peer's own mix gives only to experts
        kind, options = "Q4_0", ["--tensor-type", "blk=mxfp4"]
    output_of(PEER_PROGRAMS / "llama-quantize", *options, source, target, kind)


def write_random(path: Path, model: str, kind: str) -> None:
    shape = random_models.SHAPES[model]()
    with tempfile.TemporaryDirectory() as folder:
        floats, sample = Path(folder, "floats.gguf"), Path(folder, "sample.gguf")
        random_models.write_sample(floats, shape)
        quantise(floats, sample, kind)
        random_models.write_from_sample(path, shape, sample)


def kept_file(name: str, write: Callable[[Path], object]) -> Path:
    """Has `write` make the file, unless an earlier run finished it."""
    path = FOLDER / name
    if not path.exists():
        print(f"making {name}", file=sys.stderr)
        FOLDER.mkdir(parents=True, exist_ok=True)
        part = path.with_suffix(".part")
        write(part)
        part.rename(path)
    return path


def gguf_file(model: str, kind: str) -> Path:
    """`model` is "135M" or a random one; `kind` is "F16" or a type of llama-quantize's."""

    def write(path: Path) -> None:
        if model in random_models.SHAPES:
            write_random(path, model, kind)
        elif kind == "F16":
            converter = PEER_SOURCE / "convert_hf_to_gguf.py"
            source = hub_folder(SMOLLM2)
            output_of(sys.executable, converter, source, "--outtype", "f16", "--outfile", path)
        else:
            quantise(gguf_file(model, "F16"), path, kind)

    return kept_file(f"{model}-{kind}.gguf", write)

"""The files of small repositories, and a way to locate them as the commands do."""

import json
import tempfile
from pathlib import Path

import gguf
import numpy as np
import safetensors.numpy

from support.gguf_files import finish
from support.program import BUILD, output

LOCATE = BUILD / "tests" / "locate"
TINY = "acme/tiny"
QUANTS = "acme/tiny-GGUF"


def locate(name, needs="weights", **options):
    location = json.loads(output(name, needs, program=LOCATE, **options))
    return {**location, "path": Path(location["path"])}


def contents(folder):
    return {
        str(path.relative_to(folder)): path.read_bytes()
        for path in Path(folder).rglob("*")
        if not path.is_dir()
    }


def noise(seed, count=100_000):
    return np.random.default_rng(seed).random(count, np.float32)


def safetensors_bytes(seed, metadata=None):
    return safetensors.numpy.save({f"tensor{seed}": noise(seed)}, metadata)


def gguf_bytes(seed, words=10, count=1000):
    with tempfile.TemporaryDirectory() as folder:
        writer = gguf.GGUFWriter(Path(folder) / "model.gguf", "llama")
        writer.add_token_list([f"{number:0500}" for number in range(words)])
        writer.add_tensor("weight", noise(seed, count))
        finish(writer)
        return (Path(folder) / "model.gguf").read_bytes()


TEXT_FILES = {
    "config.json": b'{"model_type": "llama"}',
    "generation_config.json": b'{"eos_token_id": 2}',
    "tokenizer.json": b'{"model": {}}',
    "tokenizer_config.json": b'{"eos_token": "</s>"}',
    "chat_template.jinja": b"{{ messages }}",
    "additional_chat_templates/tool use.jinja": b"{{ tools }}",
}
WEIGHTS = safetensors_bytes(1)
MODEL_FILES = {**TEXT_FILES, "model.safetensors": WEIGHTS}
SHARDS = {f"model-0000{n}-of-00002.safetensors": safetensors_bytes(n) for n in (1, 2)}
INDEX = json.dumps({"weight_map": {f"tensor{n}": name for n, name in enumerate(SHARDS, 1)}})
SHARDED_FILES = {**TEXT_FILES, "model.safetensors.index.json": INDEX.encode(), **SHARDS}
CLUTTER = {
    name: name.encode()
    for name in [
        "README.md",
        "consolidated.safetensors",
        "merges.txt",
        "onnx/config.json",
        "onnx/model.onnx",
        "original/model.safetensors",
        "pytorch_model.bin",
        "vocab.json",
    ]
}
GGUF_FILES = {
    name: gguf_bytes(seed)
    for seed, name in enumerate(
        [
            "mmproj-tiny-F16.gguf",
            "tiny-BF16.gguf",
            "tiny-F16.gguf",
            "tiny-IQ4_XS.gguf",
            "tiny-Q4_0.gguf",
            "tiny-Q4_0_4_4.gguf",
            "tiny-Q4_K_M.gguf",
            "Q8_0/tiny-Q8_0-00001-of-00002.gguf",
            "Q8_0/tiny-Q8_0-00002-of-00002.gguf",
        ]
    )
}

"""Embeds 1,000 sentences of WikiText with sprat, sentence-transformers and ONNX Runtime.

Usage: SPRAT_TEST_DATA=FOLDER ONLY=embedding scripts/bench

Each time runs from texts to vectors, tokenising included and loading left out. Both peers sort the
texts by length, so that little is padded, and use the batch size that suits them best.
"""

import json
import os
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import onnxruntime  # type: ignore[import-untyped]
import torch
from huggingface_hub import hf_hub_download
from models import SPRAT
from numpy.typing import NDArray
from sentence_transformers import SentenceTransformer
from tokenizers import Tokenizer

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
ONNX_MODEL = "Xenova/all-MiniLM-L6-v2"
SENTENCES = 1000
ROUNDS = 5
BATCH_SIZES = [4, 8, 16, 32, 64]

Vectors = NDArray[np.float32]
Peer = Callable[[list[str], int], Vectors]
Run = Callable[[], tuple[float, Vectors]]


def read_sentences(data: Path) -> list[str]:
    text = (data / "text" / "wikitext-2-test.txt").read_text(encoding="utf-8")
    paragraphs = (line.strip() for line in text.splitlines() if not line.startswith(" ="))
    parts = (part for paragraph in paragraphs for part in re.split(r"(?<= \.) ", paragraph))
    return [part for part in parts if len(part.split()) >= 4][:SENTENCES]


def call_sprat(texts: list[str], *options: str) -> subprocess.CompletedProcess[str]:
    command = [str(SPRAT), "embed", MODEL, *options]
    process = subprocess.run(command, input="\n".join(texts), capture_output=True, text=True)
    if process.returncode != 0:
        sys.exit(process.stderr)
    return process


def number_in(status: str, pattern: str) -> float:
    if not (found := re.search(pattern, status)):
        sys.exit(f"sprat's status has changed:\n{status}")
    return float(found[1])


def run_sprat(texts: list[str], quant: str) -> tuple[float, Vectors]:
    process = call_sprat(texts, "--quant", quant)
    vectors = np.array([json.loads(line) for line in process.stdout.splitlines()], np.float32)
    return number_in(process.stderr, r"tokens in (\S+) s"), vectors


def sentence_transformers(threads: int) -> Peer:
    torch.set_num_threads(threads)
    model = SentenceTransformer(MODEL, device="cpu")
    return lambda texts, batch_size: np.asarray(model.encode(texts, batch_size=batch_size))


def onnx_runtime(threads: int, file: str) -> Peer:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL
    path = hf_hub_download(ONNX_MODEL, file)
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    tokenizer = Tokenizer.from_file(hf_hub_download(ONNX_MODEL, "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.enable_truncation(256)

    def embed(texts: list[str], batch_size: int) -> Vectors:
        encoded = [encoding.ids for encoding in tokenizer.encode_batch_fast(texts)]
        order = sorted(range(len(texts)), key=lambda index: -len(encoded[index]))
        vectors = np.empty((len(texts), 384), np.float32)
        for start in range(0, len(order), batch_size):
            batch = order[start : start + batch_size]
            ids = np.zeros((len(batch), len(encoded[batch[0]])), np.int64)
            mask = np.zeros_like(ids)
            for row, index in enumerate(batch):
                ids[row, : len(encoded[index])] = encoded[index]
                mask[row, : len(encoded[index])] = 1
            feed = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
            (states,) = session.run(None, feed)
            vectors[batch] = (mask[:, None].astype(np.float32) @ states)[:, 0]
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        return vectors

    return embed


def run_peer(peer: Peer, texts: list[str], batch_size: int) -> tuple[float, Vectors]:
    start = time.perf_counter()
    vectors = peer(texts, batch_size)
    seconds = time.perf_counter() - start
    time.sleep(0.2)  # until its threads have stopped spinning
    return seconds, vectors


def at_its_best(name: str, peer: Peer, texts: list[str]) -> tuple[str, Run]:
    peer(texts[:100], BATCH_SIZES[-1])
    best = min(BATCH_SIZES, key=lambda size: run_peer(peer, texts, size)[0])
    return f"{name}, batches of {best}", partial(run_peer, peer, texts, best)


def main() -> None:
    if not os.environ.get("SPRAT_TEST_DATA"):
        sys.exit("set SPRAT_TEST_DATA to the folder that has text/wikitext-2-test.txt")
    texts = read_sentences(Path(os.environ["SPRAT_TEST_DATA"]))
    status = call_sprat(texts).stderr
    threads = int(number_in(status, r"(\d+) thread"))
    tokens = number_in(status, r"of (\d+) tokens")

    peers = {
        "sentence-transformers": sentence_transformers(threads),
        "ONNX Runtime": onnx_runtime(threads, "onnx/model.onnx"),
        "ONNX Runtime, int8": onnx_runtime(threads, "onnx/model_quantized.onnx"),
    }
    runs = dict(at_its_best(name, peer, texts) for name, peer in peers.items())
    library, runtime, _ = runs
    runs["sprat"] = partial(run_sprat, texts, "none")
    runs["sprat `--quant q8_0`"] = partial(run_sprat, texts, "q8_0")
    rounds = [{name: run() for name, run in runs.items()} for _ in range(ROUNDS)]

    seconds = {name: statistics.median(one[name][0] for one in rounds) for name in runs}
    print(f"{len(texts)} sentences, {tokens:.0f} tokens, {threads} threads\n")
    print(
        "| Engine | Sentences/s | Over sentence-transformers | Over ONNX Runtime | Least cosine |"
    )
    print("|---|--:|--:|--:|--:|")
    for name, taken in seconds.items():
        cosine = (rounds[0][name][1] * rounds[0][library][1]).sum(axis=1).min()
        print(
            f"| {name} | {len(texts) / taken:.0f} | {seconds[library] / taken:.2f}x "
            f"| {seconds[runtime] / taken:.2f}x | {cosine:.6f} |"
        )


if __name__ == "__main__":
    main()

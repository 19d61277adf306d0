"""Fine-tunes SmolLM2-135M on WikiSQL with sprat, and in PyTorch with PEFT.

Usage: SPRAT_TEST_DATA=DIR ONLY=finetuning scripts/bench [--threads N] [--steps N] [--rounds N]

Both train pairs of rank 8 on every layer's matrices, on the same rows, 4 to a step. Speeds leave
loading out, and peak memory is the whole process's. They take turns, and each figure is a median.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from models import SMOLLM2, SPRAT, hub_folder, output_of

PEER = "PyTorch with PEFT, f32"


class Measure(NamedTuple):
    tokens_per_second: float
    peak_bytes: float


def output_and_peak(*command: str | int | Path) -> tuple[str, int]:
    with tempfile.TemporaryFile("w+") as text, tempfile.TemporaryFile("w+") as errors:
        process = subprocess.Popen(list(map(str, command)), stdout=text, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        text.seek(0)
        errors.seek(0)
        if process.returncode != 0:
            sys.exit(errors.read()[-2000:])
        return text.read(), usage.ru_maxrss * 1024


def ours(model: Path, data: Path, threads: int, *options: str) -> Measure:
    with tempfile.TemporaryDirectory() as out:
        settings = ("--out", out, "--threads", str(threads), *options)
        _, peak = output_and_peak(SPRAT, "finetune", model, data, *settings)
        return Measure(json.loads(Path(out, "summary.json").read_text())["tokens_per_second"], peak)


def theirs(model: Path, data: Path, threads: int, steps: int) -> Measure:
    script = Path(__file__).with_name("finetuning_peer.py")
    text, peak = output_and_peak(sys.executable, script, model, data, steps, threads)
    return Measure(float(text.split()[-1]), peak)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--steps", type=int, default=8)
    parser.add_argument("--rounds", type=int, default=3)
    arguments, _ = parser.parse_known_args()
    threads, steps = arguments.threads, arguments.steps
    source = Path(os.environ["SPRAT_TEST_DATA"], "finetune", "wikisql-train.jsonl")
    folder = hub_folder(SMOLLM2)

    with tempfile.TemporaryDirectory() as scratch:
        data, small = Path(scratch, "rows.jsonl"), Path(scratch, "q4_0.gguf")
        data.write_bytes(b"".join(source.read_bytes().splitlines(keepends=True)[: 4 * steps]))
        output_of(SPRAT, "quantize", folder, small, "--type", "q4_0")
        contenders: dict[str, Callable[[], Measure]] = {
            PEER: partial(theirs, folder, data, threads, steps),
            "sprat, Q4_0": partial(ours, small, data, threads),
            "sprat, bf16": partial(ours, folder, data, threads),
            "sprat, Q4_0, recomputing": partial(ours, small, data, threads, "--recompute=always"),
        }
        rounds = [[run() for run in contenders.values()] for _ in range(arguments.rounds)]

    medians = {
        name: Measure(*map(statistics.median, zip(*measures, strict=True)))
        for name, measures in zip(contenders, zip(*rounds, strict=True), strict=True)
    }
    peer = medians[PEER]
    print(f"| On {threads} threads | Tokens/s | Ratio | Peak memory | Share |")
    print("|---|--:|--:|--:|--:|")
    for name, (speed, peak) in medians.items():
        print(f"| {name} | {speed:.0f} | {speed / peer.tokens_per_second:.2f}x ", end="")
        print(f"| {peak / 1e6:.0f} MB | {peak / peer.peak_bytes:.0%} |")


if __name__ == "__main__":
    main()

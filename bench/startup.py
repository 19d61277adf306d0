"""Measures how soon a new process has its first token, and its peak memory.

The files are in the page cache, the engines take turns, and each figure is a median.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from models import PEER_PROGRAMS, PEER_SOURCE, SMOLLM2, SPRAT, gguf_file, output_of

PROMPT = 16
CONTEXT = 4096


class Start(NamedTuple):
    seconds: float
    peak_bytes: float


def first_output(*command: str | int | Path) -> tuple[Start, bytes]:
    """Runs a command to its end, and times its first byte of output."""
    with tempfile.TemporaryFile() as errors:
        start = time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, stderr=errors)
        assert process.stdout is not None
        text = process.stdout.read(1)
        seconds = time.perf_counter() - start
        text += process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode != 0:
            errors.seek(0)
            sys.exit(errors.read().decode()[-2000:])
    return Start(seconds, usage.ru_maxrss * 1024), text


def sprat_start(path: Path, threads: int, *options: str) -> Start:
    """The file has no tokenizer for `run`. `bench` reads the prompt twice before it prints, and
    says how long the second time took; without that, the time ends at the first logits."""
    work = f"--prompt {PROMPT} --generate 0 --repetitions 1 --context {CONTEXT} --json"
    start, text = first_output(SPRAT, "bench", path, "--threads", threads, *work.split(), *options)
    return start._replace(seconds=start.seconds - PROMPT / json.loads(text)["prefill_tps"])


def build_peer_driver(folder: Path) -> Path:
    """llama.cpp's own programs warm up, or need a tokenizer."""
    source, program = Path(__file__).with_name("peer_start.cpp"), folder / "peer_start"
    headers = [f"-I{PEER_SOURCE / part}" for part in ("include", "ggml/include")]
    libraries = [f"-L{PEER_PROGRAMS}", f"-Wl,-rpath,{PEER_PROGRAMS}", "-lllama"]
    output_of(os.environ.get("CXX", "c++"), "-O1", source, *headers, *libraries, "-o", program)
    return program


def medians(engines: dict[str, Callable[[], Start]], rounds: int) -> dict[str, Start]:
    # The first round, which does not count, brings the files into memory.
    runs = [{name: start() for name, start in engines.items()} for _ in range(rounds + 1)][1:]
    return {
        name: Start(*map(statistics.median, zip(*(run[name] for run in runs), strict=True)))
        for name in engines
    }


def compare(kind: str, threads: int | None, rounds: int, folder: Path) -> None:
    path = gguf_file("1B", kind)
    probe = ["--prompt", "1", "--generate", "0", "--json"]
    count = threads or json.loads(output_of(SPRAT, "bench", path, *probe))["threads"]
    cache = json.loads(output_of(SPRAT, "inspect", path, "--json"))["memory"]["cache_per_token"]
    peer: list[str | int | Path] = [build_peer_driver(folder), path, count, CONTEXT, PROMPT]
    results = medians(
        {
            "sprat": lambda: sprat_start(path, count),
            "llama.cpp, repacked": lambda: first_output(*peer, "repacked")[0],
            "sprat --mapped": lambda: sprat_start(path, count, "--mapped"),
            "llama.cpp, plainly mapped": lambda: first_output(*peer, "plain")[0],
        },
        rounds,
    )
    best = min(start.seconds for name, start in results.items() if name.startswith("llama.cpp"))
    needed = path.stat().st_size + cache * CONTEXT
    print(f"1B {kind}, {count} threads, a prompt of {PROMPT}, context {CONTEXT}", end="")
    print(f"; file and full cache {needed / 1e6:.0f} MB; medians of {rounds}\n")
    print("| Engine | First logits | Of llama.cpp's best | Peak memory | Of file and cache |")
    print("|---|--:|--:|--:|--:|")
    for name, (seconds, peak) in sorted(results.items(), key=lambda row: "llama" in row[0]):
        times = f"{seconds:.2f} s | {seconds / best:.2f}x"
        print(f"| {name} | {times} | {peak / 1e6:.0f} MB | {peak / needed:.0%} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kind", default="Q4_K_M", help="the 1B model's type")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--threads", type=int)
    arguments = parser.parse_args()

    # Beside the models, since a temporary folder may be in memory.
    with tempfile.TemporaryDirectory(dir=gguf_file("1B", arguments.kind).parent) as folder:
        os.environ["SPRAT_CACHE"] = folder
        compare(arguments.kind, arguments.threads, arguments.rounds, Path(folder))

    question = [SMOLLM2, "Why is the sky blue?", "--temperature", "0", "-n", "4"]
    chat = medians({"run": lambda: first_output(SPRAT, "run", *question)[0]}, arguments.rounds)
    seconds = chat["run"].seconds
    print(f"\nA warm `sprat run` of the 135M model prints its first token after {seconds:.2f} s.")


if __name__ == "__main__":
    main()

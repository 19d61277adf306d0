"""Compares sprat's speed with llama.cpp's on the same files and threads.

The engines take turns, because a shared machine's speed drifts, and each figure is a median.
llama.cpp runs with flash attention on and off, and the better median counts.
"""

import argparse
import json
import statistics
from dataclasses import dataclass
from pathlib import Path

from models import PEER_PROGRAMS, SPRAT, gguf_file, output_of


@dataclass(frozen=True)
class Case:
    model: str
    kind: str
    prompt: int = 0
    generate: int = 0

    def name(self) -> str:
        work = f"prefill {self.prompt}" if self.prompt else f"decode {self.generate}"
        return f"{self.model} {self.kind}, {work}"


CASES = [
    case
    for kind in ("Q8_0", "Q4_0")
    for case in (Case("135M", kind, prompt=512), Case("135M", kind, generate=64))
]


def sprat_rate(case: Case, path: Path, threads: int) -> float:
    work = ["--prompt", str(case.prompt), "--generate", str(case.generate)]
    text = output_of(
        SPRAT, "bench", path, *work, "--threads", threads, "--repetitions", 1, "--json"
    )
    return float(json.loads(text)["prefill_tps" if case.prompt else "decode_tps"])


def peer_rates(case: Case, path: Path, threads: int) -> list[float]:
    work = ["-p", str(case.prompt), "-n", str(case.generate), "-fa", "on,off"]
    program = PEER_PROGRAMS / "llama-bench"
    text = output_of(program, "-m", path, *work, "-t", threads, "-r", 1, "-o", "json")
    return [float(result["avg_ts"]) for result in json.loads(text)]


def measure(case: Case, threads: int, rounds: int) -> str:
    path = gguf_file(case.model, case.kind)
    results = [
        [sprat_rate(case, path, threads), *peer_rates(case, path, threads)] for _ in range(rounds)
    ]
    ours, *theirs = (statistics.median(rates) for rates in zip(*results, strict=True))
    return f"| {case.name()} | {ours:.1f} | {max(theirs):.1f} | {ours / max(theirs):.2f}x |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="?", default="", help="text that a row's name must hold")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--threads", type=int)
    arguments = parser.parse_args()

    probe = ["--prompt", "1", "--generate", "0", "--json"]
    machine = json.loads(output_of(SPRAT, "bench", gguf_file("135M", "Q8_0"), *probe))
    threads = arguments.threads or machine["threads"]
    print(f"{threads} threads, {machine['isa']}; tokens/s, medians of {arguments.rounds}\n")
    print("| Work | sprat | llama.cpp | Ratio |\n|---|--:|--:|--:|")
    for case in CASES:
        if arguments.only in case.name():
            print(measure(case, threads, arguments.rounds), flush=True)


if __name__ == "__main__":
    main()

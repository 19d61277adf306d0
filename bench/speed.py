"""Compares sprat's speed with llama.cpp's on the same files and threads.

The engines take turns, because a shared machine's speed drifts, and each figure is a median.
llama.cpp runs with flash attention on and off, and the better median counts. Attention does not
depend on the format of the weights, so the rarer formats use the settings that won on Q4_K_M.
"""

import argparse
import json
import re
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from models import PEER_PROGRAMS, SPRAT, gguf_file, output_of


@dataclass(frozen=True)
class Case:
    """What one start of each engine measures: a row for the prompt, and one for generating."""

    model: str
    kind: str
    prompt: int = 512
    generate: int = 64
    depth: int = 0
    sequences: int = 1

    def rows(self) -> dict[str, str]:
        setting = f" at depth {self.depth}" if self.depth else ""
        setting += f" x {self.sequences} sequences" if self.sequences > 1 else ""
        works = {"prefill": self.prompt, "decode": self.generate}
        return {
            work: f"{self.model} {self.kind}, {work} {tokens}{setting}"
            for work, tokens in works.items()
            if tokens
        }


USUAL = ["Q8_0", "Q4_0", "Q4_K_M"]
RARER = ["Q2_K", "Q3_K_M", "IQ4_XS", "IQ4_NL", "MXFP4", "Q4_1", "Q5_0", "Q5_1", "Q5_K_M", "Q6_K"]
CASES = [
    *(Case("135M", kind) for kind in USUAL),
    Case("135M", "Q8_0", prompt=0, depth=2048),
    Case("135M", "Q8_0", prompt=0, sequences=8),
    *(Case("1B", kind) for kind in USUAL),
    Case("1B", "Q4_0", prompt=0, sequences=8),
    *(Case(model, "Q4_K_M", depth=depth) for model in ("hybrid", "experts") for depth in (0, 8192)),
    *(Case("1B", kind) for kind in RARER),
]
Figures = dict[str, float]


def sprat_figures(case: Case, path: Path, threads: int) -> Figures:
    """The rates, and the share of the read bandwidth that decoding reaches."""
    work = f"--prompt {case.prompt} --generate {case.generate} --depth {case.depth}"
    setting = f"--sequences {case.sequences} --threads {threads} --repetitions 1 --json"
    result = json.loads(output_of(SPRAT, "bench", path, *work.split(), *setting.split()))
    rates = {work: result[f"{work}_tps"] for work in case.rows()}
    return rates | {"share": result["bandwidth_share"]}


def peer_figures(case: Case, path: Path, threads: int, flash_attention: str) -> Figures:
    setting: list[str | int | Path] = ["-m", path, "-t", threads, "-fa", flash_attention]
    if case.sequences > 1:
        work = f"-npp 1 -ntg {case.generate} -npl {case.sequences} -c 2048 --output-format jsonl"
        text = output_of(PEER_PROGRAMS / "llama-batched-bench", *setting, *work.split())
        return {"decode": json.loads(text[text.index("{") : text.index("}") + 1])["speed_tg"]}
    work = f"-p {case.prompt} -n {case.generate} -d {case.depth} -r 1 -o json"
    tests = json.loads(output_of(PEER_PROGRAMS / "llama-bench", *setting, *work.split()))
    return {"prefill" if test["n_prompt"] else "decode": test["avg_ts"] for test in tests}


def medians(rounds: Sequence[Figures]) -> Figures:
    return {name: statistics.median(figures[name] for figures in rounds) for name in rounds[0]}


def measure(case: Case, threads: int, rounds: int, winners: dict[Case, set[str]]) -> list[str]:
    path = gguf_file(case.model, case.kind)
    known = winners.get(replace(case, kind="Q4_K_M")) if case.kind in RARER else None
    settings = sorted(known or {"on", "off"})
    results = [
        [
            sprat_figures(case, path, threads),
            *(peer_figures(case, path, threads, setting) for setting in settings),
        ]
        for _ in range(rounds)
    ]
    ours, *peers = map(medians, zip(*results, strict=True))
    lines = []
    for work, name in case.rows().items():
        theirs, best = max(zip((peer[work] for peer in peers), settings, strict=True))
        winners.setdefault(case, set()).add(best)
        share = f"{ours['share']:.0%} " if work == "decode" else ""
        ratio = ours[work] / theirs
        lines.append(f"| {name} | {ours[work]:.1f} | {theirs:.1f} | {ratio:.2f}x | {share}|")
    return lines


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="?", default="", help="a pattern that a row's name must hold")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--threads", type=int)
    arguments = parser.parse_args()

    probe = ["--prompt", "1", "--generate", "0", "--json"]
    machine = json.loads(output_of(SPRAT, "bench", gguf_file("135M", "Q8_0"), *probe))
    threads = arguments.threads or machine["threads"]
    print(f"{threads} threads, {machine['isa']}; tokens/s, medians of {arguments.rounds}\n")
    print("| Work | sprat | llama.cpp | Ratio | Of bandwidth |\n|---|--:|--:|--:|--:|")
    winners: dict[Case, set[str]] = {}
    for case in CASES:
        if any(re.search(arguments.only, name) for name in case.rows().values()):
            print(*measure(case, threads, arguments.rounds, winners), sep="\n", flush=True)


if __name__ == "__main__":
    main()

"""Compares sprat's speed with llama.cpp's on the same files and threads.

The engines take turns, because a shared machine's speed drifts, and each figure is a median.
llama.cpp runs with flash attention on and off, and the better median counts. Attention does not
depend on the format of the weights, so the rarer formats use the setting that won on Q4_K_M.
"""

import argparse
import json
import re
import statistics
from dataclasses import dataclass, replace
from pathlib import Path

from models import PEER_PROGRAMS, SPRAT, gguf_file, output_of


@dataclass(frozen=True)
class Case:
    model: str
    kind: str
    prompt: int = 0
    generate: int = 0
    depth: int = 0
    sequences: int = 1

    def name(self) -> str:
        work = f"prefill {self.prompt}" if self.prompt else f"decode {self.generate}"
        work += f" at depth {self.depth}" if self.depth else ""
        work += f" x {self.sequences} sequences" if self.sequences > 1 else ""
        return f"{self.model} {self.kind}, {work}"


def prefill_and_decode(model: str, *kinds: str) -> list[Case]:
    return [
        case
        for kind in kinds
        for case in (Case(model, kind, prompt=512), Case(model, kind, generate=64))
    ]


CASES = [
    *prefill_and_decode("135M", "Q8_0", "Q4_0", "Q4_K_M"),
    Case("135M", "Q8_0", generate=64, depth=2048),
    Case("135M", "Q8_0", generate=64, sequences=8),
    *prefill_and_decode("1B", "Q8_0", "Q4_0", "Q4_K_M"),
    Case("1B", "Q4_0", generate=64, sequences=8),
]
RARER = ["Q2_K", "Q3_K_M", "IQ4_XS", "IQ4_NL", "MXFP4", "Q4_1", "Q5_0", "Q5_1", "Q5_K_M", "Q6_K"]
CASES += prefill_and_decode("1B", *RARER)


def sprat_result(case: Case, path: Path, threads: int) -> tuple[float, float]:
    """The rate, and the share of the read bandwidth that it is."""
    work = f"--prompt {case.prompt} --generate {case.generate} --depth {case.depth}"
    setting = f"--sequences {case.sequences} --threads {threads} --repetitions 1 --json"
    result = json.loads(output_of(SPRAT, "bench", path, *work.split(), *setting.split()))
    return result["prefill_tps" if case.prompt else "decode_tps"], result["bandwidth_share"] or 0


def peer_rate(case: Case, path: Path, threads: int, flash_attention: str) -> float:
    setting: list[str | int | Path] = ["-m", path, "-t", threads, "-fa", flash_attention]
    if case.sequences > 1:
        work = f"-npp 1 -ntg {case.generate} -npl {case.sequences} -c 2048 --output-format jsonl"
        text = output_of(PEER_PROGRAMS / "llama-batched-bench", *setting, *work.split())
        return float(json.loads(text[text.index("{") : text.index("}") + 1])["speed_tg"])
    work = f"-p {case.prompt} -n {case.generate} -d {case.depth} -r 1 -o json"
    text = output_of(PEER_PROGRAMS / "llama-bench", *setting, *work.split())
    return float(json.loads(text)[0]["avg_ts"])


def measure(case: Case, threads: int, rounds: int, best_settings: dict[Case, str]) -> str:
    path = gguf_file(case.model, case.kind)
    known = best_settings.get(replace(case, kind="Q4_K_M")) if case.kind in RARER else None
    settings = [known] if known else ["on", "off"]
    results = [
        [
            *sprat_result(case, path, threads),
            *(peer_rate(case, path, threads, setting) for setting in settings),
        ]
        for _ in range(rounds)
    ]
    ours, share, *peers = (statistics.median(column) for column in zip(*results, strict=True))
    theirs, best_settings[case] = max(zip(peers, settings, strict=True))
    cells = [case.name(), f"{ours:.1f}", f"{theirs:.1f}", f"{ours / theirs:.2f}x"]
    return f"| {' | '.join(cells)} | {f'{share:.0%} ' if share else ''}|"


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
    best_settings: dict[Case, str] = {}
    for case in CASES:
        if re.search(arguments.only, case.name()):
            print(measure(case, threads, arguments.rounds, best_settings), flush=True)


if __name__ == "__main__":
    main()

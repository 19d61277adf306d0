"""Trains on two MPI ranks against one, and estimates how far training scales.

Usage: SPRAT_TEST_DATA=FOLDER ONLY=cluster scripts/bench [--rounds N]

Each rank has one thread and the command's usual batch, and two ranks talk over TCP on loopback. One
rank and two take turns on the same number of tokens, and each figure is a median.
"""

import argparse
import json
import os
import shutil
import statistics
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from models import SMOLLM2, SPRAT, hub_folder, output_of
from support import mpi

AIM = 1.7
GIGABITS = (1, 10)
RANKS = (2, 8, 32)
FINETUNED_ROWS = 24
TRAINED_STEPS = 100


class Training(NamedTuple):
    speeds: list[tuple[float, float]]
    """Tokens a second of one rank and of two, in each round."""
    step_seconds: float
    """Of one rank."""
    gradient_bytes: int

    @property
    def ratios(self) -> list[float]:
        return [two / one for one, two in self.speeds]

    def estimate(self, ranks: int, gigabits: float) -> float:
        """The speed over one rank's, if a step is that of two on loopback and then the wire's."""
        on_loopback = max(1, 2 / statistics.median(self.ratios)) * self.step_seconds
        on_wire = 2 * (ranks - 1) / ranks * self.gradient_bytes * 8 / (gigabits * 1e9)
        return ranks * self.step_seconds / (on_loopback + on_wire)


def summary_of(ranks: int, *command: str | int | Path) -> dict[str, Any]:
    launcher = shutil.which("mpirun.openmpi") or "mpirun"
    with tempfile.TemporaryDirectory() as out:
        own = ("--threads", "1", "--out", out)
        output_of(launcher, "-n", ranks, "--bind-to", "none", SPRAT, *command, *own)
        return dict(json.loads(Path(out, "summary.json").read_text()))


def measure_training(rounds: int, run_on: Callable[[int], dict[str, Any]]) -> Training:
    pairs = [(run_on(1), run_on(2)) for _ in range(rounds)]
    return Training(
        [(one["tokens_per_second"], two["tokens_per_second"]) for one, two in pairs],
        statistics.median(one["seconds"] / one["steps"] for one, _ in pairs),
        4 * pairs[0][0]["trained_parameters"],
    )


def report_training(runs: dict[str, Training]) -> None:
    print("| Measured | Tokens/s, 1 rank | 2 ranks | Ratio | Range | Compute a step | Gradient |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for name, run in runs.items():
        one, two = map(statistics.median, zip(*run.speeds, strict=True))
        print(
            f"| {name} | {one:,.0f} | {two:,.0f} | {statistics.median(run.ratios):.2f}x "
            f"| {min(run.ratios):.2f} to {max(run.ratios):.2f} "
            f"| {run.step_seconds * 1000:,.0f} ms | {run.gradient_bytes / 1e6:.1f} MB |"
        )
    print(
        "\n| Estimated speed over one rank | Link |", " | ".join(f"{n} ranks" for n in RANKS), "|"
    )
    print("|---|--:|" + "--:|" * len(RANKS))
    for name, run in runs.items():
        for gigabits in GIGABITS:
            cells = " | ".join(f"{run.estimate(ranks, gigabits):.1f}x" for ranks in RANKS)
            print(f"| {name} | {gigabits} Gbit/s | {cells} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    arguments, _ = parser.parse_known_args()
    os.environ.update(mpi.ENVIRONMENT)
    data = Path(os.environ["SPRAT_TEST_DATA"])
    lines = (data / "finetune" / "wikisql-train.jsonl").read_bytes().splitlines(keepends=True)

    with tempfile.TemporaryDirectory() as scratch:
        rows, model = Path(scratch, "rows.jsonl"), Path(scratch, "q4_0.gguf")
        rows.write_bytes(b"".join(lines[:FINETUNED_ROWS]))
        output_of(SPRAT, "quantize", hub_folder(SMOLLM2), model, "--type", "q4_0")
        train = ("train", str(data / "text" / "tiny-shakespeare.txt"), "--hold-out", "0")
        runs = {
            "`finetune`, SmolLM2-135M in Q4_0": measure_training(
                arguments.rounds, lambda ranks: summary_of(ranks, "finetune", model, rows)
            ),
            "`train`, preset `tiny`": measure_training(
                arguments.rounds,
                lambda ranks: summary_of(ranks, *train, "--steps", TRAINED_STEPS // ranks),
            ),
        }
    report_training(runs)
    for name, run in runs.items():
        if statistics.median(run.ratios) < AIM:
            print(f"\nTwo ranks missed the aim of {AIM}x: {name}")


if __name__ == "__main__":
    main()

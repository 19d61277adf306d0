"""How CPU time and memory grow when an input is ten times as large."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from models import SMOLLM2, SPRAT, hub_folder

SENTENCE = "Sprats swim in shoals of some 10,000, and gulls follow them. "
Job = Callable[[Path, int], tuple[list[str | Path], str]]
"""From a folder to write in and a size, a command's arguments and its standard input."""


def tokenizing(unit: str) -> Job:
    return lambda _, size: (["tokenize", hub_folder(SMOLLM2)], unit * (size // len(unit)))


def rendering(_: Path, size: int) -> tuple[list[str | Path], str]:
    turns = [{"role": ("user", "assistant")[n % 2], "content": SENTENCE} for n in range(size)]
    return ["template", hub_folder(SMOLLM2)], json.dumps({"messages": turns})


def compiling(folder: Path, size: int) -> tuple[list[str | Path], str]:
    properties = {f"field{n}": {"type": "integer"} for n in range(size)}
    (folder / "schema.json").write_text(json.dumps({"type": "object", "properties": properties}))
    return ["run", "builtin", "a", "-n", "1", "--schema", folder / "schema.json"], ""


def reading(name: str, heading: str, row: str) -> Job:
    def job(folder: Path, size: int) -> tuple[list[str | Path], str]:
        (folder / name).write_text(heading + row * size)
        return ["finetune", hub_folder(SMOLLM2), folder / name, "--show", "1"], ""

    return job


RECORD = json.dumps({"prompt": SENTENCE, "completion": "Yes."}) + "\n"
JOBS: list[tuple[str, int, Job]] = [
    ("Tokenising prose, bytes", 1_000_000, tokenizing(SENTENCE)),
    ("Tokenising one word, bytes", 1_000_000, tokenizing("ab")),
    ("Tokenising spaces, bytes", 1_000_000, tokenizing(" ")),
    ("Rendering a chat, turns", 10_000, rendering),
    ("Compiling a schema, properties", 300, compiling),
    ("Reading JSON Lines, rows", 5_000, reading("rows.jsonl", "", RECORD)),
    (
        "Reading CSV, rows",
        5_000,
        reading("rows.csv", "prompt,completion\n", f'"{SENTENCE}",Yes.\n'),
    ),
]


def cost(job: Job, size: int) -> tuple[float, float]:
    """Seconds of CPU, and the most megabytes that were resident."""
    with tempfile.TemporaryDirectory() as name:
        arguments, text = job(Path(name), size)
        Path(name, "input").write_text(text)
        # A child starts with its parent's peak, so a small program stands between.
        timed = ["/usr/bin/time", "-o", f"{name}/cost", "-f", "%U %S %M", SPRAT, *arguments]
        with Path(name, "input").open() as given:
            done = subprocess.run(list(map(str, timed)), stdin=given, capture_output=True)
        if done.returncode != 0:
            sys.exit(done.stderr.decode())
        user, system, kilobytes = map(float, Path(name, "cost").read_text().split())
    return user + system, kilobytes / 1000


def main() -> None:
    print("| Work | Size | Seconds | At 10x | MB | At 10x |\n|---|--:|--:|--:|--:|--:|")
    for name, size, job in JOBS:
        (seconds, memory), (more_seconds, more_memory) = cost(job, size), cost(job, 10 * size)
        times = f"{seconds:.2f} | {more_seconds:.2f}"
        print(f"| {name} | {size:,} | {times} | {memory:.0f} | {more_memory:.0f} |", flush=True)


if __name__ == "__main__":
    main()

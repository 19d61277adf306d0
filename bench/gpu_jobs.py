"""Runs the programs of one part of gpu-check, with a log each and a deadline for all."""

import contextlib
import functools
import json
import os
import signal
import subprocess
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

BUILD = Path(os.environ["SPRAT_BUILD"])
CORES = len(os.sched_getaffinity(0))
Command = Sequence[str | int | Path]


def is_vulkan(device: str) -> bool:
    return device.partition(":")[0] in ("vulkan", "metal")


@functools.cache
def description_of(device: str) -> str:
    """As `sprat devices` gives it. Empty if it lists no such device."""
    kind, _, index = device.partition(":")
    name = f"{'vulkan' if is_vulkan(device) else kind}:{index or 0}"
    listing = subprocess.run([BUILD / "sprat", "devices", "--json"], capture_output=True).stdout
    return next((row["description"] for row in json.loads(listing) if row["name"] == name), "")


def is_rehearsal(device: str) -> bool:
    """A CPU imitates it, so it gets tiny shapes."""
    return device == "emulated" or description_of(device).startswith("llvmpipe")


@dataclass(frozen=True)
class Ended:
    output: str
    status: int | None
    """None if it was stopped at the deadline."""

    def last_line(self) -> str:
        if self.status is None:
            return "out of time"
        return [f"exit status {self.status}", *self.output.strip().splitlines()][-1]


@dataclass(frozen=True)
class Part:
    name: str
    device: str
    only: str
    """What the name of a test or benchmark must contain."""
    logs: Path
    deadline: float

    def run(self, *commands: Command, on_line: Callable[[str], None] | None = None) -> list[Ended]:
        """Runs the commands at once. `on_line` sees the lines of the first as they come."""
        taken = len(list(self.logs.glob(f"{self.name}-*.log")))
        paths = [self.logs / f"{self.name}-{taken + i}.log" for i in range(len(commands))]
        processes, seen = [], 0
        try:
            for command, path in zip(commands, paths, strict=True):
                with path.open("wb") as log:
                    words = list(map(str, command))
                    processes.append(
                        subprocess.Popen(words, stdout=log, stderr=log, start_new_session=True)
                    )
            while True:
                statuses = [process.poll() for process in processes]
                if on_line:
                    for line in paths[0].read_text(errors="replace").split("\n")[seen:-1]:
                        on_line(line)
                        seen += 1
                if None not in statuses or time.monotonic() > self.deadline:
                    break
                time.sleep(0.05)
        finally:
            for process in processes:
                if process.returncode is None:
                    with contextlib.suppress(ProcessLookupError):
                        os.killpg(process.pid, signal.SIGKILL)
        outputs = [path.read_text(errors="replace") for path in paths]
        return list(map(Ended, outputs, statuses))


def show(text: str, lines: int = 8) -> None:
    """The start of a failure's report; the log has the rest."""
    for line in text.strip().splitlines()[:lines]:
        print(f"    {line[:240]}")

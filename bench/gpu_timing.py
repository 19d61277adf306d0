"""Checks a call on a GPU against PyTorch's result, and times it in turns with a peer."""

import functools
import math
import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from support.operators import Inputs, record, replay

# Several times the largest card's cache.
ROTATED_BYTES = 512 << 20
MOST_SETS = 64
Repeat = Callable[[int], None]


def relative_error(found: torch.Tensor, expected: torch.Tensor) -> float:
    return float((found.float() - expected.float()).norm() / expected.float().norm())


def seconds(repeat: Repeat, times: int) -> float:
    start = time.perf_counter()
    repeat(times)
    return (time.perf_counter() - start) / times


@dataclass(frozen=True)
class Rig:
    device: str

    @property
    def rehearses(self) -> bool:
        """The emulator gets tiny shapes, and PyTorch on the CPU as its peer."""
        return self.device == "emulated"

    @property
    def place(self) -> str:
        return "cpu" if self.rehearses else self.device

    def random(self, *sizes: int, dtype: torch.dtype = torch.bfloat16) -> torch.Tensor:
        return torch.randn(sizes, dtype=dtype, device=self.place)

    def wait(self) -> None:
        if not self.rehearses:
            torch.cuda.synchronize(self.place)

    def rotation(self, moved: int, make: Callable[[], Inputs]) -> list[Inputs]:
        """Enough sets of inputs that a call finds none of its own in the cache."""
        count = 2 if self.rehearses else min(MOST_SETS, math.ceil(ROTATED_BYTES / moved))
        return [make() for _ in range(count)]

    def record(
        self, function: str, sets: Sequence[Inputs], **options: object
    ) -> list[torch.Tensor]:
        self.wait()
        return record(self.device, function, sets, **options)

    def check(
        self, found: Sequence[torch.Tensor], expected: Sequence[torch.Tensor], bound: float = 1e-2
    ) -> None:
        for i, pair in enumerate(zip(found, expected, strict=True)):
            if not (error := relative_error(*pair)) < bound:
                raise ValueError(f"output {i} differs from PyTorch's by {error:.2g} of its norm")

    def race(self, peer: Callable[[], object], span: float = 0.02) -> tuple[float, float]:
        """Median seconds of the recorded calls together, and of the peer, in turns of `span`."""

        def repeat_peer(times: int) -> None:
            for _ in range(times):
                peer()
            self.wait()

        repeat_peer(1)
        sides = [(side, math.ceil(span / seconds(side, 1))) for side in (replay, repeat_peer)]
        turns = [[seconds(*side) for side in sides] for _ in range(1 if self.rehearses else 5)]
        ours, theirs = map(statistics.median, zip(*turns, strict=True))
        return ours, theirs

    @functools.cached_property
    def copied(self) -> torch.Tensor:
        return self.random(2, 1 << (16 if self.rehearses else 29))

    def race_a_copy(self, sets: int) -> tuple[float, float]:
        """The seconds of one recorded call, and the bytes a second that a copy reads and writes."""
        source, target = self.copied
        ours, copy = self.race(lambda: target.copy_(source), span=0.004)
        return ours / sets, self.copied.nbytes / copy

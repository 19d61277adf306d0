"""Times pieces of work that take turns."""

import statistics
import time
from collections.abc import Callable


def seconds_of(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def medians(measures: list[Callable[[], float]], rounds: int) -> list[float]:
    """They take turns, after one round that does not count."""
    results = [[measure() for measure in measures] for _ in range(rounds + 1)]
    return [statistics.median(column) for column in zip(*results[1:], strict=True)]

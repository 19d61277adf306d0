"""The rows of gpu-check's table, which its parts also print to one another."""

from collections.abc import Callable, Iterator
from dataclasses import astuple, dataclass
from typing import Self

FAILED, UNFINISHED = "FAILED", "UNFINISHED"


@dataclass(frozen=True)
class Row:
    work: str
    sprat: str = ""
    peer: str = ""
    ratio: str = ""
    aim: str = ""
    verdict: str = ""

    def line(self) -> str:
        return f"| {' | '.join(' '.join(c.replace('|', '/').split()) for c in astuple(self))} |"

    @classmethod
    def parse(cls, line: str) -> Self | None:
        cells = [cell.strip() for cell in line.split("|")]
        return cls(*cells[1:-1]) if line.startswith("| ") and len(cells) == 8 else None


# Each is given its own name, and returns its rows.
Benchmarks = Iterator[tuple[str, Callable[[str], list[Row]]]]


def measured(work: str, sprat: str, peer: str, ratio: float, aim: float | None = None) -> Row:
    if aim is None:
        return Row(work, sprat, peer, f"{ratio:.2f}")
    return Row(work, sprat, peer, f"{ratio:.2f}", f"{aim:.2f}", "met" if ratio >= aim else "missed")


def failed(work: str, reason: object) -> Row:
    return Row(work, str(reason)[:120], verdict=FAILED)


def table(rows: list[Row]) -> str:
    heading = Row("Work", "sprat", "Peer", "Ratio", "Aim", "Verdict")
    return "\n".join([heading.line(), "|---|--:|--:|--:|--:|---|", *(row.line() for row in rows)])

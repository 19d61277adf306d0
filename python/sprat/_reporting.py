"""Tells the user what loading is doing."""

import logging
import os
import sys
import time


def notice(line: str) -> None:
    logging.getLogger("sprat").warning("%s", line)


class Progress:
    """A line on standard error that is rewritten, in a terminal or a notebook."""

    def __init__(self) -> None:
        switch = os.environ.get("HF_HUB_DISABLE_PROGRESS_BARS", "")
        is_watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
        self._shows = is_watched and switch.upper() not in ("1", "ON", "YES", "TRUE")
        self._due = 0.0
        self._finished = ""

    def __call__(self, name: str, done: int, total: int) -> None:
        is_whole = done >= total
        if not self._shows or (
            name == self._finished if is_whole else time.monotonic() < self._due
        ):
            return
        self._due = time.monotonic() + 0.2
        self._finished = name if is_whole else ""
        line = f"\r{name}: {done / 1e6:.0f} of {total / 1e6:.0f} MB"
        print(line, end="\n" if is_whole else "", file=sys.stderr, flush=True)

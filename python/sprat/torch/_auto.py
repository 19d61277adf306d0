"""The selector "auto": times the algorithms of a call once, and remembers the fastest."""

import contextlib
import functools
import math
import threading
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from sprat import _native
from sprat._errors import Error, UnsupportedError
from sprat.torch._algorithms import TORCH, offered
from sprat.torch._bridge import device_name, finish_work

_ROUNDS = 5
_PATIENCE_SECONDS = 0.3  # after which no further round begins
_HOPELESS = 2.0  # times the best so far
# A layer that is timed alone has its weights in the cache, which flatters those that enlarge them.
_DEFAULT_HANDICAP = 0.9

_measuring = threading.RLock()


class Contest(NamedTuple):
    operator: str
    inputs: Sequence[Tensor]  # the sizes of the first may vary from call to call
    settings: object
    run: Callable[[str], Tensor]  # by an algorithm's name
    twin: Callable[[], Tensor]  # the same in PyTorch
    twin_competes: bool


@functools.cache
def _winners() -> dict[str, str]:
    return _native.read_tuning()


def _key(contest: Contest) -> str:
    first, *others = contest.inputs
    place = torch.get_num_threads() if first.is_cpu else torch.cuda.get_device_name(first.device)
    rounded = [1 << (size - 1).bit_length() for size in first.shape]
    inputs = rounded, first.is_contiguous(), *(tuple(each.shape) for each in others)
    rivals = [name for name, plugged in offered(contest.operator).items() if plugged]
    rivals += [f"{TORCH} {torch.__version__}"] * contest.twin_competes
    return f"auto {contest.operator}\t{place}\t{first.dtype} {inputs} {contest.settings} {rivals}"


def seconds_of(work: Callable[[], object], device: torch.device) -> float:
    finish_work(device)
    start = time.perf_counter()
    work()
    finish_work(device)
    return time.perf_counter() - start


def _sound_entrants(contest: Contest, expected: Tensor) -> dict[str, Callable[[], Tensor]]:
    """Those that can run the call, and get it right. The default has no name."""
    # PyTorch's convolutions on a GPU round their factors to 10 bits.
    is_exact = expected.is_cpu and expected.element_size() > 2
    bound = (1e-4 if is_exact else 2e-2) * float(expected.abs().max())
    entrants: dict[str, Callable[[], Tensor]] = {}
    for name in ["", *offered(contest.operator, device_name(expected.device))]:
        with contextlib.suppress(UnsupportedError):
            if name != "reference" and float((contest.run(name) - expected).abs().max()) <= bound:
                entrants[name] = functools.partial(contest.run, name)
    return entrants | ({TORCH: contest.twin} if contest.twin_competes else {})


def _race(entrants: dict[str, Callable[[], Tensor]], device: torch.device) -> str:
    best = dict.fromkeys(entrants, math.inf)
    deadline = time.perf_counter() + _PATIENCE_SECONDS
    for _ in range(_ROUNDS):
        for name in best:
            # The first of two runs may have to lay out a frozen weight again.
            seconds = min(seconds_of(entrants[name], device) for _ in range(2))
            best[name] = min(best[name], seconds if name else seconds * _DEFAULT_HANDICAP)
        least = min(best.values())
        best = {name: seconds for name, seconds in best.items() if seconds <= _HOPELESS * least}
        if len(best) == 1 or time.perf_counter() > deadline:
            break
    return min(best, key=best.__getitem__)


def _measure(contest: Contest) -> str | None:
    expected = contest.twin()
    if not expected.any() or not expected.isfinite().all():
        return None  # such a result tells no right algorithm from a wrong one
    entrants = _sound_entrants(contest, expected)
    return _race(entrants, expected.device) if entrants else ""


def by_the_fastest(contest: Contest) -> Tensor:
    key = _key(contest)
    # The inputs have been cast already, and the twin must not cast them again.
    uncast = functools.partial(torch.autocast, contest.inputs[0].device.type, enabled=False)
    if key not in _winners():
        with _measuring, uncast():
            if key not in _winners() and (found := _measure(contest)) is not None:
                _winners()[key] = found
                with contextlib.suppress(Error):  # it is then remembered by this process alone
                    _native.store_tuning({key: found})
    winner = _winners().get(key, "")
    if winner == TORCH and contest.twin_competes:
        with uncast():
            return contest.twin()
    try:
        return contest.run(winner)
    except (UnsupportedError, ValueError):
        # It won on other sizes, or its library is gone. A bad input throws again.
        return contest.run("")

"""Waits for the engine's thread, in a thread or in an event loop. An interruption cancels."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from sprat import _native

if TYPE_CHECKING:
    import asyncio

# Only the main thread has to look for Ctrl-C, and each look takes a core from the engine.
_MAIN_PATIENCE_MS = 100
_OTHER_PATIENCE_MS = 60_000


@contextlib.contextmanager
def _cancelling(tickets: Sequence[_native.Ticket]) -> Iterator[None]:
    # Dropping them would do it too, but a traceback that is kept would keep them.
    try:
        yield
    except BaseException:
        for ticket in tickets:
            ticket.cancel()
        raise


def wait(ticket: _native.Ticket) -> None:
    is_main = threading.current_thread() is threading.main_thread()
    with _cancelling([ticket]):
        while not ticket.wait_for(_MAIN_PATIENCE_MS if is_main else _OTHER_PATIENCE_MS):
            pass


def deliveries(tickets: Sequence[_native.Ticket]) -> list[_native.Delivery]:
    results = []
    with _cancelling(tickets):
        for ticket in tickets:
            wait(ticket)
            results.append(ticket.take_delivery())
    return results


class _Waiters:
    """The tasks of one event loop that wait. They share a bell, and so a pair of descriptors."""

    def __init__(self) -> None:
        self.bell = _native.Bell()
        self.futures: dict[int, asyncio.Future[None]] = {}
        self.last_key = 0

    def wake(self) -> None:
        for key in self.bell.take():
            future = self.futures.get(key)
            if future is not None and not future.done():
                future.set_result(None)


_waiters: dict[asyncio.AbstractEventLoop, _Waiters] = {}


async def wait_async(ticket: _native.Ticket) -> None:
    import asyncio

    loop = asyncio.get_running_loop()
    if loop not in _waiters:
        _waiters[loop] = _Waiters()
        loop.add_reader(_waiters[loop].bell.fileno(), _waiters[loop].wake)
    waiters = _waiters[loop]
    key = waiters.last_key = waiters.last_key + 1
    waiters.futures[key] = loop.create_future()
    try:
        with _cancelling([ticket]):
            ticket.ring_on_news(waiters.bell, key)
            await waiters.futures[key]
    finally:
        del waiters.futures[key]
        if not waiters.futures:
            loop.remove_reader(_waiters.pop(loop).bell.fileno())


async def deliveries_async(tickets: Sequence[_native.Ticket]) -> list[_native.Delivery]:
    results = []
    with _cancelling(tickets):
        for ticket in tickets:
            await wait_async(ticket)
            results.append(ticket.take_delivery())
    return results

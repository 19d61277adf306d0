"""What generation gives: whole, or as a stream."""

import collections
import contextlib
import json
import os
import threading
from collections.abc import Generator, Iterator
from dataclasses import dataclass, field
from typing import Any, Literal, Self

from sprat import _native, _waiting
from sprat._errors import ArgumentError


@dataclass(frozen=True, kw_only=True)
class ToolCall:
    """A model's request to call one of the tools."""

    name: str
    arguments: dict[str, Any] | None
    """None if they are not whole, as when `max_tokens` cut them short."""
    arguments_json: str
    id: str = field(compare=False)
    """For the `tool_call_id` of the message that answers it."""


@dataclass(frozen=True, kw_only=True)
class Completion:
    """A continuation or a reply. `str()` of it is its text."""

    text: str
    """Without the prompt, the model's thinking, its calls, or a stop string."""
    tokens: list[int]
    """All that were generated, the end token included."""
    finish_reason: Literal["stop", "length", "tool_calls"]
    reasoning: str
    tool_calls: list[ToolCall]
    logprobs: list[float] | None
    """If they were asked for: one for each token, under the model's raw distribution."""
    prompt_tokens: int
    cached_tokens: int = field(compare=False)
    """How many of the prompt's tokens did not have to be evaluated again."""

    @property
    def message(self) -> dict[str, Any]:
        """The reply as a message, to append to its conversation."""
        message: dict[str, Any] = {"role": "assistant", "content": self.text}
        if self.reasoning:
            message["reasoning_content"] = self.reasoning
        for call in self.tool_calls:
            function = {"name": call.name, "arguments": call.arguments_json}
            entry = {"id": call.id, "type": "function", "function": function}
            message.setdefault("tool_calls", []).append(entry)
        return message

    def __str__(self) -> str:
        return self.text


def _tool_call(name: str, text: str) -> ToolCall:
    try:
        arguments = json.loads(text)
    except ValueError:
        arguments = None
    # Mistral's templates take back no other id than nine letters and digits.
    return ToolCall(name=name, arguments=arguments, arguments_json=text, id=os.urandom(5).hex()[:9])


def completion_of(delivery: _native.Delivery) -> Completion:
    calls = [_tool_call(name, text) for name, text in delivery.calls]
    return Completion(
        text=delivery.content,
        tokens=delivery.tokens,
        finish_reason="length"
        if delivery.reason == "length"
        else "tool_calls"
        if calls
        else "stop",
        reasoning=delivery.reasoning,
        tool_calls=calls,
        logprobs=delivery.logprobs or None,
        prompt_tokens=delivery.prompt_tokens,
        cached_tokens=delivery.cached_tokens,
    )


class _Pieces:
    completion: Completion | None
    """The whole result, once the last piece has been taken."""

    def __init__(self, ticket: _native.Ticket, model: _native.Model) -> None:
        self.completion = None
        self._ticket: _native.Ticket | None = ticket
        self._ready: collections.deque[str] = collections.deque()
        self._reader = threading.Lock()
        self._model = model  # whose engine must go on while the stream does

    def close(self) -> None:
        """Cancels what is left. Dropping the stream does the same."""
        ticket, self._ticket = self._ticket, None
        self._ready.clear()
        if ticket is not None:
            ticket.cancel()

    @contextlib.contextmanager
    def _refilling(self, ticket: _native.Ticket) -> Iterator[None]:
        """Goes around a wait for news."""
        if not self._reader.acquire(blocking=False):
            raise ArgumentError("the stream is being read by another thread or task")
        try:
            yield
            if self._ticket is None:  # closed meanwhile
                return
            self._ready.extend(ticket.take_pieces())
            if not self._ready:
                self._ticket = None
                self.completion = completion_of(ticket.take_delivery())
        except BaseException:
            self.close()
            raise
        finally:
            self._reader.release()


class Stream(_Pieces):
    """An iterator over the text as it is generated. Each piece is a string that is not empty."""

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> str:
        if not self._ready and (ticket := self._ticket) is not None:
            with self._refilling(ticket):
                _waiting.wait(ticket)
        if self._ready:
            return self._ready.popleft()
        raise StopIteration

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncStream(_Pieces):
    """The same for `async for`. Awaiting it first, as OpenAI's client needs, changes nothing."""

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> str:
        if not self._ready and (ticket := self._ticket) is not None:
            with self._refilling(ticket):
                await _waiting.wait_async(ticket)
        if self._ready:
            return self._ready.popleft()
        raise StopAsyncIteration

    async def aclose(self) -> None:
        """`close`, by the name that `contextlib.aclosing` calls."""
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self.close()

    def __await__(self) -> Generator[Any, None, Self]:
        return self.__aenter__().__await__()

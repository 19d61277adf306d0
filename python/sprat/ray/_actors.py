"""The actors' side: each loads a model, and adds its columns to Arrow tables."""

import abc
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Any, NamedTuple

import pyarrow
import ray

from sprat import _checks, _loading
from sprat._errors import ArgumentError, NumericError, ResourceError, UnsupportedError
from sprat._model import Model
from sprat._results import Completion, Stream

# What one row can be to blame for. A lack of memory is not among them.
_ROW_FAULTS = (TypeError, ValueError, UnsupportedError, NumericError)


@dataclass(frozen=True, kw_only=True)
class Job:
    model: str
    load: dict[str, Any]
    column: str
    prefix: str
    options: dict[str, Any]
    """Keywords of the model's method."""


class _Column(NamedTuple):
    name: str
    type: pyarrow.DataType
    read: Callable[[Any], Any]
    """From a row's result."""


def load_on_own_resources(name: str, keywords: dict[str, Any]) -> Model:
    """Ray shows an actor only its own GPU, but an actor that has none may see them all."""
    own = ray.get_runtime_context().get_assigned_resources()
    has_gpu = own.get("GPU", 0) > 0
    usual: dict[str, Any] = {
        "threads": max(1, int(own.get("CPU", 0))),
        "device": None if has_gpu else "cpu",
    }
    given = {keyword: value for keyword, value in keywords.items() if value is not None}
    model = _loading.load(name, **(usual | given))
    if has_gpu and model.device == "cpu":
        raise ResourceError(
            f"the actor has a GPU, but {name} came to lie on the CPU; "
            "see 'sprat devices' on its node, or leave out num_gpus"
        )
    return model


def _attempt(work: Callable[..., Any], value: Any) -> Any:
    """The result, or the fault of the row, which may have come before."""
    if isinstance(value, Exception):
        return value
    try:
        return work(value)
    except _ROW_FAULTS as fault:
        return fault


def _is_text(kind: pyarrow.DataType) -> bool:
    return kind in (pyarrow.string(), pyarrow.large_string(), pyarrow.string_view())


def _may_hold(kind: pyarrow.DataType, suits: Callable[[pyarrow.DataType], bool]) -> bool:
    """A block of only nulls has no type, and Ray keeps arrays and objects in extension types."""
    if pyarrow.types.is_dictionary(kind):
        return _may_hold(kind.value_type, suits)
    return pyarrow.types.is_null(kind) or isinstance(kind, pyarrow.BaseExtensionType) or suits(kind)


def _is_list_of(kind: pyarrow.DataType, suits: Callable[[pyarrow.DataType], bool]) -> bool:
    return hasattr(kind, "value_field") and _may_hold(kind.value_type, suits)


class _Actor(abc.ABC):
    _reads = "strings"

    def __init__(self, job: Job) -> None:
        self._job = job
        self._model = load_on_own_resources(job.model, job.load)
        # What is wrong with the model or the keywords would otherwise be blamed on every row.
        self._try_keywords()

    def _can_read(self, kind: pyarrow.DataType) -> bool:
        return _is_text(kind)

    @abc.abstractmethod
    def _try_keywords(self) -> None: ...

    @abc.abstractmethod
    def _columns(self) -> list[_Column]: ...

    @abc.abstractmethod
    def _results(self, values: Sequence[Any]) -> list[Any]:
        """One for each value. Either may be an exception."""

    def __call__(self, table: pyarrow.Table) -> pyarrow.Table:
        job, columns = self._job, self._columns()
        if job.column not in table.column_names:
            names = ", ".join(table.column_names)
            raise ArgumentError(f"the dataset has no column {job.column!r}, only {names}")
        if not _may_hold(found := table[job.column].type, self._can_read):
            raise ArgumentError(f"the column {job.column!r} should hold {self._reads}, not {found}")
        names_added = [job.prefix + name for name in (*(each.name for each in columns), "error")]
        for name in sorted({*names_added} & {*table.column_names}):
            raise ArgumentError(f"the dataset has a column {name!r} already; give a prefix")

        # One at a time, since a string that is not UTF-8 cannot be read.
        values = [_attempt(lambda cell: cell.as_py(), cell) for cell in table[job.column]]
        results = self._results(values)
        errors = [str(result) if isinstance(result, Exception) else None for result in results]
        rows = list(zip(results, errors, strict=True))
        # With their types, or a batch of only good or only bad rows would have another schema.
        arrays = [
            pyarrow.array([read(row) if error is None else None for row, error in rows], kind)
            for _, kind, read in columns
        ]
        arrays.append(pyarrow.array(errors, pyarrow.string()))
        for name, array in zip(names_added, arrays, strict=True):
            table = table.append_column(name, array)
        return table


def _finished(stream: Stream) -> Completion | None:
    for _ in stream:
        pass
    return stream.completion


class Generate(_Actor):
    _reads = "strings or lists of token ids"

    def _can_read(self, kind: pyarrow.DataType) -> bool:
        return _is_text(kind) or _is_list_of(kind, pyarrow.types.is_integer)

    def _start(self, value: Any) -> Stream:
        name = self._job.column
        prompt: str | list[int] = value
        if not isinstance(value, str):
            listed = _checks.items(value, name, "a string or a list of token ids")
            if not (prompt := _checks.tokens(listed, name)):
                raise ArgumentError(f"{name} has no tokens")
        stream: Stream = self._model.generate(prompt, stream=True, **self._job.options)
        return stream

    def _try_keywords(self) -> None:
        self._start("a").close()

    def _columns(self) -> list[_Column]:
        columns = [
            _Column("generated_text", pyarrow.string(), attrgetter("text")),
            _Column("generated_token_ids", pyarrow.list_(pyarrow.int32()), attrgetter("tokens")),
            _Column("finish_reason", pyarrow.string(), attrgetter("finish_reason")),
            _Column("prompt_tokens", pyarrow.int32(), attrgetter("prompt_tokens")),
        ]
        if self._job.options.get("logprobs"):
            numbers = pyarrow.list_(pyarrow.float64())
            columns.append(_Column("logprobs", numbers, attrgetter("logprobs")))
        return columns

    def _results(self, values: Sequence[Any]) -> list[Any]:
        # Streams join one batch in the engine, and yet each fails alone.
        streams = [_attempt(self._start, value) for value in values]
        return [_attempt(_finished, stream) for stream in streams]


def _calls_of(reply: Completion) -> list[dict[str, str]]:
    return [{"name": call.name, "arguments": call.arguments_json} for call in reply.tool_calls]


def _without_null_fields(value: Any) -> Any:
    """Arrow gives each struct the fields of all the others in its column, as nulls."""
    if isinstance(value, dict):
        return {key: _without_null_fields(each) for key, each in value.items() if each is not None}
    return [_without_null_fields(each) for each in value] if isinstance(value, list) else value


class Chat(Generate):
    _reads = "strings or lists of messages"

    def _can_read(self, kind: pyarrow.DataType) -> bool:
        return _is_text(kind) or _is_list_of(kind, pyarrow.types.is_struct)

    def _start(self, value: Any) -> Stream:
        name = self._job.column
        messages: str | list[Mapping[str, Any]] = value
        if not isinstance(value, str):
            listed = _checks.items(value, name, "a string or a list of messages")
            listed = _without_null_fields(listed)
            messages = [_checks.mapping(each, f"each of {name}") for each in listed]
        stream: Stream = self._model.chat(messages, stream=True, **self._job.options)
        return stream

    def _columns(self) -> list[_Column]:
        call = pyarrow.struct({"name": pyarrow.string(), "arguments": pyarrow.string()})
        return [
            *super()._columns(),
            _Column("reasoning", pyarrow.string(), attrgetter("reasoning")),
            _Column("tool_calls", pyarrow.list_(call), _calls_of),
        ]


class Embed(_Actor):
    def _try_keywords(self) -> None:
        self._model.embed("a", **self._job.options)

    def _columns(self) -> list[_Column]:
        return [_Column("embedding", pyarrow.list_(pyarrow.float32()), lambda vector: vector)]

    def _results(self, values: Sequence[Any]) -> list[Any]:
        """Texts are embedded together, so a batch that fails is halved until its bad rows show."""
        if len(values) <= 1:
            return [_attempt(self._embed_one, value) for value in values]
        try:
            return list(self._model.embed(values, **self._job.options))
        except _ROW_FAULTS:
            half = len(values) // 2
        return self._results(values[:half]) + self._results(values[half:])

    def _embed_one(self, value: Any) -> Any:
        return self._model.embed(_checks.text(value, self._job.column), **self._job.options)

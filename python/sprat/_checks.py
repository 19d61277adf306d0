"""Turns what callers pass into what the native module takes, or says what is wrong with it."""

import json
import numbers
import operator
import reprlib
from collections.abc import Iterable, Mapping
from typing import Any, NoReturn

from sprat._errors import ArgumentError


def reject(value: object, name: str, expected: str) -> NoReturn:
    raise TypeError(f"{name} should be {expected}, not {reprlib.repr(value)}")


def text(value: object, name: str) -> str:
    if not isinstance(value, str):
        reject(value, name, "a string")
    try:
        value.encode()
    except UnicodeEncodeError as error:
        raise ArgumentError(f"{name} has a lone surrogate at index {error.start}") from None
    return value


def items(value: object, name: str, expected: str = "a list") -> list[Any]:
    """Takes any iterable that is not text or a mapping, and so NumPy's and PyTorch's arrays."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, str | bytes | Mapping) or not isinstance(value, Iterable):
        reject(value, name, expected)
    return list(value)


def texts(values: object, name: str) -> list[str]:
    listed = items(values, name, "a string or a list of strings")
    return [text(value, f"{name}[{i}]") for i, value in enumerate(listed)]


def integer(value: Any, name: str, bits: int = 63) -> int:
    try:
        whole = operator.index(value)
    except TypeError:
        whole = None
    if whole is None:
        reject(value, name, "an integer")
    if whole.bit_length() > bits:
        raise ArgumentError(f"{name} is out of range: {whole}")
    return whole


def optional_integer(value: object, name: str) -> int | None:
    return None if value is None else integer(value, name)


def optional_text(value: object, name: str) -> str | None:
    return None if value is None else text(value, name)


def number(value: object, name: str) -> float:
    if not isinstance(value, numbers.Real):
        reject(value, name, "a number")
    return float(value)


def tokens(values: object, name: str) -> list[int]:
    listed = items(values, name, "a list of token ids")
    return [integer(value, f"each of {name}", bits=31) for value in listed]


def mapping(value: object, name: str) -> Mapping[Any, Any]:
    if not isinstance(value, Mapping):
        reject(value, name, "a dict")
    return value


def as_json(value: object, name: str) -> str:
    try:
        return json.dumps(value, allow_nan=False)
    except (TypeError, ValueError) as error:
        raise ArgumentError(f"{name} cannot be written as JSON: {error}") from None

"""Turns other libraries' arrays, and lists, into native tensors."""

from typing import Any

import numpy

from sprat import _checks, _native
from sprat._errors import ArgumentError

_HELD = ("float32", "float16", "int32", "bool")
_DLPACK_CPU = (1, 3)  # plain, and pinned


def type_name(dtype: Any) -> str:
    return str(getattr(dtype, "__name__", dtype)).rpartition(".")[2]


def expect_readable(x: Any, name: str) -> None:
    if not hasattr(x, "__dlpack__"):
        _checks.reject(x, name, "an array that has __dlpack__")
    if x.__dlpack_device__()[0] not in _DLPACK_CPU:
        raise ArgumentError(f"{name} should be on the CPU, not on {getattr(x, 'device', 'a GPU')}")


def narrow_integers(wide: numpy.ndarray[Any, Any], name: str) -> _native.Tensor:
    narrow = wide.astype(numpy.int32, order="C")
    if not numpy.array_equal(narrow, wide):
        raise ArgumentError(f"{name} has a value that does not fit in 32 bits")
    return _native.borrowed(narrow)


def shared(data: Any) -> _native.Tensor:
    """Shares the memory if a tensor could write to it as it lies, and otherwise copies."""
    if hasattr(data, "__dlpack__") and not isinstance(data, numpy.ndarray):
        expect_readable(data, "the data")
        if getattr(data, "requires_grad", False):
            raise ArgumentError("the data requires a gradient, which would be lost; detach it")
        data = data.resolve_neg() if hasattr(data, "resolve_neg") else data
        if type_name(getattr(data, "dtype", None)) == "bfloat16":
            return _native.borrowed(data)
        data = numpy.asarray(data) if hasattr(data, "__array__") else numpy.from_dlpack(data)
    try:
        array = numpy.asarray(data)
    except ArgumentError:  # from a tensor in a list
        raise
    except ValueError:
        raise ArgumentError("the data should have rows of equal lengths") from None
    if array.dtype.kind not in "biuf":
        _checks.reject(data, "the data", "numbers")
    if array.dtype.name not in _HELD or not array.dtype.isnative:
        if array.dtype.kind in "iu":
            return narrow_integers(array, "the data")
        array = array.astype(numpy.float32)
    is_plain = array.flags.aligned and array.flags.writeable and min(array.strides, default=0) >= 0
    return _native.borrowed(array if is_plain else array.copy())

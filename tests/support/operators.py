"""Calls the functions of sprat/sprat.h on PyTorch's tensors, in this process."""

import ctypes
import functools
import json

import torch

from support.program import BUILD

TYPES = [torch.float32, torch.float16, torch.int32, torch.int8, torch.bfloat16]
MOST_ARRAYS = 7


class Array(ctypes.Structure):
    _fields_ = [
        ("elements", ctypes.c_void_p),
        ("type", ctypes.c_int64),
        ("rank", ctypes.c_int64),
        ("sizes", ctypes.c_int64 * 5),
        ("strides", ctypes.c_int64 * 5),
    ]


@functools.cache
def bridge() -> ctypes.CDLL:
    library = ctypes.CDLL(BUILD / "tests" / "libbridge.so")
    library.call_public.restype = ctypes.c_char_p
    return library


def described(tensor: torch.Tensor | None) -> Array:
    if tensor is None:
        return Array(type=-1)
    kind = TYPES.index(tensor.dtype)
    return Array(tensor.data_ptr(), kind, tensor.dim(), tuple(tensor.shape), tensor.stride())


def borrowed(array: Array) -> torch.Tensor:
    kind, sizes, strides = TYPES[array.type], array.sizes[: array.rank], array.strides[: array.rank]
    if 0 in sizes:
        return torch.empty(sizes, dtype=kind)
    span = 1 + sum((size - 1) * stride for size, stride in zip(sizes, strides, strict=True))
    memory = (ctypes.c_char * (span * kind.itemsize)).from_address(array.elements)
    return torch.frombuffer(memory, dtype=kind).as_strided(sizes, strides)


def call_in_place(
    function: str, *inputs: torch.Tensor | None, type: torch.dtype | None = None, **options: object
) -> list[torch.Tensor]:
    """The outputs are valid until the next call."""
    padded = [*inputs, *[None] * (MOST_ARRAYS - len(inputs))]
    arrays = (Array * MOST_ARRAYS)(*map(described, padded))
    request = {"function": function, "type": type and TYPES.index(type), **options}
    error = bridge().call_public(json.dumps(request).encode(), arrays, ctypes.c_int64(MOST_ARRAYS))
    if error:
        raise ValueError(error.decode())
    return [borrowed(array) for array in arrays if array.type >= 0]

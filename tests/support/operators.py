"""Calls the functions of sprat/sprat.h on PyTorch's tensors, in this process."""

import ctypes
import functools
import json
from collections.abc import Sequence

import torch

from support.program import BUILD

TYPES = [torch.float32, torch.float16, torch.int32, torch.int8, torch.bfloat16]
MOST_ARRAYS = 9
Inputs = Sequence[torch.Tensor | None]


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
    return ctypes.CDLL(BUILD / "tests" / "libbridge.so")


def through_bridge(name: str, *arguments: object) -> None:
    function = getattr(bridge(), name)
    function.restype = ctypes.c_char_p
    if error := function(*(ctypes.c_int64(a) if isinstance(a, int) else a for a in arguments)):
        raise ValueError(error.decode())


def described(tensor: torch.Tensor | None) -> Array:
    if tensor is None:
        return Array(type=-1)
    kind = TYPES.index(tensor.dtype)
    return Array(tensor.data_ptr(), kind, tensor.dim(), tuple(tensor.shape), tensor.stride())


def described_sets(sets: Sequence[Inputs]) -> "ctypes.Array[Array]":
    padded = [x for inputs in sets for x in [*inputs, *[None] * (MOST_ARRAYS - len(inputs))]]
    return (Array * len(padded))(*map(described, padded))


def layout_of(array: Array) -> tuple[torch.dtype, list[int], list[int], int]:
    """The type, sizes and strides, and how many bytes they span."""
    kind, sizes, strides = TYPES[array.type], array.sizes[: array.rank], array.strides[: array.rank]
    span = 1 + sum((size - 1) * stride for size, stride in zip(sizes, strides, strict=True))
    return kind, sizes, strides, span * kind.itemsize


def borrowed(array: Array) -> torch.Tensor:
    kind, sizes, strides, span = layout_of(array)
    if 0 in sizes:
        return torch.empty(sizes, dtype=kind)
    memory = (ctypes.c_char * span).from_address(array.elements)
    return torch.frombuffer(memory, dtype=kind).as_strided(sizes, strides)


def call_in_place(
    function: str, *inputs: torch.Tensor | None, type: torch.dtype | None = None, **options: object
) -> list[torch.Tensor]:
    """The outputs are valid until the next call."""
    arrays = described_sets([inputs])
    request = {"function": function, "type": type and TYPES.index(type), **options}
    through_bridge("call_public", json.dumps(request).encode(), arrays, MOST_ARRAYS)
    return [borrowed(array) for array in arrays if array.type >= 0]


def record(
    device: str, function: str, sets: Sequence[Inputs], **options: object
) -> list[torch.Tensor]:
    """Records a call on a GPU for each set of inputs, and returns the outputs of the first.

    PyTorch must have finished with the inputs, which must live for as long as replay() is used.
    """
    place = next(x.device for x in sets[0] if x is not None)
    arrays = described_sets(sets)
    request = {"function": function, "device": device, "memory": str(place), **options}
    through_bridge("record_public", json.dumps(request).encode(), arrays, MOST_ARRAYS, len(sets))
    replay(1)
    outputs = []
    for array in arrays[:MOST_ARRAYS]:
        if array.type >= 0:
            kind, sizes, strides, span = layout_of(array)
            outputs.append(torch.empty_strided(sizes, strides, dtype=kind, device=place))
            target, source = map(ctypes.c_void_p, (outputs[-1].data_ptr(), array.elements))
            through_bridge("fetch_output", target, source, span)
    return outputs


def replay(times: int) -> None:
    """Repeats the calls that were recorded last, and waits for them."""
    through_bridge("replay_public", times)

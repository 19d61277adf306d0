"""Lends PyTorch's tensors, threads and streams to the native library. Nothing is copied."""

import contextlib
import ctypes
from collections.abc import Iterator

import torch
from torch import Tensor
from torch.utils.dlpack import from_dlpack, to_dlpack  # type: ignore[attr-defined]

from sprat import _native
from sprat._errors import UnsupportedError

_ABSENT = _native.Tensor()
_FLOATS = (torch.float32, torch.float64, torch.float16, torch.bfloat16)


def _openmp_function(name: str) -> int:
    """The address in the very runtime that PyTorch is linked to, or 0 if it has none."""
    function = getattr(ctypes.CDLL(torch._C.__file__), name, None)
    return 0 if function is None else ctypes.cast(function, ctypes.c_void_p).value or 0


_OPENMP = _openmp_function("GOMP_parallel"), _openmp_function("omp_get_thread_num")


def device_name(device: torch.device) -> str:
    """As sprat calls it."""
    if device.type == "cpu":
        return "cpu"
    if device.type != "cuda":
        raise UnsupportedError(f"sprat.torch takes tensors on the CPU or CUDA, not on {device}")
    return f"{'rocm' if torch.version.hip else 'cuda'}:{device.index or 0}"


@contextlib.contextmanager
def _on_stream(device: torch.device) -> Iterator[None]:
    name = device_name(device)
    if torch.cuda.is_current_stream_capturing():
        raise UnsupportedError("sprat's operators cannot be captured in a CUDA graph")
    with torch.cuda.device(device), _native.OnStream(name, torch.cuda.current_stream().cuda_stream):
        yield


def visiting(x: Tensor) -> contextlib.AbstractContextManager[None]:
    """Native calls in this block run on PyTorch's threads, or in order with its current stream."""
    return (
        _native.OnThreads(*_OPENMP, torch.get_num_threads()) if x.is_cpu else _on_stream(x.device)
    )


def lent(x: Tensor | None) -> _native.Tensor:
    if x is None:
        return _ABSENT
    if x.dtype not in _FLOATS:
        raise TypeError(f"expected a tensor of floats, not of {x.dtype}")
    return _native.borrowed(to_dlpack(x))


def taken(x: _native.Tensor) -> Tensor:
    return from_dlpack(x.capsule())


def finish_work(device: torch.device) -> None:
    if device.type == "cuda":
        torch.cuda.synchronize(device)


class Frozen:
    """A weight that never changes, so that algorithms may keep it in their own layouts."""

    def __init__(self, weight: Tensor) -> None:
        self.tensor = weight
        self.native = lent(weight)
        self._release = _native.release_kept_filters  # modules may be gone when Python exits

    def __del__(self) -> None:
        if vars(self).pop("native", None) is not None:
            self._release()

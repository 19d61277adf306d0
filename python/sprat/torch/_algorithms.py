"""The names of algorithms: the registry's, and the few that stand for a way of choosing."""

import functools
import os

import torch

from sprat import _native
from sprat._errors import UnsupportedError
from sprat.torch._errors import SelectorError

DEFAULT = "default"
AUTO = "auto"
CUSTOM = "custom"
TORCH = "torch"
WAYS = (DEFAULT, AUTO, CUSTOM, TORCH)
# ai3's convolutions for Apple's GPUs. Both stand for the Vulkan back end's, on the CPU's tensors.
METAL = "metal"
_APPLE_NAMES = (METAL, "mps")

# What ai3 calls the only algorithm that it has for an operator.
_OTHER_DEFAULTS = {"gemm": ("gemm", "direct"), "pool2d": ("direct",)}


@functools.cache
def offered(operator: str, device: str = "cpu") -> dict[str, bool]:
    """Whether each algorithm is a plug-in's, with the preferred one first."""
    # sprat may change the thread's current card, which this puts back.
    with torch.cuda.device(int(device.partition(":")[2] or -1)):
        return dict(_native.offered_algorithms(operator, device))


@functools.cache
def resolved(operator: str, algorithm: str, device: str) -> str:
    """The registry's name, which is empty for its own choice; or else AUTO, TORCH or METAL."""
    names = offered(operator, device)
    name = algorithm if algorithm in names else algorithm.replace(" ", "_")
    if name in names or name in (AUTO, TORCH):
        return name
    # cuDNN's heuristic has sprat's for a twin.
    if name in (DEFAULT, *_OTHER_DEFAULTS.get(operator, ())) or (name, device) == ("guess", "cpu"):
        return ""
    if name in _APPLE_NAMES and (operator, device) == ("conv2d", "cpu"):
        try:
            offered(operator, METAL)
        except UnsupportedError as error:
            raise SelectorError(f"the algorithm {name!r} {error}") from None
        return METAL
    if name == CUSTOM:
        plugged = [each for each, is_plugged in names.items() if is_plugged]
        if not plugged:
            raise SelectorError(
                f"no plug-in has an algorithm for {operator}; call load_plugin first"
            )
        return plugged[0]
    raise SelectorError(
        f"{operator} has no algorithm named {algorithm!r} on {device}; "
        f"choose from {', '.join([*names, *WAYS])}"
    )


def load_plugin(path: str | os.PathLike[str]) -> None:
    """Adds the algorithms of a plug-in, which are then preferred wherever they can run."""
    _native.load_plugin(os.fspath(path))
    offered.cache_clear()
    resolved.cache_clear()


def _can_run(operator: str, algorithm: str, device: str) -> bool:
    try:
        return _native.is_available(operator, algorithm, device)
    except UnsupportedError:  # there is no such device
        return False


def _can_run_on_cuda(operator: str, algorithm: str) -> bool:
    if not torch.cuda.is_available():
        return False
    with torch.cuda.device(card := torch.cuda.current_device()):
        return _can_run(operator, algorithm, f"cuda:{card}")


def using_cudnn() -> bool:
    """Whether there is an NVIDIA card, and cuDNN to run on it."""
    return _can_run_on_cuda("conv2d", "guess")


def using_cublas() -> bool:
    """Whether there is an NVIDIA card, and cuBLASLt to run on it."""
    return _can_run_on_cuda("gemm", "cublaslt")


def using_sycl() -> bool:
    """Whether the SYCL back end is built and has a device. It takes no tensors of PyTorch's."""
    return _can_run("conv2d", "direct", "sycl")


def using_mps_and_metal() -> bool:
    """Whether the algorithms `mps` and `metal` have a GPU: Vulkan's, and not an imitation."""
    return _can_run("conv2d", "direct", METAL) and not _native.is_software(METAL)

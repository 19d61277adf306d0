"""Other first values for a parameter. Each writes to its tensor, and returns it."""

from sprat._functions import rand, randn
from sprat._tensor import Tensor, native

__all__ = ["constant_", "normal_", "ones_", "uniform_", "zeros_"]


def constant_(tensor: Tensor, val: float) -> Tensor:
    native(tensor, "tensor")
    return tensor.copy_(val)


def zeros_(tensor: Tensor) -> Tensor:
    return constant_(tensor, 0)


def ones_(tensor: Tensor) -> Tensor:
    return constant_(tensor, 1)


def normal_(tensor: Tensor, mean: float = 0, std: float = 1) -> Tensor:
    values = randn(native(tensor, "tensor").shape) * std + mean
    return tensor.copy_(values)


def uniform_(tensor: Tensor, a: float = 0, b: float = 1) -> Tensor:
    values = rand(native(tensor, "tensor").shape) * (b - a) + a
    return tensor.copy_(values)

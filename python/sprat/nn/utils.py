"""Clipping of gradients."""

from collections.abc import Iterable

from sprat import _checks, _native
from sprat._functions import natives
from sprat._tensor import Tensor

__all__ = ["clip_grad_norm_"]


def clip_grad_norm_(parameters: Iterable[Tensor], max_norm: float) -> float:
    """Scales the gradients down if their joint norm is above `max_norm`, and returns that norm.

    One that is not finite is a `NumericError`.
    """
    listed = natives([parameters] if isinstance(parameters, Tensor) else parameters, "parameters")
    return _native.clip_grad_norm_(listed, _checks.number(max_norm, "max_norm"))

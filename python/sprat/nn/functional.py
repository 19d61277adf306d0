"""What the layers compute, and the losses. Each loss is a mean."""

import math
from collections.abc import Callable, Sequence
from typing import Literal

from sprat import _checks, _native
from sprat._errors import ArgumentError, UnsupportedError
from sprat._functions import log_softmax, relu, sigmoid, softmax, tanh, where
from sprat._tensor import DType, Tensor, native, optional, sizes_of, wrap

__all__ = ["gelu", "glu", "log_softmax", "relu", "sigmoid", "silu", "softmax", "swiglu", "tanh"]
__all__ += ["dropout", "embedding", "layer_norm", "linear", "rms_norm"]
__all__ += ["binary_cross_entropy", "binary_cross_entropy_with_logits", "chunked_cross_entropy"]
__all__ += ["cross_entropy", "mse_loss", "scaled_dot_product_attention"]

_RMS_EPS = 2.0**-23


def gelu(x: Tensor, approximate: Literal["none", "tanh"] = "none") -> Tensor:
    if approximate not in ("none", "tanh"):
        raise ArgumentError(f"approximate should be 'none' or 'tanh', not {approximate!r}")
    return wrap((_native.gelu_tanh if approximate == "tanh" else _native.gelu)(native(x)))


def silu(x: Tensor) -> Tensor:
    return wrap(_native.silu(native(x)))


def glu(x: Tensor, dim: int = -1) -> Tensor:
    """For the halves a and b of a dimension, a * sigmoid(b)."""
    return wrap(_native.glu(native(x), _checks.integer(dim, "dim")))


def swiglu(x: Tensor, dim: int = -1) -> Tensor:
    """For the halves a and b of a dimension, a * silu(b)."""
    return wrap(_native.swiglu(native(x), _checks.integer(dim, "dim")))


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    return wrap(_native.linear(native(x), native(weight, "weight"), optional(bias, "bias")))


def embedding(indices: Tensor, weight: Tensor) -> Tensor:
    return wrap(native(weight, "weight").take(native(indices, "indices")))


def _rows(x: Tensor, normalized_shape: int | Sequence[int]) -> _native.Tensor:
    if native(x).shape[-1:] != sizes_of([normalized_shape]):
        raise ArgumentError(f"a norm takes the last dimension of {x.shape}, not {normalized_shape}")
    return native(x.float())


def layer_norm(
    x: Tensor,
    normalized_shape: int | Sequence[int],
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
) -> Tensor:
    scales = optional(weight, "weight"), optional(bias, "bias")
    return wrap(_native.layer_norm(_rows(x, normalized_shape), *scales, _checks.number(eps, "eps")))


def rms_norm(
    x: Tensor,
    normalized_shape: int | Sequence[int],
    weight: Tensor | None = None,
    eps: float | None = None,
) -> Tensor:
    epsilon = _RMS_EPS if eps is None else _checks.number(eps, "eps")
    rows = _rows(x, normalized_shape)
    return wrap(_native.rms_norm(rows, optional(weight, "weight"), epsilon, ""))


def dropout(x: Tensor, p: float = 0.5, training: bool = True) -> Tensor:
    return wrap(_native.dropout(native(x), _checks.number(p, "p"), bool(training)))


def scaled_dot_product_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0,
    *,
    is_causal: bool = False,
    scale: float | None = None,
) -> Tensor:
    """Flash attention, for [batch, heads, length, size]. There may be fewer heads of keys.

    A mask of floats is added to the scores, and one of booleans is true where a key is seen.
    """
    if _checks.number(dropout_p, "dropout_p") != 0:
        raise UnsupportedError("flash attention has no dropout; nn.MultiheadAttention has")
    if attn_mask is not None and native(attn_mask, "attn_mask").dtype == DType.bool:
        attn_mask = where(attn_mask, 0, -math.inf)
    factor = None if scale is None else _checks.number(scale, "scale")
    absent = _native.Tensor()
    options = factor, bool(is_causal), optional(attn_mask, "attn_mask"), absent, absent, ""
    inputs = native(query, "query"), native(key, "key"), native(value, "value")
    return wrap(_native.attention(*inputs, options)[0])


def mse_loss(x: Tensor, target: Tensor) -> Tensor:
    return wrap(_native.mse_loss(native(x), native(target, "target")))


def binary_cross_entropy(x: Tensor, target: Tensor) -> Tensor:
    return wrap(_native.binary_cross_entropy(native(x), native(target, "target")))


def binary_cross_entropy_with_logits(x: Tensor, target: Tensor) -> Tensor:
    return wrap(_native.binary_cross_entropy_with_logits(native(x), native(target, "target")))


def cross_entropy(
    x: Tensor, target: Tensor, *, ignore_index: int = -100, divisor: int = 0
) -> Tensor:
    """For logits [rows, classes] and integers [rows].

    A row whose target is negative or `ignore_index` is left out. The sum is divided by the number
    of rows that count, or by `divisor`: give 1 for the sum, or the number in all batches when
    gradients are accumulated.
    """
    if _checks.integer(ignore_index, "ignore_index") >= 0:
        target = where(wrap(native(target, "target")) == ignore_index, -1, target)
    divisor = _checks.integer(divisor, "divisor")
    return wrap(_native.cross_entropy(native(x), native(target, "target"), divisor))


def chunked_cross_entropy(
    x: Tensor,
    head: Callable[[Tensor], Tensor],
    target: Tensor,
    *,
    divisor: int = 0,
    chunk_tokens: int = 128,
) -> Tensor:
    """`cross_entropy(head(x), target)`, where `head` treats each row alone.

    It is given only the rows that count, a chunk at a time, so the logits are never whole.
    """

    def logits(rows: _native.Tensor) -> _native.Tensor:
        return native(head(wrap(rows)), "the result of head")

    sizes = _checks.integer(divisor, "divisor"), _checks.integer(chunk_tokens, "chunk_tokens")
    return wrap(_native.chunked_cross_entropy(native(x), logits, native(target, "target"), *sizes))

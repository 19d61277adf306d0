"""Functions with the signatures of torch.nn.functional's, and an `algorithm`."""

import math
from typing import Any

import torch
from torch import Tensor
from torch.autograd import forward_ad
from torch.nn import functional

from sprat._errors import ArgumentError, UnsupportedError
from sprat.torch import _twins
from sprat.torch._algorithms import AUTO, DEFAULT, TORCH
from sprat.torch._library import ops
from sprat.torch._settings import Sizes, conv_settings, pool_settings

_HALVES = (torch.float16, torch.bfloat16)


def _autocast(x: Tensor) -> Tensor:
    """In the type that PyTorch's products would take it in."""
    kind = x.device.type
    is_cast = kind != "meta" and torch.is_autocast_enabled(kind) and x.dtype != torch.float64
    return x.to(torch.get_autocast_dtype(kind)) if is_cast and x.is_floating_point() else x


def _widened(x: Tensor) -> Tensor:
    return x.float() if x.dtype in _HALVES else x


def _has_channels_last(x: Tensor) -> bool:
    return not x.is_contiguous() and x.is_contiguous(memory_format=torch.channels_last)


def as_images(x: Tensor, axes: int) -> Tensor:
    """[items, channels, height, width], from one item or many that have so many axes."""
    if x.dim() not in (axes + 1, axes + 2):
        raise ArgumentError(
            f"expected an input of {axes + 1} or {axes + 2} dimensions, not {list(x.shape)}"
        )
    x = x.unsqueeze(-2) if axes == 1 else x
    return x.unsqueeze(0) if x.dim() == 3 else x


def like_input(images: Tensor, x: Tensor, axes: int) -> Tensor:
    """Without the dimensions that as_images() added to x."""
    images = images.squeeze(2) if axes == 1 else images
    return images.squeeze(0) if x.dim() == axes + 1 else images


def _convolve(
    axes: int, x: Tensor, weight: Tensor, bias: Tensor | None, algorithm: str, *settings: Any
) -> Tensor:
    if weight.dim() != axes + 2:
        raise ArgumentError(f"expected a weight of {axes + 2} dimensions, not {list(weight.shape)}")
    conv = conv_settings(weight.shape[2:], *settings)
    images, filters = as_images(x, axes), as_images(weight, axes)
    if is_left_to_pytorch(algorithm, objection_to_context(x)):
        return like_input(_twins.conv2d(images, filters, bias, conv), x, axes)
    images, filters = _autocast(images), _autocast(filters)
    last = axes == 2 and (_has_channels_last(images) or _has_channels_last(filters))
    factors = _widened(images), _widened(filters), None if bias is None else _widened(bias)
    return like_input(ops.conv2d(*factors, last, algorithm, *conv).to(images.dtype), x, axes)


def conv1d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Sizes = 1,
    padding: Sizes | str = 0,
    dilation: Sizes = 1,
    groups: int = 1,
    *,
    padding_mode: str = "zeros",
    algorithm: str = DEFAULT,
) -> Tensor:
    """With padding="causal", all of it comes first, so that no output sees a later input."""
    settings = stride, padding, dilation, groups, padding_mode
    return _convolve(1, input, weight, bias, algorithm, *settings)


def conv2d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Sizes = 1,
    padding: Sizes | str = 0,
    dilation: Sizes = 1,
    groups: int = 1,
    *,
    padding_mode: str = "zeros",
    algorithm: str = DEFAULT,
) -> Tensor:
    """With padding="causal", all of it lies above and to the left."""
    settings = stride, padding, dilation, groups, padding_mode
    return _convolve(2, input, weight, bias, algorithm, *settings)


def pool(
    x: Tensor, kind: str, axes: int, return_indices: bool, algorithm: str, options: dict[str, Any]
) -> Tensor | tuple[Tensor, Tensor]:
    images = _widened(as_images(x, axes))
    settings = pool_settings(kind, x.shape[-axes:], **options)
    if return_indices:
        largest, indices = ops.pool2d_with_indices(images, algorithm, *settings)
        return like_input(largest.to(x.dtype), x, axes), like_input(indices, x, axes)
    last = axes == 2 and _has_channels_last(images)
    return like_input(ops.pool2d(images, last, algorithm, *settings).to(x.dtype), x, axes)


def linear(x: Tensor, weight: Tensor, bias: Tensor | None, algorithm: str) -> Tensor:
    if x.dim() == 0 or x.shape[-1] != weight.shape[1]:
        raise ArgumentError(f"expected an input [..., {weight.shape[1]}], not {list(x.shape)}")
    rows = _autocast(x).reshape(math.prod(x.shape[:-1]), x.shape[-1])
    added = None if bias is None else _autocast(bias)
    result: Tensor = ops.linear(rows, _autocast(weight), added, algorithm)
    return result.view(*x.shape[:-1], weight.shape[0])


def additive(mask: Tensor, hides: bool, dtype: torch.dtype) -> Tensor:
    """A mask to add to the scores. One of booleans hides the pairs where it equals `hides`."""
    if mask.is_floating_point():
        return mask.to(dtype)
    if mask.dtype != torch.bool:
        raise ArgumentError(f"a mask should hold booleans or floats, not {mask.dtype}")
    return torch.zeros_like(mask, dtype=dtype).masked_fill(mask if hides else ~mask, -math.inf)


def is_left_to_pytorch(algorithm: str, objection: str | None) -> bool:
    """An algorithm that was named may not hand its work over."""
    if objection is not None and algorithm not in (DEFAULT, AUTO, TORCH):
        raise UnsupportedError(
            f"this call cannot be run by {algorithm}: {objection}; 'default' leaves that to PyTorch"
        )
    return objection is not None or algorithm == TORCH


def objection_to_context(x: Tensor) -> str | None:
    # PyTorch would take an operator of ours for one whose forward derivative is zero.
    if torch._C._are_functorch_transforms_active() or forward_ad._current_level >= 0:
        return "it works under neither torch.func nor forward-mode derivatives"
    return "it takes no nested tensor" if x.is_nested else None


def objection_to_scores(query: Tensor, dropout: float, *masks: Tensor | None) -> str | None:
    if dropout > 0:
        return "it has no dropout"
    if query.dtype == torch.float64:
        return "it takes no float64"
    if torch.is_grad_enabled() and any(mask is not None and mask.requires_grad for mask in masks):
        return "it gives a mask no gradient"
    return None


def _objection_to_shapes(q: Tensor, k: Tensor, v: Tensor, enable_gqa: bool) -> str | None:
    same = -3 if enable_gqa else -2
    if q.dim() > 4 or q.shape[:same] != k.shape[:same] or k.shape[:-2] != v.shape[:-2]:
        return "it takes up to 4 dimensions, and broadcasts none"
    return None


def scaled_dot_product_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    *,
    scale: float | None = None,
    enable_gqa: bool = False,
    algorithm: str = DEFAULT,
) -> Tensor:
    """Flash attention. Dropout, float64 and a mask that is trained are left to PyTorch."""
    objection = objection_to_context(query) or objection_to_scores(query, dropout_p, attn_mask)
    objection = objection or _objection_to_shapes(query, key, value, enable_gqa)
    if is_left_to_pytorch(algorithm, objection):
        return functional.scaled_dot_product_attention(
            query, key, value, attn_mask, dropout_p, is_causal, scale=scale, enable_gqa=enable_gqa
        )
    q, k, v = (_autocast(x)[(None,) * (4 - x.dim())] for x in (query, key, value))
    mask = None if attn_mask is None else additive(attn_mask, False, q.dtype)
    result: Tensor = ops.attention(q, k, v, mask, is_causal, scale, algorithm)[0]
    return result[(0,) * (4 - query.dim())]

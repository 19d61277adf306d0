"""What the steps of a converted model do. Images keep their channels last from one to the next.

Values are PyTorch's tensors, which are reshaped and padded as it does. All arithmetic is
sprat's. Pickles name these functions and their arguments, so neither may be renamed.
"""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from sprat import _native
from sprat._errors import ArgumentError, UnsupportedError
from sprat.torch import _kernels
from sprat.torch._algorithms import AUTO, DEFAULT
from sprat.torch._bridge import Frozen, lent, taken, visiting
from sprat.torch._functional import as_images, like_input
from sprat.torch._settings import Conv, pool_settings

Term = Tensor | float


def _by_channel(x: Tensor) -> Tensor:
    """Any tensor as images, whose channels are its second dimension."""
    if x.dim() == 4:
        return x
    shape = [1, 1, *x.shape][min(x.dim(), 2) :]
    return x.reshape(shape[0], shape[1], 1, math.prod(shape[2:]))


def scale(
    x: Tensor,
    factors: Tensor | None = None,
    shifts: Tensor | None = None,
    rectifier: str = "none",
) -> Tensor:
    result = _kernels.scale_channels(_by_channel(x), factors, shifts, None, rectifier)
    return result if x.dim() == 4 else result.reshape(x.shape)


def add(a: Term, b: Term, rectifier: str = "none") -> Tensor:
    x, y = (a, b) if isinstance(a, Tensor) else (b, a)
    assert isinstance(x, Tensor)
    x, y = torch.broadcast_tensors(x, y if isinstance(y, Tensor) else x.new_full((), y))
    result = _kernels.scale_channels(_by_channel(x), None, None, _by_channel(y), rectifier)
    return result if x.dim() == 4 else result.reshape(x.shape)


def conv(
    x: Tensor,
    weight: Frozen,
    bias: Tensor | None,
    axes: int,
    settings: tuple[Any, ...],
    algorithm: str,
    addend: Term | None = None,
    rectifier: str = "none",
) -> Tensor:
    how = Conv(*settings)
    images, added = as_images(x, axes), None
    if addend is not None:
        if isinstance(addend, Tensor) and addend.dim() == x.dim():
            added = as_images(addend, axes)
        if added is None or list(added.shape) != how.result_shape(
            images.shape, weight.tensor.shape
        ):
            return add(conv(x, weight, bias, axes, settings, algorithm), addend, rectifier)
    result = _kernels.conv2d(images, weight, bias, how, True, algorithm, added, rectifier)
    return like_input(result, x, axes)


def linear(
    x: Tensor, weight: Frozen, bias: Tensor | None, algorithm: str, rectifier: str = "none"
) -> Tensor:
    """Unless an algorithm of gemm is named, it is a convolution, whose weight is packed once."""
    outputs, inputs = weight.tensor.shape[:2]
    if x.dim() == 0 or x.shape[-1] != inputs:
        raise ArgumentError(f"expected an input [..., {inputs}], not {list(x.shape)}")
    rows = x.reshape(math.prod(x.shape[:-1]), inputs)
    if _kernels.is_gemm(x, algorithm):
        result = _kernels.linear(rows, weight.tensor.flatten(1), bias, algorithm)
        result = result if rectifier == "none" else scale(result, rectifier=rectifier)
    else:
        way, pixels = AUTO if algorithm == AUTO else DEFAULT, rows[..., None, None]
        result = _kernels.conv2d(
            pixels, weight, bias, _kernels.POINTWISE, True, way, None, rectifier
        )
    return result.view(*x.shape[:-1], outputs)


def pool(x: Tensor, kind: str, axes: int, options: dict[str, Any], algorithm: str) -> Tensor:
    settings = pool_settings(kind, x.shape[-axes:], **options)
    return like_input(
        _kernels.pool2d(as_images(x, axes), settings, True, algorithm, False), x, axes
    )


def join(parts: Sequence[Tensor], dim: int) -> Tensor:
    parts = [part for part in parts if part.shape != (0,)] or parts  # which fit any shape
    first = parts[0]
    dim = range(first.dim())[dim]
    if (first.dim(), dim) == (4, 1):
        return _kernels.join_channels(parts, True)
    before, after = first.shape[:dim], first.shape[dim + 1 :]
    if any((part.shape[:dim], part.shape[dim + 1 :]) != (before, after) for part in parts):
        raise ArgumentError(f"cannot join {[list(part.shape) for part in parts]} along {dim}")
    rows = [part.reshape(math.prod(before), part.shape[dim], 1, math.prod(after)) for part in parts]
    joined = _kernels.join_channels(rows, False)
    return joined.view(*before, joined.shape[1], *after)


def _general(function: Callable[..., _native.Tensor], *terms: Term, by_pixel: bool) -> Tensor:
    """By the operators of sprat.Tensor. With `by_pixel`, images are given as they lie."""
    tensors = [term for term in terms if isinstance(term, Tensor)]
    if tensors[0].dtype == torch.float64:
        raise UnsupportedError("this step takes only float32")
    turns = by_pixel and all(each.dim() == 4 for each in tensors)
    given = [x.permute(0, 2, 3, 1) if turns and isinstance(x, Tensor) else x for x in terms]
    with visiting(tensors[0]):
        result = taken(function(*(lent(x) if isinstance(x, Tensor) else float(x) for x in given)))
    return result.permute(0, 3, 1, 2) if turns else result


def _leaky_relu(x: _native.Tensor, slope: float) -> _native.Tensor:
    return (_native.maximum if slope <= 1 else _native.minimum)(x, _native.times(x, slope))


def elementwise(function: str, terms: Sequence[Term]) -> Tensor:
    native = _leaky_relu if function == "leaky_relu" else getattr(_native, function)
    return _general(native, *terms, by_pixel=True)


def multiply(a: Term, b: Term) -> Tensor:
    for x, gate in ((a, b), (b, a)):
        if isinstance(x, Tensor) and isinstance(gate, Tensor) and x.dim() == 4:
            fitting = (x.shape[0], x.shape[1], 1, 1), (1, x.shape[1], 1, 1)
            if gate.shape in fitting:
                return _kernels.scale_channels(x, gate.flatten(1))
    return elementwise("times", (a, b))


def softmax(x: Tensor, function: str, dim: int) -> Tensor:
    return _general(lambda each: getattr(_native, function)(each, dim), x, by_pixel=False)


def mean(x: Tensor, dim: int | Sequence[int] | None, keepdim: bool) -> Tensor:
    every = range(x.dim())
    dims = sorted(every[each] for each in ([dim] if isinstance(dim, int) else dim or every))
    others = [each for each in every if each not in dims]
    is_global = (x.dim(), dims) == (4, [2, 3])
    count = math.prod(x.shape[each] for each in dims)
    images = x if is_global else x.permute([*others, *dims]).reshape(-1, 1, 1, count)
    means = pool(images, "average", 2, {"output_size": 1}, DEFAULT)
    kept = [1 if each in dims else x.shape[each] for each in every]
    return means.reshape(kept if keepdim else [x.shape[each] for each in others])


def pad(x: Tensor, sides: Sequence[int], mode: str, value: float | None) -> Tensor:
    return torch.nn.functional.pad(x, sides, mode, value)


def view(x: Tensor, method: str, arguments: Sequence[Any], named: dict[str, Any]) -> Any:
    """A method of PyTorch's that gives a view, or a size."""
    return getattr(x, method)(*arguments, **named)


def count(function: str, terms: Sequence[Any]) -> Any:
    """Arithmetic on sizes, or the choice of one value among several."""
    return getattr(operator, function)(*terms)


ACTIONS: dict[str, Callable[..., Any]] = {
    action.__name__: action
    for action in (
        add,
        conv,
        count,
        elementwise,
        join,
        linear,
        mean,
        multiply,
        pad,
        pool,
        scale,
        softmax,
        view,
    )
}

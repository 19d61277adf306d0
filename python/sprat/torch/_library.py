"""The kernels as PyTorch's operators, `torch.ops.sprat.*`, each with a shape and a gradient.

Exported programs name these operators, so a schema may only gain arguments that have defaults.
"""

from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import torch
from torch import Tensor

from sprat._errors import UnsupportedError
from sprat.torch import _kernels
from sprat.torch._algorithms import DEFAULT
from sprat.torch._settings import Conv, Pool

ops: Any = torch.ops.sprat
_Gradients = tuple[Tensor | None, ...]

_library = torch.library.Library("sprat", "DEF")
# A CUDA graph would record blocks of sprat's pool. Older versions of PyTorch lack that tag.
_TAGS = [
    getattr(torch.Tag, tag)
    for tag in ("pt2_compliant_tag", "cudagraph_unsafe")
    if hasattr(torch.Tag, tag)
]
_CONV = "int[] stride, int[] padding, int[] dilation, int groups, str padding_mode"
_POOL = (
    "str kind, int[] kernel, int[] stride, int[] padding, int[] dilation, SymInt[] outputs, "
    "bool ceil_mode, bool count_include_pad, int divisor"
)
_SCORES = "Tensor? mask, bool causal, float? scale, str algorithm"


def _operator(schema: str, *, saves_outputs: bool = False) -> Callable[[Any], Any]:
    """Registers a class whose `compute` and `infer` take the schema's arguments.

    Its `differentiate` takes the outputs' gradients, any saved outputs, and those arguments. It
    gives the gradients of the first few, and need not give those that `ctx` does not want.
    """
    name = f"sprat::{schema.partition('(')[0]}"

    def save(ctx: Any, inputs: Sequence[Any], output: Any) -> None:
        kept = [*output, *inputs] if saves_outputs else inputs
        ctx.save_for_backward(*(each if isinstance(each, Tensor) else None for each in kept))
        ctx.others = [None if isinstance(each, Tensor) else each for each in kept]

    def register(rules: Any) -> Any:
        def backward(ctx: Any, *upstream: Tensor) -> _Gradients:
            pairs = zip(ctx.saved_tensors, ctx.others, strict=True)
            kept = [other if tensor is None else tensor for tensor, other in pairs]
            gradients = rules.differentiate(ctx.needs_input_grad, *upstream, *kept)
            return *gradients, *[None] * (len(ctx.needs_input_grad) - len(gradients))

        _library.define(schema, tags=_TAGS)
        _library.impl(name, rules.compute, "CompositeExplicitAutograd")
        torch.library.register_fake(name, rules.infer, lib=_library)
        torch.library.register_autograd(name, backward, setup_context=save, lib=_library)
        return rules

    return register


def _empty(like: Tensor, shape: Sequence[int], order: Sequence[int]) -> Tensor:
    return torch.empty_permuted([*shape], [*order], dtype=like.dtype, device=like.device)


def _images(like: Tensor, shape: Sequence[int], channels_last: bool) -> Tensor:
    return _empty(like, shape, (0, 2, 3, 1) if channels_last else (0, 1, 2, 3))


def _by_position(like: Tensor, shape: Sequence[int]) -> Tensor:
    return _empty(like, shape, (0, 2, 1, 3)[: len(shape)])


@_operator(
    "conv2d(Tensor x, Tensor weight, Tensor? bias, bool channels_last, str algorithm, "
    f"{_CONV}) -> Tensor"
)
class _Conv2d:
    @staticmethod
    def compute(
        x: Tensor, weight: Tensor, bias: Tensor | None, last: bool, algorithm: str, *conv: Any
    ) -> Tensor:
        return _kernels.conv2d(x, weight, bias, Conv(*conv), last, algorithm)

    @staticmethod
    def infer(x: Tensor, weight: Tensor, _bias: object, last: bool, _: str, *conv: Any) -> Tensor:
        return _images(x, Conv(*conv).result_shape(x.shape, weight.shape), last)

    @staticmethod
    def differentiate(
        wanted: Sequence[bool], upstream: Tensor, x: Tensor, weight: Tensor, *rest: Any
    ) -> _Gradients:
        how = rest[2:]
        return (
            ops.conv2d_input_gradient(upstream, weight, x.shape[2:], *how) if wanted[0] else None,
            ops.conv2d_weight_gradient(upstream, x, weight.shape[2:], *how) if wanted[1] else None,
            upstream.sum((0, 2, 3)) if wanted[2] else None,
        )


# A convolution is linear in each factor, so its two gradients are differentiated by the same three.
@_operator(
    "conv2d_input_gradient(Tensor upstream, Tensor weight, SymInt[] size, str algorithm, "
    f"{_CONV}) -> Tensor"
)
class _InputGradient:
    @staticmethod
    def compute(upstream: Tensor, weight: Tensor, size: list[int], name: str, *conv: Any) -> Tensor:
        return _kernels.conv2d_gradient(True, upstream, weight, size, Conv(*conv), name)

    @staticmethod
    def infer(upstream: Tensor, weight: Tensor, size: list[int], _: str, *conv: Any) -> Tensor:
        return upstream.new_empty([upstream.shape[0], weight.shape[1] * Conv(*conv).groups, *size])

    @staticmethod
    def differentiate(
        _: object, x: Tensor, upstream: Tensor, weight: Tensor, _size: object, *how: Any
    ) -> _Gradients:
        return (
            ops.conv2d(x, weight, None, False, *how),
            ops.conv2d_weight_gradient(upstream, x, weight.shape[2:], *how),
        )


@_operator(
    "conv2d_weight_gradient(Tensor upstream, Tensor x, SymInt[] size, str algorithm, "
    f"{_CONV}) -> Tensor"
)
class _WeightGradient:
    @staticmethod
    def compute(upstream: Tensor, x: Tensor, size: list[int], name: str, *conv: Any) -> Tensor:
        return _kernels.conv2d_gradient(False, upstream, x, size, Conv(*conv), name)

    @staticmethod
    def infer(upstream: Tensor, x: Tensor, size: list[int], _: str, *conv: Any) -> Tensor:
        return upstream.new_empty([upstream.shape[1], x.shape[1] // Conv(*conv).groups, *size])

    @staticmethod
    def differentiate(
        _: object, weight: Tensor, upstream: Tensor, x: Tensor, _size: object, *how: Any
    ) -> _Gradients:
        return (
            ops.conv2d(x, weight, None, False, *how),
            ops.conv2d_input_gradient(upstream, weight, x.shape[2:], *how),
        )


@_operator(f"pool2d(Tensor x, bool channels_last, str algorithm, {_POOL}) -> Tensor")
class _Pool2d:
    @staticmethod
    def compute(x: Tensor, last: bool, algorithm: str, *pool: Any) -> Tensor:
        return _kernels.pool2d(x, Pool(*pool), last, algorithm)

    @staticmethod
    def infer(x: Tensor, last: bool, _: str, *pool: Any) -> Tensor:
        return _images(x, Pool(*pool).result_shape(x.shape), last)

    @staticmethod
    def differentiate(_: object, upstream: Tensor, x: Tensor, *rest: Any) -> _Gradients:
        return (ops.pool2d_backward(x.detach(), upstream, *rest[2:]),)


@_operator(f"pool2d_with_indices(Tensor x, str algorithm, {_POOL}) -> (Tensor, Tensor)")
class _Pool2dWithIndices:
    @staticmethod
    def compute(x: Tensor, algorithm: str, *pool: Any) -> tuple[Tensor, Tensor]:
        return _kernels.pool2d_with_indices(x, Pool(*pool), algorithm)

    @staticmethod
    def infer(x: Tensor, _: str, *pool: Any) -> tuple[Tensor, Tensor]:
        shape = Pool(*pool).result_shape(x.shape)
        return x.new_empty(shape), x.new_empty(shape, dtype=torch.int64)

    @staticmethod
    def differentiate(_: object, upstream: Tensor, __: object, x: Tensor, *rest: Any) -> _Gradients:
        return (ops.pool2d_backward(x.detach(), upstream, *rest[1:]),)


@_operator(f"pool2d_backward(Tensor x, Tensor upstream, {_POOL}) -> Tensor")
class _Pool2dBackward:
    @staticmethod
    def compute(x: Tensor, upstream: Tensor, *pool: Any) -> Tensor:
        return _kernels.pool2d_backward(x, upstream, Pool(*pool))

    @staticmethod
    def infer(x: Tensor, *_: object) -> Tensor:
        return x.new_empty(x.shape)

    @staticmethod
    def differentiate(_: object, of_x: Tensor, x: Tensor, __: object, *pool: Any) -> _Gradients:
        if Pool(*pool).kind == "average":
            return None, ops.pool2d(of_x, False, DEFAULT, *pool)
        indices = ops.pool2d_with_indices(x, DEFAULT, *pool)[1]
        return None, of_x.flatten(2).gather(2, indices.flatten(2)).view_as(indices)


@_operator("linear(Tensor x, Tensor weight, Tensor? bias, str algorithm) -> Tensor")
class _Linear:
    compute = staticmethod(_kernels.linear)

    @staticmethod
    def infer(x: Tensor, weight: Tensor, *_: object) -> Tensor:
        return x.new_empty([x.shape[0], weight.shape[0]])

    @staticmethod
    def differentiate(
        wanted: Sequence[bool], upstream: Tensor, x: Tensor, weight: Tensor, _: object, name: str
    ) -> _Gradients:
        return (
            ops.linear(upstream, weight.T, None, name) if wanted[0] else None,
            ops.linear(upstream.T, x.T, None, name) if wanted[1] else None,
            upstream.sum(0) if wanted[2] else None,
        )


@_operator(
    f"attention(Tensor q, Tensor k, Tensor v, {_SCORES}) -> (Tensor, Tensor)", saves_outputs=True
)
class _Attention:
    """The second output, the log-sum-exp, is only for the gradient."""

    compute = staticmethod(_kernels.attention)

    @staticmethod
    def infer(q: Tensor, _k: object, v: Tensor, *_: object) -> tuple[Tensor, Tensor]:
        return _by_position(q, [*q.shape[:3], v.shape[3]]), _by_position(q.float(), q.shape[:3])

    @staticmethod
    def differentiate(
        _: object, upstream: Tensor, __: object, result: Tensor, totals: Tensor, *inputs: Any
    ) -> _Gradients:
        return tuple(ops.attention_backward([*inputs[:3], result, totals, upstream], *inputs[3:]))


@_operator(f"attention_backward(Tensor[] tensors, {_SCORES}) -> (Tensor, Tensor, Tensor)")
class _AttentionBackward:
    compute = staticmethod(_kernels.attention_backward)

    @staticmethod
    def infer(tensors: Sequence[Tensor], *_: object) -> tuple[Tensor, ...]:
        return tuple(_by_position(each, each.shape) for each in tensors[:3])

    @staticmethod
    def differentiate(*_: object) -> NoReturn:
        raise UnsupportedError("attention has no second derivative; leave that layer to 'torch'")

"""sprat's operators, on the arrays of NumPy, PyTorch or any other library that has DLPack.

Arrays lie on the CPU and are float32, float16 or bfloat16, with any strides. They are not copied.
Arithmetic is float32, and no result depends on the thread count or the strides. A result is an
array of the first argument's library, and need not be contiguous. Nothing here has a gradient.

`algorithm` names one of those that `algorithms` lists. By default, sprat chooses.
"""

import sys
from collections.abc import Sequence
from typing import Any, Literal, TypeVar, cast, overload

import numpy

from sprat import _checks, _native
from sprat._arrays import expect_readable, narrow_integers, type_name
from sprat._errors import ArgumentError
from sprat._tensor import Tensor

__all__ = [
    "add",
    "add_rms_norm",
    "algorithms",
    "attention",
    "attention_backward",
    "copy",
    "fold",
    "gemm",
    "last_token",
    "permute_to_experts",
    "rms_norm",
    "to",
    "unfold",
    "unpermute_from_experts",
]

Array = TypeVar("Array")

# Where a function's operator has another name in the registry.
_OPERATORS = {
    "add": "scaled_sum",
    "add_rms_norm": "norm",
    "attention": "flash_attention",
    "attention_backward": "flash_attention_backward",
    "permute_to_experts": "permute",
    "rms_norm": "norm",
    "to": "copy",
    "unpermute_from_experts": "unpermute",
}
_FLOATS = {name: _native.DType[name] for name in ("float32", "float16", "bfloat16")}


def _dtype(dtype: object) -> _native.DType | None:
    if dtype is not None and type_name(dtype) not in _FLOATS:
        _checks.reject(dtype, "dtype", "float32, float16 or bfloat16")
    return _FLOATS.get(type_name(dtype))


def _floats(x: Any, name: str, *, is_target: bool = False) -> _native.Tensor:
    expect_readable(x, name)
    if type_name(x.dtype) not in _FLOATS:
        raise TypeError(f"{name} should be float32, float16 or bfloat16, not {type_name(x.dtype)}")
    if getattr(x, "requires_grad", False):
        if isinstance(x, Tensor) or sys.modules["torch"].is_grad_enabled():
            raise ArgumentError(f"{name} requires a gradient, which would be lost; detach it")
        x = x.detach()
    if hasattr(x, "is_neg") and x.is_neg():  # a view of PyTorch's that DLPack cannot express
        if is_target:
            raise ArgumentError(f"{name} should not be a negated view")
        x = x.resolve_neg()
    if isinstance(x, numpy.ndarray):
        is_plain = x.flags.aligned and min(x.strides, default=0) >= 0
        if is_target and not (is_plain and x.flags.writeable):
            raise ArgumentError(f"{name} should be writable and aligned, with no negative stride")
        x = x if is_plain else x.copy()
    return _native.borrowed(x)


def _optional(x: object, name: str, *, is_target: bool = False) -> _native.Tensor:
    return _native.Tensor() if x is None else _floats(x, name, is_target=is_target)


def _indices(x: object, name: str) -> _native.Tensor:
    """Takes a list too, and any integer type."""
    if x is None:
        return _native.Tensor()
    if hasattr(x, "__dlpack__"):
        expect_readable(x, name)
    wide = numpy.asarray(x)
    if wide.dtype.kind not in "iu":
        raise TypeError(f"{name} should hold integers, not {wide.dtype}")
    return narrow_integers(wide, name)


def _mask(mask: Any) -> _native.Tensor:
    if type_name(getattr(mask, "dtype", None)) == "bool":
        expect_readable(mask, "mask")
        mask = numpy.where(numpy.asarray(mask), numpy.float32(0), numpy.float32("-inf"))
    return _optional(mask, "mask")


def _like(model: Array, tensor: _native.Tensor) -> Array:
    """The tensor as an array of the library that `model` is from."""
    if hasattr(model, "__array_namespace__"):
        library = model.__array_namespace__()
    else:
        packages = (sys.modules[kind.__module__.partition(".")[0]] for kind in type(model).__mro__)
        library = next((each for each in packages if hasattr(each, "from_dlpack")), numpy)
    if library is not numpy:
        return cast(Array, library.from_dlpack(tensor.exported()))
    if tensor.dtype == _native.DType.bfloat16:
        raise TypeError("NumPy has no bfloat16; ask for another dtype")
    return cast(Array, tensor.numpy())  # through DLPack, NumPy 1 would make it read-only


def _name(algorithm: str | None) -> str:
    return _checks.optional_text(algorithm, "algorithm") or ""


def _optional_number(value: float | None, name: str) -> float | None:
    return None if value is None else _checks.number(value, name)


def _attention_options(
    causal: bool,
    scale: float | None,
    mask: object,
    starts: object,
    head_map: object,
    algorithm: str | None,
) -> tuple[Any, ...]:
    indices = _indices(starts, "starts"), _indices(head_map, "head_map")
    return _optional_number(scale, "scale"), bool(causal), _mask(mask), *indices, _name(algorithm)


def _fold_options(
    bands: int, slices: int, segmented: bool, dtype: object, algorithm: str | None
) -> tuple[Any, ...]:
    counts = _checks.integer(bands, "bands"), _checks.integer(slices, "slices")
    return *counts, bool(segmented), _dtype(dtype), _name(algorithm)


def _sizes(shape: Sequence[int]) -> list[int]:
    return [_checks.integer(size, "each of shape") for size in _checks.items(shape, "shape")]


def algorithms(function: str) -> list[str]:
    """The algorithms that one of the functions here can take, such as those of "attention"."""
    if function not in __all__ or function == "algorithms":
        raise ArgumentError(f"sprat.ops has no operator {function!r}")
    offered = _native.offered_algorithms(_OPERATORS.get(function, function), "cpu")
    return [name for name, _ in offered]


def to(x: Array, dtype: object = None, *, algorithm: str | None = None) -> Array:
    """A contiguous copy, in another type or in its own.

    A `dtype`, here and below, is NumPy's, PyTorch's, or a name such as "float16".
    """
    source = _floats(x, "x")
    wanted = _dtype(dtype)
    return _like(
        x, _native.to(source, source.dtype if wanted is None else wanted, _name(algorithm))
    )


def copy(x: object, target: object, *, algorithm: str | None = None) -> None:
    """Writes x to `target`, which has its shape and must not overlap it."""
    _native.copy(_floats(x, "x"), _floats(target, "target", is_target=True), _name(algorithm))


def add(a: Array, b: object, *, algorithm: str | None = None) -> Array:
    """a + b, which have one shape and type."""
    return _like(a, _native.add(_floats(a, "a"), _floats(b, "b"), _name(algorithm)))


def gemm(
    a: Array,
    b: object,
    *,
    alpha: float = 1.0,
    beta: float | None = None,
    c: object = None,
    bias: object = None,
    dtype: object = None,
    out: Array | None = None,
    algorithm: str | None = None,
) -> Array:
    """alpha * a @ b + beta * c + bias. Leading dimensions broadcast.

    Args:
        beta: By default 1. If it is 0, `c` is not read.
        dtype: Of the result. By default that of `out`, or else of `a`.
        out: Receives the result, and is returned. It may be any of the inputs.
    """
    options = (
        _checks.number(alpha, "alpha"),
        _optional_number(beta, "beta"),
        _optional(c, "c"),
        _optional(bias, "bias"),
        _dtype(dtype),
        _optional(out, "out", is_target=True),
        _name(algorithm),
    )
    result = _native.gemm(_floats(a, "a"), _floats(b, "b"), options)
    return _like(a, result) if out is None else out


@overload
def attention(
    q: Array,
    k: object,
    v: object,
    *,
    causal: bool = ...,
    scale: float | None = ...,
    mask: object = ...,
    starts: object = ...,
    head_map: object = ...,
    return_log_sum_exp: Literal[False] = ...,
    algorithm: str | None = ...,
) -> Array: ...
@overload
def attention(
    q: Array,
    k: object,
    v: object,
    *,
    causal: bool = ...,
    scale: float | None = ...,
    mask: object = ...,
    starts: object = ...,
    head_map: object = ...,
    return_log_sum_exp: Literal[True],
    algorithm: str | None = ...,
) -> tuple[Array, Array]: ...
def attention(
    q: Array,
    k: object,
    v: object,
    *,
    causal: bool = False,
    scale: float | None = None,
    mask: object = None,
    starts: object = None,
    head_map: object = None,
    return_log_sum_exp: bool = False,
    algorithm: str | None = None,
) -> Array | tuple[Array, Array]:
    """softmax(scale * q @ kᵀ + mask) @ v, on [batch, heads, length, size].

    `k` and `v` may have fewer heads than `q`. A query that sees no key gives zeros.

    Args:
        causal: Query i sees keys 0 to i.
        scale: By default, one over the root of the head size.
        mask: Broadcasts to [batch, heads, queries, keys]. Floats are added to the scaled scores,
            and of booleans False hides a pair. Wholly hidden tiles of 64 by 64 are skipped.
        starts: Rises from 0 to the length: the rows are sequences laid end to end, none of which
            sees another.
        head_map: The key head of each head. By default, equal runs of neighbours share one.
        return_log_sum_exp: Also returns [batch, heads, queries], for `attention_backward`.
    """
    options = _attention_options(causal, scale, mask, starts, head_map, algorithm)
    output, totals = _native.attention(_floats(q, "q"), _floats(k, "k"), _floats(v, "v"), options)
    return (_like(q, output), _like(q, totals)) if return_log_sum_exp else _like(q, output)


def attention_backward(
    q: Array,
    k: object,
    v: object,
    output: object,
    log_sum_exp: object,
    output_gradient: object,
    *,
    causal: bool = False,
    scale: float | None = None,
    mask: object = None,
    starts: object = None,
    head_map: object = None,
    algorithm: str | None = None,
) -> tuple[Array, Array, Array]:
    """The gradients of q, k and v, from what `attention` took and gave."""
    of_q, of_k, of_v = _native.attention_backward(
        _floats(q, "q"),
        _floats(k, "k"),
        _floats(v, "v"),
        _floats(output, "output"),
        _floats(log_sum_exp, "log_sum_exp"),
        _floats(output_gradient, "output_gradient"),
        _attention_options(causal, scale, mask, starts, head_map, algorithm),
    )
    return _like(q, of_q), _like(q, of_k), _like(q, of_v)


def rms_norm(
    x: Array, weight: object, epsilon: float = 1e-6, *, algorithm: str | None = None
) -> Array:
    """x * weight / sqrt(mean(x²) + epsilon) along the last dimension."""
    inputs = _floats(x, "x"), _floats(weight, "weight")
    return _like(x, _native.rms_norm(*inputs, _checks.number(epsilon, "epsilon"), _name(algorithm)))


def add_rms_norm(
    x: Array,
    residual: object,
    weight: object,
    epsilon: float = 1e-6,
    *,
    algorithm: str | None = None,
) -> tuple[Array, Array]:
    """`rms_norm` of x + residual, and that sum."""
    inputs = _floats(x, "x"), _floats(residual, "residual"), _floats(weight, "weight")
    normalised, total = _native.add_rms_norm(
        *inputs, _checks.number(epsilon, "epsilon"), _name(algorithm)
    )
    return _like(x, normalised), _like(x, total)


def fold(
    x: Array,
    *,
    bands: int = 1,
    slices: int = 1,
    segmented: bool = False,
    dtype: object = None,
    algorithm: str | None = None,
) -> Array:
    """Cuts [items, height, width] into tiles of ⌈height / bands⌉ by ⌈width / slices⌉.

    The result is [items * slices * bands, tile height, tile width], or if `segmented`
    [slices, items * bands, tile height, tile width]. Tiles that overhang are filled with zeros.
    """
    options = _fold_options(bands, slices, segmented, dtype, algorithm)
    return _like(x, _native.fold(_floats(x, "x"), options))


def unfold(
    tiles: Array,
    shape: Sequence[int],
    *,
    bands: int = 1,
    slices: int = 1,
    segmented: bool = False,
    dtype: object = None,
    algorithm: str | None = None,
) -> Array:
    """The inverse of `fold`, for tiles that were cut from `shape`."""
    options = _fold_options(bands, slices, segmented, dtype, algorithm)
    return _like(tiles, _native.unfold(_floats(tiles, "tiles"), _sizes(shape), options))


def last_token(
    tiles: Array,
    shape: Sequence[int],
    lengths: object,
    *,
    bands: int = 1,
    slices: int = 1,
    segmented: bool = False,
    dtype: object = None,
    algorithm: str | None = None,
) -> Array:
    """[items, width]: row length - 1 of each item, from such tiles."""
    options = _fold_options(bands, slices, segmented, dtype, algorithm)
    inputs = _floats(tiles, "tiles"), _sizes(shape), _indices(lengths, "lengths")
    return _like(tiles, _native.last_token(*inputs, options))


def permute_to_experts(
    x: Array, experts: object, expert_count: int, *, algorithm: str | None = None
) -> tuple[Array, Array, Array]:
    """Copies each row of x [tokens, width] for each of its `experts` [tokens, k].

    Returns:
        The rows [tokens * k, width], by expert and then by token; where each expert's rows begin
        [expert_count + 1]; and where each copy went [tokens, k].
    """
    count = _checks.integer(expert_count, "expert_count")
    rows, starts, places = _native.permute_to_experts(
        _floats(x, "x"), _indices(experts, "experts"), count, _name(algorithm)
    )
    return _like(x, rows), _like(x, starts), _like(x, places)


def unpermute_from_experts(
    rows: Array, places: object, weights: object, *, algorithm: str | None = None
) -> Array:
    """For each token, the sum of weights[token, j] * rows[places[token, j]]. Negative places are
    skipped.
    """
    inputs = _floats(rows, "rows"), _indices(places, "places"), _floats(weights, "weights")
    return _like(rows, _native.unpermute_from_experts(*inputs, _name(algorithm)))

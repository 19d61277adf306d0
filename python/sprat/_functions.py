"""The package's functions of tensors, which it imports at their first use."""

import builtins
import contextlib
import math
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TypedDict, Unpack

from sprat import _arrays, _checks, _native
from sprat._errors import ArgumentError
from sprat._tensor import DType, Sizes, Tensor, Term, native, sizes_of, term, wrap

__all__ = ["DType", "Tensor", "bfloat16", "bool", "float16", "float32", "int32", "long"]
__all__ += ["from_dlpack", "from_numpy", "load_file", "manual_seed", "no_grad", "save_file"]
__all__ += ["arange", "eye", "full", "linspace", "ones", "ones_like", "tensor", "zeros"]
__all__ += ["rand", "randint", "randn", "randn_like", "randperm", "zeros_like"]
__all__ += ["cat", "gather", "index_add", "matmul", "maximum", "minimum", "stack", "where"]
__all__ += ["abs", "clamp", "cos", "exp", "log", "pow", "relu", "sigmoid", "sin", "sqrt", "tanh"]
__all__ += ["amax", "amin", "argmax", "argmin", "log_softmax", "logsumexp", "mean", "softmax"]
__all__ += ["max", "min", "multinomial", "rsqrt", "std", "sum", "topk", "tril", "triu", "var"]

float32, float16, bfloat16 = DType.float32, DType.float16, DType.bfloat16
int32, bool = DType.int32, DType.bool
long = int32  # as in Tensor.long

abs, clamp, pow, sqrt = Tensor.abs, Tensor.clamp, Tensor.pow, Tensor.sqrt
cos, exp, log, sin = Tensor.cos, Tensor.exp, Tensor.log, Tensor.sin
relu, sigmoid, tanh = Tensor.relu, Tensor.sigmoid, Tensor.tanh
softmax, log_softmax, logsumexp = Tensor.softmax, Tensor.log_softmax, Tensor.logsumexp
amax, amin, argmax, argmin = Tensor.amax, Tensor.amin, Tensor.argmax, Tensor.argmin
gather, matmul, mean, sum = Tensor.gather, Tensor.matmul, Tensor.mean, Tensor.sum
rsqrt, std, var = Tensor.rsqrt, Tensor.std, Tensor.var
max, min, topk, tril, triu = Tensor.max, Tensor.min, Tensor.topk, Tensor.tril, Tensor.triu


class _Options(TypedDict, total=False):
    dtype: DType | None
    device: str | None
    requires_grad: builtins.bool


def _made(
    held: _native.Tensor,
    *,
    dtype: DType | None = None,
    device: str | None = None,
    requires_grad: builtins.bool = False,
) -> Tensor:
    if dtype is not None and not isinstance(dtype, DType):
        _checks.reject(dtype, "dtype", "such as sprat.float32")
    made = wrap(held) if dtype is None else wrap(held).to(dtype)
    return (made if device is None else made.to(device)).requires_grad_(requires_grad)


def tensor(data: object, **options: Unpack[_Options]) -> Tensor:
    """A copy of numbers, lists of them or an array. 64-bit types become 32-bit ones.

    Like all that make a tensor, it takes `dtype`, `device` and `requires_grad`.
    """
    held = native(data).detach() if isinstance(data, Tensor) else _arrays.shared(data)
    return _made(held.clone(), **options)


def from_dlpack(array: object) -> Tensor:
    """Shares the memory of an array on the CPU.

    One that is read-only, runs backwards or has a type that no tensor has is copied.
    """
    _arrays.expect_readable(array, "the array")
    return wrap(_arrays.shared(array))


from_numpy = from_dlpack


def full(size: Sizes, fill_value: float, **options: Unpack[_Options]) -> Tensor:
    """Of int32 if the value is an integer."""
    return tensor(wrap(_arrays.shared(term(fill_value)).expand(sizes_of([size]))), **options)


def zeros(*size: Sizes, **options: Unpack[_Options]) -> Tensor:
    return full(sizes_of(size), 0.0, **options)


def ones(*size: Sizes, **options: Unpack[_Options]) -> Tensor:
    return full(sizes_of(size), 1.0, **options)


def _like(x: Tensor, options: _Options) -> _Options:
    return {"dtype": native(x).dtype, "device": x.device, **options}


def zeros_like(x: Tensor, **options: Unpack[_Options]) -> Tensor:
    return zeros(native(x).shape, **_like(x, options))


def ones_like(x: Tensor, **options: Unpack[_Options]) -> Tensor:
    return ones(native(x).shape, **_like(x, options))


def eye(n: int, **options: Unpack[_Options]) -> Tensor:
    return _made(_native.eye(_checks.integer(n, "n")), **options)


def arange(
    start: int, end: int | None = None, step: int = 1, **options: Unpack[_Options]
) -> Tensor:
    """Integers up to but not including `end`. With one argument, from 0."""
    bounds = (0, start, step) if end is None else (start, end, step)
    return _made(_native.arange(*(_checks.integer(each, "a bound") for each in bounds)), **options)


def linspace(start: float, end: float, steps: int, **options: Unpack[_Options]) -> Tensor:
    bounds = _checks.number(start, "start"), _checks.number(end, "end")
    return _made(_native.linspace(*bounds, _checks.integer(steps, "steps")), **options)


def manual_seed(seed: int, stream: int = 0) -> None:
    """Restarts the random numbers, which also initialise modules and drive dropout.

    They then depend on these two numbers and the order of the draws, and are the same in C++.
    """
    words = _checks.integer(seed, "seed", 64), _checks.integer(stream, "stream", 64)
    _native.manual_seed(*(word % 2**64 for word in words))


def rand(*size: Sizes, **options: Unpack[_Options]) -> Tensor:
    return _made(_native.rand(sizes_of(size)), **options)


def randn(*size: Sizes, **options: Unpack[_Options]) -> Tensor:
    return _made(_native.randn(sizes_of(size)), **options)


def randn_like(x: Tensor, **options: Unpack[_Options]) -> Tensor:
    return randn(native(x).shape, **_like(x, options))


def randint(
    low: int = 0,
    high: int | Sequence[int] | None = None,
    size: Sequence[int] | None = None,
    **options: Unpack[_Options],
) -> Tensor:
    """From `low` up to but not including `high`. `randint(high, size)` starts from 0."""
    if size is None and isinstance(high, Sequence):
        high, size = None, high
    if high is None:
        low, high = 0, low
    if size is None:
        _checks.reject(size, "size", "a tuple of sizes")
    bounds = _checks.integer(low, "low"), _checks.integer(high, "high")
    return _made(_native.randint(*bounds, sizes_of([size])), **options)


def randperm(n: int, **options: Unpack[_Options]) -> Tensor:
    return _made(_native.randperm(_checks.integer(n, "n")), **options)


def multinomial(weights: Tensor, num_samples: int, replacement: builtins.bool = False) -> Tensor:
    """Indices along the last dimension, drawn in proportion to the weights."""
    chances = wrap(native(weights, "weights")).detach()
    if _checks.integer(num_samples, "num_samples") < 1:
        raise ArgumentError(f"num_samples should be at least 1, not {num_samples}")
    if not ((chances >= 0) & (chances < math.inf)).all():
        raise ArgumentError("the weights should be finite, and none negative; take their softmax")
    needed = 1 if replacement else num_samples
    if ((chances > 0).sum(-1) < needed).any():
        raise ArgumentError(f"each row of the weights should have at least {needed} above 0")

    def scores() -> Tensor:
        """With Gumbel's noise, which the clamp keeps finite."""
        uniform = rand(chances.shape, device=chances.device).clamp(min=2**-25)
        return chances.log() - (-uniform.log()).log()

    if replacement:
        return stack([scores().argmax(-1) for _ in range(num_samples)], -1)
    return scores().topk(num_samples).indices


def maximum(a: Term, b: Term) -> Tensor:
    return wrap(_native.maximum(term(a), term(b)))


def minimum(a: Term, b: Term) -> Tensor:
    return wrap(_native.minimum(term(a), term(b)))


def where(condition: Tensor, a: Term, b: Term) -> Tensor:
    return wrap(_native.where(native(condition, "the condition"), term(a), term(b)))


def natives(tensors: Iterable[Tensor], name: str) -> list[_native.Tensor]:
    if isinstance(tensors, Tensor) or not isinstance(tensors, Iterable):
        _checks.reject(tensors, name, "a list of tensors")
    return [native(each, f"each of {name}") for each in tensors]


def cat(tensors: Iterable[Tensor], dim: int = 0) -> Tensor:
    return wrap(_native.cat(natives(tensors, "tensors"), _checks.integer(dim, "dim")))


def stack(tensors: Iterable[Tensor], dim: int = 0) -> Tensor:
    return wrap(_native.stack(natives(tensors, "tensors"), _checks.integer(dim, "dim")))


@contextlib.contextmanager
def no_grad() -> Iterator[None]:
    """Within the block, or the function that it decorates, this thread records no gradients."""
    pause = _native.NoGrad()
    try:
        yield
    finally:
        pause.end()


def native_state(state: Mapping[str, object]) -> dict[str, _native.Tensor]:
    """The values may be other libraries' arrays."""
    return {
        _checks.text(name, "a name"): native(x) if isinstance(x, Tensor) else _arrays.shared(x)
        for name, x in _checks.mapping(state, "the state").items()
    }


def _path(path: str | os.PathLike[str]) -> str:
    text = _checks.text(os.fspath(path), "the path")
    if "\0" in text:
        raise ArgumentError("the path has a null character")
    return text


def save_file(tensors: Mapping[str, Tensor], path: str | os.PathLike[str]) -> None:
    """Writes a safetensors file, which appears whole or not at all."""
    _native.save_file(native_state(tensors), _path(path))


def load_file(path: str | os.PathLike[str]) -> dict[str, Tensor]:
    """Reads a safetensors file. 64-bit types become 32-bit ones, and bytes of 0 and 1 a mask."""
    tensors = {name: wrap(held) for name, held in _native.load_file(_path(path)).items()}
    for name, each in tensors.items():
        if each.dtype == DType.bool and ((each < 0) | (each > 1)).sum() > 0:
            tensors[name] = each.int()
    return tensors


def index_add(x: Tensor, dim: int, index: Tensor, source: Tensor) -> Tensor:
    """x, with slice i of `source` along a dimension added to its slice index[i]."""
    along = _checks.integer(dim, "dim")
    return wrap(_native.index_add(native(x), along, native(index), native(source)))

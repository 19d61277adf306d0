"""The tensor. Its methods have PyTorch's meanings, and docs/autograd.md lists the differences."""

from __future__ import annotations

import builtins
import math
import numbers
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, Self, TypeAlias, overload

import numpy

from sprat import _arrays, _checks, _indexing, _native
from sprat._errors import ArgumentError

DType = _native.DType
Term: TypeAlias = "Tensor | builtins.float"
Sizes: TypeAlias = builtins.int | Sequence[builtins.int]
Dims: TypeAlias = Sizes | None

_WHOLE = (DType.int32, DType.bool)

# The class below has methods of these names.
_Int: TypeAlias = int
_Float: TypeAlias = float
_Bool: TypeAlias = bool


def native(x: object, name: str = "the input") -> _native.Tensor:
    if not isinstance(x, Tensor):
        _checks.reject(x, name, "a sprat.Tensor")
    return x._held


def optional(x: object, name: str) -> _native.Tensor:
    return _native.Tensor() if x is None else native(x, name)


def wrap(held: _native.Tensor) -> Tensor:
    made = Tensor.__new__(Tensor)
    made._held = held
    return made


def term(x: object) -> _native.Tensor | int | float:
    if isinstance(x, Tensor):
        return x._held
    if isinstance(x, numbers.Integral):
        return _checks.integer(x, "a number")
    if not isinstance(x, numbers.Real):
        _checks.reject(x, "an operand", "a sprat.Tensor or a number")
    return float(x)


def sizes_of(given: Sequence[Sizes]) -> list[int]:
    """Takes f(2, 3) and f((2, 3)) alike."""
    listed = given[0] if len(given) == 1 and isinstance(given[0], Sequence) else given
    return [_checks.integer(size, "a size") for size in listed]


def _dim(dim: object) -> int:
    return _checks.integer(dim, "dim")


class Extremes(NamedTuple):
    values: Tensor
    indices: Tensor


class Tensor:
    """An array that can carry a gradient. Make one with `sprat.tensor`, `sprat.zeros` and so on."""

    __slots__ = ("__weakref__", "_held")
    __array_priority__ = 1000  # so that NumPy's scalars leave arithmetic to the tensor
    _held: _native.Tensor

    def __init__(self) -> None:
        raise TypeError("make a tensor with sprat.tensor()")

    @property
    def shape(self) -> tuple[_Int, ...]:
        return tuple(self._held.shape)

    @property
    def ndim(self) -> _Int:
        return len(self._held.shape)

    @property
    def dtype(self) -> DType:
        return self._held.dtype

    @property
    def device(self) -> str:
        return self._held.device

    @overload
    def size(self) -> tuple[_Int, ...]: ...
    @overload
    def size(self, dim: _Int) -> _Int: ...
    def size(self, dim: _Int | None = None) -> tuple[_Int, ...] | _Int:
        return self.shape if dim is None else self._held.size(_dim(dim))

    def dim(self) -> _Int:
        return self.ndim

    def numel(self) -> _Int:
        return math.prod(self._held.shape)

    def __len__(self) -> _Int:
        if self.ndim == 0:
            raise TypeError("a tensor with no dimensions has no length")
        return self._held.size(0)

    def __repr__(self) -> str:
        values = numpy.array2string(self._values(), separator=", ", precision=4, prefix="tensor(")
        notes = [f"dtype={self.dtype.name}"] * (self.dtype in (DType.float16, DType.bfloat16))
        notes += [f"device={self.device!r}"] * (self.device != "cpu")
        notes += ["requires_grad=True"] * self.requires_grad
        return f"tensor({', '.join([values, *notes])})"

    def __format__(self, spec: str) -> str:
        return format(self.item(), spec) if self.ndim == 0 else super().__format__(spec)

    # Reading

    def item(self) -> Any:
        """The one element, as a float, an int or a bool."""
        kinds: dict[DType, type] = {DType.int32: int, DType.bool: bool}
        return kinds.get(self.dtype, float)(self._held.item())

    def __float__(self) -> _Float:
        return self._held.item()

    def __int__(self) -> _Int:
        return int(self._held.item())

    def __index__(self) -> _Int:
        if self.dtype != DType.int32 or self.numel() != 1:
            raise TypeError("only a tensor of one integer can stand for an integer")
        return int(self)

    def __bool__(self) -> _Bool:
        return bool(self._held.item())

    def tolist(self) -> Any:
        return self._values().tolist()

    def _values(self) -> numpy.ndarray[Any, Any]:
        plain = self.detach().cpu()
        return (plain.float() if self.dtype == DType.bfloat16 else plain).numpy()

    def _exportable(self) -> _native.Tensor:
        if self.requires_grad:
            raise ArgumentError("the tensor requires a gradient, which would be lost; detach it")
        return self._held

    def numpy(self) -> numpy.ndarray[Any, Any]:
        """Shares its memory."""
        if self.dtype == DType.bfloat16:
            raise TypeError("NumPy has no bfloat16; call float() first")
        return self._exportable().numpy()

    def __array__(self, dtype: Any = None, copy: _Bool | None = None) -> Any:
        array = self.numpy()
        return array.astype(dtype or array.dtype, copy=bool(copy))

    def __dlpack__(self, **options: Any) -> Any:
        if options.pop("copy", None):
            return self.clone().__dlpack__(**options)
        return self._exportable().exported().__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[_Int, _Int]:
        if self.device != "cpu":
            raise ArgumentError(f"the tensor is on {self.device}; move it to the CPU first")
        return 1, 0

    # Gradients

    @property
    def requires_grad(self) -> _Bool:
        return self._held.requires_grad

    @requires_grad.setter
    def requires_grad(self, wanted: _Bool) -> None:
        self._held.requires_grad_(bool(wanted))

    def requires_grad_(self, requires_grad: _Bool = True) -> Self:
        """Makes it a leaf, whose gradient `backward` keeps, or freezes a leaf."""
        self.requires_grad = requires_grad
        return self

    @property
    def grad(self) -> Tensor | None:
        """A leaf's gradient so far."""
        gradient = self._held.grad()
        return wrap(gradient) if gradient.defined else None

    @grad.setter
    def grad(self, gradient: Tensor | None) -> None:
        self._held.set_grad(optional(gradient, "grad"))

    def backward(self, gradient: Tensor | None = None, retain_graph: _Bool = False) -> None:
        """Adds to `grad` of each leaf that this was computed from."""
        self._held.backward(optional(gradient, "gradient"), bool(retain_graph))

    def detach(self) -> Tensor:
        return wrap(self._held.detach())

    # Copies

    def to(self, target: str | DType) -> Tensor:
        """In another dtype, or on a device such as "cuda". The gradient follows."""
        if not isinstance(target, DType):
            return wrap(self._held.to_device(_checks.text(target, "a device")))
        if target == DType.bool and self.dtype != target:
            return self != 0
        return wrap(self._held.to_type(target))

    def cpu(self) -> Tensor:
        return self.to("cpu")

    def float(self) -> Tensor:
        return self.to(DType.float32)

    def int(self) -> Tensor:
        return self.to(DType.int32)

    def long(self) -> Tensor:
        """The same as `int`, since all integers have 32 bits."""
        return self.int()

    def bool(self) -> Tensor:
        return self.to(DType.bool)

    def clone(self) -> Tensor:
        return wrap(self._held.clone())

    def contiguous(self) -> Tensor:
        return self.reshape(self.shape)

    def __deepcopy__(self, memo: object) -> Self:
        made = type(self).__new__(type(self))
        made._held = self._held.detach().clone()
        return made.requires_grad_(self.requires_grad)

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled, (type(self), self._values(), self.dtype.name, self.requires_grad)

    # Writes

    def copy_(self, source: Term) -> Self:
        """Writes a constant, which broadcasts. No gradient follows a write."""
        value = source._held if isinstance(source, Tensor) else _arrays.shared(term(source))
        fitted = wrap(value).to(self.dtype).clone().to(self.device)  # it may overlap this
        _native.copy(fitted._held.expand(self._held.shape), self._held, "")
        return self

    def zero_(self) -> Self:
        return self.copy_(0)

    def __setitem__(self, key: object, source: Term) -> None:
        if not _indexing.is_view(key):
            raise ArgumentError("cannot assign through indices or a mask; use sprat.where")
        self[key].copy_(source)

    def _updated(self, result: Tensor) -> Tensor:
        if result.requires_grad and self._held.is_leaf:
            raise ArgumentError("a leaf can be changed in place only under no_grad()")
        if self.dtype in _WHOLE and result.dtype != self.dtype:
            raise ArgumentError(f"cannot store {result.dtype.name} in {self.dtype.name}")
        return result if result.requires_grad else self.copy_(result)

    def __iadd__(self, other: Term) -> Tensor:
        """This and its kin write in place, or give a new tensor if that needs a gradient."""
        return self._updated(self + other)

    def __isub__(self, other: Term) -> Tensor:
        return self._updated(self - other)

    def __imul__(self, other: Term) -> Tensor:
        return self._updated(self * other)

    def __itruediv__(self, other: Term) -> Tensor:
        return self._updated(self / other)

    # Shapes

    def reshape(self, *shape: Sizes) -> Tensor:
        return wrap(self._held.reshape(sizes_of(shape)))

    def view(self, *shape: Sizes) -> Tensor:
        """The same as `reshape`."""
        return self.reshape(*shape)

    def expand(self, *shape: Sizes) -> Tensor:
        sizes = sizes_of(shape)
        kept = [self.size(i - len(sizes)) if size == -1 else size for i, size in enumerate(sizes)]
        return wrap(self._held.expand(kept))

    def flatten(self, start_dim: _Int = 0, end_dim: _Int = -1) -> Tensor:
        return wrap(self._held.flatten(_dim(start_dim), _dim(end_dim)))

    def transpose(self, dim0: _Int, dim1: _Int) -> Tensor:
        return wrap(self._held.transpose(_dim(dim0), _dim(dim1)))

    def permute(self, *dims: Sizes) -> Tensor:
        return wrap(self._held.permute(sizes_of(dims)))

    @property
    def T(self) -> Tensor:
        return self.permute(range(self.ndim)[::-1])

    def t(self) -> Tensor:
        if self.ndim > 2:
            raise ArgumentError(f"t() takes a matrix, not {list(self.shape)}; use transpose")
        return self.T

    def unsqueeze(self, dim: _Int) -> Tensor:
        return wrap(self._held.unsqueeze(_dim(dim)))

    def squeeze(self, dim: _Int | None = None) -> Tensor:
        if dim is None:
            return self[tuple(0 if size == 1 else slice(None) for size in self.shape)]
        return wrap(self._held.squeeze(_dim(dim)))

    def split(self, size: _Int, dim: _Int = 0) -> tuple[Tensor, ...]:
        if _checks.integer(size, "size") < 1:
            raise ArgumentError(f"size should be at least 1, not {size}")
        starts = range(0, self.size(dim), size)
        return tuple(wrap(self._held.slice(dim, start, start + size, 1)) for start in starts)

    def chunk(self, chunks: _Int, dim: _Int = 0) -> tuple[Tensor, ...]:
        if _checks.integer(chunks, "chunks") < 1:
            raise ArgumentError(f"chunks should be at least 1, not {chunks}")
        return self.split(max(-(-self.size(dim) // chunks), 1), dim)

    def gather(self, dim: _Int, index: Tensor) -> Tensor:
        return wrap(_native.gather(native(self), _dim(dim), native(index, "index")))

    def __getitem__(self, key: object) -> Tensor:
        return wrap(_indexing.indexed(self._held, key))

    def __iter__(self) -> Iterator[Tensor]:
        return (wrap(self._held.select(0, index)) for index in range(len(self)))

    # Arithmetic

    def __neg__(self) -> Tensor:
        return self * -1

    def __add__(self, other: Term) -> Tensor:
        return wrap(_native.plus(self._held, term(other)))

    def __radd__(self, other: _Float) -> Tensor:
        return self + other

    def __sub__(self, other: Term) -> Tensor:
        return wrap(_native.minus(self._held, term(other)))

    def __rsub__(self, other: _Float) -> Tensor:
        return wrap(_native.minus(term(other), self._held))

    def __mul__(self, other: Term) -> Tensor:
        return wrap(_native.times(self._held, term(other)))

    def __rmul__(self, other: _Float) -> Tensor:
        return self * other

    def __truediv__(self, other: Term) -> Tensor:
        return wrap(_native.over(self._held, term(other)))

    def __rtruediv__(self, other: _Float) -> Tensor:
        return wrap(_native.over(term(other), self._held))

    def __pow__(self, exponent: _Float) -> Tensor:
        return self.pow(exponent)

    def __rpow__(self, base: _Float) -> Tensor:
        if not _checks.number(base, "the base") > 0:
            raise ArgumentError(f"the base should be above 0, not {base}")
        return (self * math.log(base)).exp()

    def __matmul__(self, other: Tensor) -> Tensor:
        return self.matmul(other)

    def __lt__(self, other: Term) -> Tensor:
        return wrap(_native.less(self._held, term(other)))

    def __le__(self, other: Term) -> Tensor:
        return wrap(_native.less_equal(self._held, term(other)))

    def __gt__(self, other: Term) -> Tensor:
        return wrap(_native.less(term(other), self._held))

    def __ge__(self, other: Term) -> Tensor:
        return wrap(_native.less_equal(term(other), self._held))

    def __eq__(self, other: object) -> Tensor:  # type: ignore[override]
        if not isinstance(other, Tensor | numbers.Real):
            return NotImplemented
        return wrap(_native.equal(self._held, term(other)))

    def __ne__(self, other: object) -> Tensor:  # type: ignore[override]
        if not isinstance(other, Tensor | numbers.Real):
            return NotImplemented
        return wrap(_native.not_equal(self._held, term(other)))

    __hash__ = object.__hash__

    def _mask(self) -> Tensor:
        if native(self).dtype != DType.bool:
            raise TypeError(f"~, & and | take masks, not {self.dtype.name}")
        return self

    def __invert__(self) -> Tensor:
        return self._mask() == 0

    def __and__(self, other: Tensor) -> Tensor:
        return self._mask() * Tensor._mask(other) != 0

    def __or__(self, other: Tensor) -> Tensor:
        return self._mask() + Tensor._mask(other) != 0

    def masked_fill(self, mask: Tensor, value: _Float) -> Tensor:
        return wrap(_native.where(native(mask, "mask"), term(value), self._held))

    # The package has these as functions too, so they check `self`.

    def matmul(self, other: Tensor) -> Tensor:
        return wrap(_native.matmul(native(self), native(other, "the other factor")))

    def pow(self, exponent: _Float) -> Tensor:
        return wrap(_native.pow(native(self), _checks.number(exponent, "the exponent")))

    def clamp(self, min: _Float | None = None, max: _Float | None = None) -> Tensor:
        least = -math.inf if min is None else _checks.number(min, "min")
        most = math.inf if max is None else _checks.number(max, "max")
        result = wrap(_native.clamp(native(self), least, most))
        is_whole = all(isinstance(bound, numbers.Integral | None) for bound in (min, max))
        return result.int() if is_whole and self.dtype == DType.int32 else result

    def tril(self, diagonal: _Int = 0) -> Tensor:
        return _triangle(self, diagonal, numpy.less_equal)

    def triu(self, diagonal: _Int = 0) -> Tensor:
        return _triangle(self, diagonal, numpy.greater_equal)

    def abs(self) -> Tensor:
        return wrap(_native.abs(native(self)))

    __abs__ = abs

    def cos(self) -> Tensor:
        return wrap(_native.cos(native(self)))

    def exp(self) -> Tensor:
        return wrap(_native.exp(native(self)))

    def log(self) -> Tensor:
        return wrap(_native.log(native(self)))

    def relu(self) -> Tensor:
        return wrap(_native.relu(native(self)))

    def rsqrt(self) -> Tensor:
        return 1 / Tensor.sqrt(self)

    def sigmoid(self) -> Tensor:
        return wrap(_native.sigmoid(native(self)))

    def sin(self) -> Tensor:
        return wrap(_native.sin(native(self)))

    def sqrt(self) -> Tensor:
        return wrap(_native.sqrt(native(self)))

    def tanh(self) -> Tensor:
        return wrap(_native.tanh(native(self)))

    def softmax(self, dim: _Int) -> Tensor:
        return wrap(_native.softmax(native(self), _dim(dim)))

    def log_softmax(self, dim: _Int) -> Tensor:
        return wrap(_native.log_softmax(native(self), _dim(dim)))

    def logsumexp(self, dim: Dims, keepdim: _Bool = False) -> Tensor:
        return _reduced(_native.logsumexp, self, dim, keepdim)

    def sum(self, dim: Dims = None, keepdim: _Bool = False) -> Tensor:
        total = _reduced(_native.Tensor.sum, self, dim, keepdim)
        return total.int() if self.dtype in _WHOLE else total

    def mean(self, dim: Dims = None, keepdim: _Bool = False) -> Tensor:
        return _reduced(_native.Tensor.mean, self, dim, keepdim)

    def var(self, dim: Dims = None, *, correction: _Int = 1, keepdim: _Bool = False) -> Tensor:
        means = Tensor.mean(self, dim, True)
        count = self.numel() // max(means.numel(), 1) - _checks.integer(correction, "correction")
        return ((self - means) ** 2).sum(dim, keepdim) / max(count, 0)

    def std(self, dim: Dims = None, *, correction: _Int = 1, keepdim: _Bool = False) -> Tensor:
        return Tensor.var(self, dim, correction=correction, keepdim=keepdim).sqrt()

    def any(self, dim: Dims = None, keepdim: _Bool = False) -> Tensor:
        return (self != 0).sum(dim, keepdim) > 0

    def all(self, dim: Dims = None, keepdim: _Bool = False) -> Tensor:
        return (self == 0).sum(dim, keepdim) == 0

    def amax(self, dim: Dims = None, keepdim: _Bool = False) -> Tensor:
        largest = _reduced(_native.Tensor.max, self, dim, keepdim)
        return largest.to(self.dtype) if self.dtype in _WHOLE else largest

    def amin(self, dim: Dims = None, keepdim: _Bool = False) -> Tensor:
        least = _reduced(_native.Tensor.min, self, dim, keepdim)
        return least.to(self.dtype) if self.dtype in _WHOLE else least

    def argmax(self, dim: _Int | None = None, keepdim: _Bool = False) -> Tensor:
        return _reduced(_native.Tensor.argmax, self, dim, keepdim)

    def argmin(self, dim: _Int | None = None, keepdim: _Bool = False) -> Tensor:
        return (-wrap(native(self).detach())).argmax(dim, keepdim)

    @overload
    def max(self) -> Tensor: ...
    @overload
    def max(self, dim: _Int, keepdim: _Bool = False) -> Extremes: ...
    def max(self, dim: _Int | None = None, keepdim: _Bool = False) -> Tensor | Extremes:
        return Tensor.amax(self) if dim is None else self._at(self.argmax(dim, True), dim, keepdim)

    @overload
    def min(self) -> Tensor: ...
    @overload
    def min(self, dim: _Int, keepdim: _Bool = False) -> Extremes: ...
    def min(self, dim: _Int | None = None, keepdim: _Bool = False) -> Tensor | Extremes:
        return Tensor.amin(self) if dim is None else self._at(self.argmin(dim, True), dim, keepdim)

    def topk(self, k: _Int, dim: _Int = -1) -> Extremes:
        """The largest first. They are chosen on the CPU."""
        if not 0 <= _checks.integer(k, "k") <= native(self).size(_dim(dim)):
            raise ArgumentError(f"k should be from 0 to {self.size(dim)}, not {k}")
        order = numpy.flip(self._values().argsort(dim, kind="stable"), dim).take(range(k), dim)
        return self._at(wrap(_arrays.shared(order)).to(self.device), dim, True)

    def _at(self, indices: Tensor, dim: _Int, keepdim: _Bool) -> Extremes:
        both = self.gather(dim, indices), indices
        return Extremes(*(each if keepdim else each.squeeze(dim) for each in both))


def _triangle(x: Tensor, diagonal: int, keeps: numpy.ufunc) -> Tensor:
    rows, columns = native(x).size(-2), x.size(-1)
    offsets = numpy.arange(columns) - numpy.arange(rows)[:, None]
    kept = wrap(_arrays.shared(keeps(offsets, _checks.integer(diagonal, "diagonal"))))
    return x.masked_fill(~kept.to(x.device), 0).to(x.dtype)


def _reduced(
    along: Callable[[_native.Tensor, int, bool], _native.Tensor], x: Tensor, dim: Dims, keep: bool
) -> Tensor:
    held = native(x)
    if isinstance(dim, numbers.Integral):
        return wrap(along(held, _dim(dim), bool(keep)))
    # Several dimensions are made into one, the last.
    every = range(x.ndim)
    named = every if dim is None else sizes_of([dim])
    gone = [d % x.ndim for d in named if held.size(d) >= 0]
    kept = [d for d in every if d not in gone]
    sizes = [x.shape[d] for d in kept] + [math.prod(x.shape[d] for d in gone)]
    result = along(held.permute(kept + gone).reshape(sizes), -1, False)
    return wrap(result.reshape([1 if d in gone else x.shape[d] for d in every]) if keep else result)


def _unpickled(kind: type[Tensor], values: object, dtype: str, requires_grad: bool) -> Tensor:
    made = kind.__new__(kind)
    made._held = _arrays.shared(values).to_type(_native.DType[dtype]).clone()
    return made.requires_grad_(requires_grad)

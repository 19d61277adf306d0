"""x[key], with PyTorch's rules. Integers, slices and None give views, and arrays give copies."""

from typing import Any

import numpy

from sprat import _arrays, _checks, _native
from sprat._errors import ArgumentError

_Positions = numpy.ndarray[Any, Any]


def is_view(key: object) -> bool:
    """Whether the key holds no array."""
    return not any(isinstance(part, numpy.ndarray) for part in _parts(key))


def indexed(x: _native.Tensor, key: object) -> _native.Tensor:
    parts = _parts(key)
    unnamed = len(x.shape) - sum(_dimensions_of(part) for part in parts)
    if unnamed < 0 or sum(part is ... for part in parts) > 1:
        raise IndexError(f"too many indices for a tensor of shape {x.shape}")
    chosen: dict[int, _Positions] = {}
    dim = 0
    for part in parts:
        if part is None:
            x = x.unsqueeze(dim)
        elif isinstance(part, slice):
            start, end, step = part.indices(x.size(dim))
            x = x.slice(dim, start, end, _checks.integer(step, "a step"))
        elif isinstance(part, int):
            x = x.select(dim, int(_within(numpy.asarray(part), x.size(dim))))
            continue
        elif isinstance(part, numpy.ndarray) and part.dtype == bool:
            if list(part.shape) != x.shape[dim : dim + part.ndim]:
                raise IndexError(f"a mask of shape {list(part.shape)} does not fit {x.shape}")
            chosen.update(enumerate(part.nonzero(), dim))
        elif part is not ...:
            chosen[dim] = _within(part, x.size(dim))
        dim += unnamed if part is ... else 1 if part is None else _dimensions_of(part)
    return _taken(x, chosen) if chosen else x


def _parts(key: object) -> list[Any]:
    return [_part(each) for each in (key if isinstance(key, tuple) else (key,))]


def _part(given: Any) -> Any:
    if given is None or given is ... or isinstance(given, slice) or type(given) is int:
        return given
    array = numpy.asarray(given.cpu() if hasattr(given, "cpu") else given)
    if array.size == 0 and array.dtype != bool:
        return array.astype(numpy.int64)
    if array.dtype.kind not in ("biu" if array.ndim > 0 else "iu"):
        _checks.reject(given, "an index", "an integer, a slice, integers or a mask")
    return array if array.ndim > 0 else int(array)


def _dimensions_of(part: Any) -> int:
    if isinstance(part, numpy.ndarray) and part.dtype == bool:
        return part.ndim
    return 0 if part is None or part is ... else 1


def _within(positions: _Positions, size: int) -> _Positions:
    outside = positions[(positions < -size) | (positions >= size)]
    if outside.size > 0:
        raise IndexError(f"index {outside[0]} is out of range for a dimension of size {size}")
    return positions.astype(numpy.int64) % max(size, 1)


def _taken(x: _native.Tensor, chosen: dict[int, _Positions]) -> _native.Tensor:
    """The chosen dimensions become the first one, from which rows are taken."""
    dims = list(chosen)
    try:
        rows = numpy.ravel_multi_index(tuple(chosen.values()), [max(x.size(d), 1) for d in dims])
    except ValueError:
        shapes = [list(each.shape) for each in chosen.values()]
        raise ArgumentError(f"indices of the shapes {shapes} do not broadcast") from None
    table = x.permute(dims + [d for d in range(len(x.shape)) if d not in chosen])
    taken = table.flatten(0, len(dims) - 1).take(_arrays.narrow_integers(rows, "the index"))
    if dims[-1] - dims[0] >= len(dims):
        return taken
    # Those of neighbouring dimensions stay in their place.
    order = list(range(len(taken.shape)))
    after = rows.ndim + dims[0]
    return taken.permute(order[rows.ndim : after] + order[: rows.ndim] + order[after:])

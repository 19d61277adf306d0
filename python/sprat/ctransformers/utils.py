"""The type of `LLM.logits` and `LLM.embeddings`."""

from collections.abc import Iterator, MutableSequence
from typing import Any, NoReturn

import numpy
from numpy.typing import NDArray


class Vector(MutableSequence[float]):
    """A list of floats that can be changed but not resized. `numpy.asarray` gives a view of it."""

    def __init__(self, values: NDArray[numpy.float32]) -> None:
        self._values = values

    def __getitem__(self, index: Any) -> Any:
        return self._values[index].tolist()

    def __setitem__(self, index: Any, value: Any) -> None:
        self._values[index] = value

    def __len__(self) -> int:
        return len(self._values)

    def __iter__(self) -> Iterator[float]:
        yield from self._values.tolist()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return numpy.array(self._values, dtype) if copy else numpy.asarray(self._values, dtype)

    def __delitem__(self, index: Any) -> NoReturn:
        raise NotImplementedError("a Vector cannot be resized")

    def insert(self, index: int, value: float) -> NoReturn:
        raise NotImplementedError("a Vector cannot be resized")

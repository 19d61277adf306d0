"""The base of the modules whose first values and arithmetic are those of a C++ class."""

from typing import Any, Generic, Self, TypeVar

from sprat import _native
from sprat._errors import UnsupportedError
from sprat._functions import native_state
from sprat._tensor import Tensor, native, wrap
from sprat.nn._module import Module, Parameter

Twin = TypeVar("Twin", bound=_native.Module)
LayerTwin = TypeVar("LayerTwin", bound=_native.Layer)


class Compiled(Module, Generic[Twin]):
    """Its parameters are ordinary attributes, which it lends to its C++ twin for each call."""

    _twin: Twin
    _own_parameters: tuple[str, ...] = ()
    _settings: tuple[str, ...] = ()  # PyTorch's attributes that only the twin has

    def _adopt(self, twin: Twin) -> None:
        self._twin = twin
        for name in self._own_parameters:
            held = twin.parameter(name)
            setattr(self, name, Parameter(wrap(held)) if held.defined else None)

    @classmethod
    def _of(cls, twin: Twin) -> Self:
        made = cls.__new__(cls)
        made._adopt(twin)
        return made

    def _lent(self) -> Twin:
        self._twin.lend(native_state(dict(self._tensors())), self.training)
        return self._twin

    def _is_parameter(self, name: str) -> bool:
        return name in self._own_parameters or super()._is_parameter(name)

    def __setattr__(self, name: str, value: Any) -> None:
        if name in self._settings or isinstance(getattr(self, name, None), Module):
            raise UnsupportedError(f"{name} of {type(self).__name__} cannot be replaced")
        super().__setattr__(name, value)


class CompiledLayer(Compiled[LayerTwin]):
    def forward(self, x: Tensor) -> Tensor:
        return wrap(self._lent().forward(native(x)))

"""The base of all modules, and the containers."""

import textwrap
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, Self

from sprat import _checks, _native
from sprat._functions import native_state
from sprat._tensor import Tensor, native


class Parameter(Tensor):
    """A leaf that a module trains, if it is one of its attributes. It shares `data`'s memory."""

    __slots__ = ()

    def __init__(self, data: Tensor, requires_grad: bool = True) -> None:
        self._held = native(data, "data").detach().reshape(list(data.shape))
        self.requires_grad_().requires_grad_(requires_grad)


class Module:
    """Subclass it, set parameters and modules as attributes, and define `forward`."""

    training = True
    _buffer_names: tuple[str, ...] = ()

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} has no forward()")

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.forward(*args, **kwargs)

    def __setattr__(self, name: str, value: Any) -> None:
        if self._is_parameter(name) and not isinstance(value, Parameter | None):
            _checks.reject(value, name, "a Parameter; to write to it, use copy_() or no_grad()")
        super().__setattr__(name, value)

    def _is_parameter(self, name: str) -> bool:
        return isinstance(vars(self).get(name), Parameter)

    def register_buffer(self, name: str, tensor: Tensor) -> None:
        """Sets an attribute that is saved and moved with the parameters, but not trained."""
        native(tensor, name)
        setattr(self, name, tensor)
        self._buffer_names += (name,)

    def named_children(self) -> Iterator[tuple[str, "Module"]]:
        return ((name, each) for name, each in vars(self).items() if isinstance(each, Module))

    def children(self) -> Iterator["Module"]:
        return (child for _, child in self.named_children())

    def modules(self) -> Iterator["Module"]:
        """Itself and then all within it, each once."""
        inner = (each for child in self.children() for each in child.modules())
        return iter({id(each): each for each in (self, *inner)}.values())

    def apply(self, function: Callable[["Module"], object]) -> Self:
        """Calls it with each inner module, and then with this one."""
        for child in self.children():
            child.apply(function)
        function(self)
        return self

    def _tensors(self, prefix: str = "") -> Iterator[tuple[str, Tensor]]:
        """Parameters and buffers, under all their names."""
        for name, each in vars(self).items():
            if isinstance(each, Tensor if name in self._buffer_names else Parameter):
                yield prefix + name, each
        for name, child in self.named_children():
            yield from child._tensors(f"{prefix}{name}.")

    def named_parameters(self) -> Iterator[tuple[str, Parameter]]:
        """Its own and then those of its inner modules. Tied ones come once."""
        seen = set()
        for name, each in self._tensors():
            if isinstance(each, Parameter) and id(each) not in seen:
                seen.add(id(each))
                yield name, each

    def parameters(self) -> Iterator[Parameter]:
        return (each for _, each in self.named_parameters())

    def zero_grad(self) -> None:
        for each in self.parameters():
            each.grad = None

    def requires_grad_(self, requires_grad: bool = True) -> Self:
        for each in self.parameters():
            each.requires_grad_(requires_grad)
        return self

    def state_dict(self) -> dict[str, Tensor]:
        """Parameters and buffers under all their names. They are detached, and not copied."""
        return {name: each.detach() for name, each in self._tensors()}

    def load_state_dict(self, state_dict: Mapping[str, Any], strict: bool = True) -> None:
        """Copies values in, from tensors or other libraries' arrays.

        If `strict`, the names must match exactly, though one name of a tied tensor is enough. If
        anything does not fit, nothing is changed.
        """
        targets = native_state(dict(self._tensors()))
        _native.load_state(targets, native_state(state_dict), bool(strict))

    def to(self, device: str) -> Self:
        """Moves its tensors to a device. Make the optimiser afterwards."""
        _checks.text(device, "device")
        moved = {each: each.detach().to(device) for _, each in self._tensors()}
        for each, fresh in moved.items():
            if fresh.device != each.device:
                is_trained = isinstance(each, Parameter)
                each._held = native(Parameter(fresh, each.requires_grad) if is_trained else fresh)
        return self

    def train(self, mode: bool = True) -> Self:
        """Turns dropout on or off. It is on at first."""
        self.training = bool(mode)
        for child in self.children():
            child.train(mode)
        return self

    def eval(self) -> Self:
        return self.train(False)

    def __repr__(self) -> str:
        own = (item for item in vars(self).items() if isinstance(item[1], Parameter))
        shapes = ", ".join(f"{name}={list(each.shape)}" for name, each in own)
        inner = "".join(f"\n({name}): {child!r}" for name, child in self.named_children())
        return f"{type(self).__name__}({shapes}{textwrap.indent(inner, '  ')}{inner[:1]})"


class ModuleList(Module):
    """Modules that are named "0", "1" and so on. Those in a plain list would not be found."""

    def __init__(self, modules: Iterable[Module] = ()) -> None:
        for module in modules:
            self.append(module)

    def append(self, module: Module) -> Self:
        if not isinstance(module, Module):
            _checks.reject(module, "each layer", "a Module")
        setattr(self, str(len(self)), module)
        return self

    def __iter__(self) -> Iterator[Module]:
        return (child for name, child in self.named_children() if name.isdigit())

    def __len__(self) -> int:
        return sum(1 for _ in self.__iter__())

    def __getitem__(self, index: int) -> Any:
        return list(self)[_checks.integer(index, "the index")]


class Sequential(ModuleList):
    """Modules in turn."""

    def __init__(self, *modules: Module) -> None:
        super().__init__(modules)

    def forward(self, x: Any) -> Any:
        for module in self:
            x = module(x)
        return x

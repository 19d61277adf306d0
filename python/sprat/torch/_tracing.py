"""Finds what a model's forward pass does, by tracing it or by running it, and changes nothing."""

import contextlib
import itertools
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch import Tensor, fx, nn

from sprat import _checks
from sprat.torch._algorithms import TORCH
from sprat.torch._errors import UnsupportedCallableError
from sprat.torch._layers import InputType, Swapped

Sample = Sequence[int] | Tensor | Sequence[Tensor]


@contextlib.contextmanager
def _set_on_each(layers: Sequence[nn.Module], name: str, value: object) -> Iterator[None]:
    before = [getattr(layer, name) for layer in layers]
    try:
        for layer in layers:
            setattr(layer, name, value)
        yield
    finally:
        for layer, earlier in zip(layers, before, strict=True):
            setattr(layer, name, earlier)


@contextlib.contextmanager
def evaluating(model: nn.Module) -> Iterator[None]:
    with _set_on_each(list(model.modules()), "training", False), torch.no_grad():
        yield


def _unswapped(model: nn.Module) -> contextlib.AbstractContextManager[None]:
    swapped = [layer for layer in model.modules() if isinstance(layer, Swapped)]
    return _set_on_each(swapped, "algorithm", TORCH)


def type_and_device(model: nn.Module) -> tuple[torch.dtype, torch.device]:
    held = itertools.chain(model.parameters(), model.buffers())
    first = next((each for each in held if each.is_floating_point()), torch.empty(0))
    return first.dtype, first.device


def noise(shape: Sequence[int], dtype: torch.dtype, device: torch.device) -> Tensor:
    """It leaves PyTorch's own generator alone."""
    return torch.randn(list(shape), generator=torch.Generator().manual_seed(0)).to(device, dtype)


def sample_inputs(sample: Sample, dtype: torch.dtype, device: torch.device) -> list[Tensor]:
    if isinstance(sample, Tensor):
        return [sample]
    items = _checks.items(sample, "the sample", "a shape, or the model's inputs")
    if items and all(isinstance(item, Tensor) for item in items):
        return items
    return [noise([_checks.integer(size, "each size") for size in items], dtype, device)]


def first_inputs(model: nn.Module, sample: Sample) -> dict[nn.Module, tuple[InputType, ...]]:
    """What each layer is first given, in the order that they run."""
    found: dict[nn.Module, tuple[InputType, ...]] = {}

    def note(layer: nn.Module, arguments: Sequence[Any], named: dict[str, Any]) -> None:
        tensors = [each for each in (*arguments, *named.values()) if isinstance(each, Tensor)]
        found.setdefault(layer, tuple(map(InputType.of, tensors)))

    with contextlib.ExitStack() as hooks, evaluating(model), _unswapped(model):
        for layer in model.modules():
            hooks.enter_context(layer.register_forward_pre_hook(note, with_kwargs=True))
        model(*sample_inputs(sample, *type_and_device(model)))
    return found


def builtin_class(layer: nn.Module) -> type[nn.Module] | None:
    """The class of torch.nn whose computation the layer has, unless it has one of its own."""
    for each in type(layer).__mro__:
        computes = "forward" in vars(each) or "_conv_forward" in vars(each)
        if computes and not each.__module__.startswith("sprat.torch"):
            is_builtin = each.__module__.startswith("torch.nn.") and each is not nn.Sequential
            return each if is_builtin else None
    return None


class _Proxy(fx.Proxy):
    """Records `+=` and its like, which fx would take for `+`."""

    def _update(self, function: Callable[..., Any], other: object) -> fx.Proxy:
        proxy: fx.Proxy = self.tracer.create_proxy("call_function", function, (self, other), {})
        return proxy

    def __iadd__(self, other: object) -> fx.Proxy:
        return self._update(operator.iadd, other)

    def __isub__(self, other: object) -> fx.Proxy:
        return self._update(operator.isub, other)

    def __imul__(self, other: object) -> fx.Proxy:
        return self._update(operator.imul, other)

    def __itruediv__(self, other: object) -> fx.Proxy:
        return self._update(operator.itruediv, other)


class _Tracer(fx.Tracer):
    def is_leaf_module(self, m: nn.Module, module_qualified_name: str) -> bool:
        return builtin_class(m) is not None

    def proxy(self, node: fx.Node) -> fx.Proxy:
        return _Proxy(node, self)


def path_in_model(path: str) -> str:
    """From one in the holder that `trace` returns."""
    return path.partition(".")[2]


def trace(model: nn.Module) -> tuple[nn.Module, fx.Graph]:
    """The graph of a call with one input, in evaluation, and a holder that its targets are in."""
    holder = nn.Sequential(model)  # which gets the constants that the tracer makes
    tracer = _Tracer()
    try:
        with evaluating(model), _unswapped(model):
            return holder, tracer.trace(holder)
    except Exception as error:
        path, layer_class = [*tracer.module_stack.values()][-1]
        place = f"{path_in_model(path) or 'the model'} ({layer_class.__name__})"
        raise UnsupportedCallableError(f"cannot trace {place}: {error}") from error

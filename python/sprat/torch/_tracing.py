"""Finds what a model's forward pass does, by tracing it or by running it, and changes nothing."""

import itertools
import operator
import threading
from collections import OrderedDict
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, fx, nn

from sprat import _checks
from sprat._errors import ArgumentError
from sprat.torch._algorithms import TORCH
from sprat.torch._errors import UnsupportedCallableError
from sprat.torch._layers import InputType, Swapped

Sample = Sequence[int] | Tensor | Sequence[Tensor]


_tracing = threading.RLock()  # fx patches nn.Module while it works


class StandIn:
    """A copy of a model, unswapped and in evaluation, which may be run or traced. It shares only
    the parameters, so whatever its forward pass stores or counts stays out of the original."""

    def __init__(self, model: nn.Module) -> None:
        self._copies: dict[nn.Module, nn.Module] = {}
        self.model = self._copied(model)
        self.model.eval()
        self.originals = {each: original for original, each in self._copies.items()}

    def _copied(self, value: Any) -> Any:
        if isinstance(value, nn.modules.lazy.LazyModuleMixin):
            raise ArgumentError(f"the model has a {type(value).__name__}; run it once first")
        if isinstance(value, nn.Module):
            if value not in self._copies:
                self._copies[value] = twin = object.__new__(type(value))
                vars(twin).update(self._copied(vars(value)))
                if isinstance(twin, Swapped):
                    twin.algorithm = TORCH
            return self._copies[value]
        if type(value) in (dict, OrderedDict):
            return type(value)((key, self._copied(each)) for key, each in value.items())
        if type(value) is list:
            return [self._copied(each) for each in value]
        return value.detach().clone() if type(value) is Tensor else value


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
    stand_in = StandIn(model)

    def note(layer: nn.Module, arguments: Sequence[Any], named: dict[str, Any]) -> None:
        tensors = [each for each in (*arguments, *named.values()) if isinstance(each, Tensor)]
        found.setdefault(stand_in.originals[layer], tuple(map(InputType.of, tensors)))

    for layer in stand_in.originals:
        layer.register_forward_pre_hook(note, with_kwargs=True)
    with torch.no_grad():
        stand_in.model(*sample_inputs(sample, *type_and_device(model)))
    return found


def builtin_class(layer: nn.Module) -> type[nn.Module] | None:
    """The class of torch.nn whose computation the layer has, unless it has one of its own."""
    if "forward" in vars(layer):
        return None
    for each in type(layer).__mro__:
        computes = "forward" in vars(each) or "_conv_forward" in vars(each)
        if computes and not each.__module__.startswith("sprat.torch"):
            is_builtin = each.__module__.startswith("torch.nn.") and each is not nn.Sequential
            return each if is_builtin else None
    return None


class _Proxy(fx.Proxy):
    """Records `+=` and its like, which fx would take for `+`."""

    def __setattr__(self, name: str, value: object) -> None:
        if hasattr(Tensor, name):
            raise fx.proxy.TraceError(f"it assigns to a tensor's .{name}")
        super().__setattr__(name, value)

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
    """The models of other threads reach it too, and are let through."""

    def __init__(self) -> None:
        super().__init__()
        self.thread = threading.current_thread()

    def call_module(self, m: nn.Module, forward: Any, args: Any, kwargs: Any) -> Any:
        if threading.current_thread() is not self.thread:
            return forward(*args, **kwargs)
        return super().call_module(m, forward, args, kwargs)

    def getattr(self, attr: str, attr_val: Any, parameter_proxy_cache: Any) -> Any:
        if threading.current_thread() is not self.thread:
            return attr_val
        return super().getattr(attr, attr_val, parameter_proxy_cache)

    def is_leaf_module(self, m: nn.Module, module_qualified_name: str) -> bool:
        return builtin_class(m) is not None

    def proxy(self, node: fx.Node) -> fx.Proxy:
        return _Proxy(node, self)


def path_in_model(path: str) -> str:
    """From one in the holder that `trace` returns."""
    return path.partition(".")[2]


def trace(stand_in: StandIn) -> tuple[nn.Module, fx.Graph]:
    """The graph of a call with one input and no hooks, and a holder that its targets are in."""
    for layer in stand_in.originals:
        layer._forward_hooks.clear()
        layer._forward_pre_hooks.clear()
    holder, tracer = nn.Sequential(stand_in.model), _Tracer()
    try:
        with _tracing, torch.no_grad():
            return holder, tracer.trace(holder)
    except Exception as error:
        path, layer_class = [*tracer.module_stack.values()][-1]
        place = f"{path_in_model(path) or 'the model'} ({layer_class.__name__})"
        raise UnsupportedCallableError(f"cannot trace {place}: {error}") from error

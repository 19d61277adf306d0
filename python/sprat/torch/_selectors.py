"""Asks a selector for the algorithm of each layer, and checks its answers."""

import functools
import inspect
from collections.abc import Callable, Sequence, Sized
from typing import Any

import torch
from torch import nn

from sprat._errors import UnsupportedError
from sprat.torch import _functional, _tracing
from sprat.torch._algorithms import DEFAULT, WAYS, offered, resolved
from sprat.torch._bridge import device_name
from sprat.torch._errors import SelectorError, UnsupportedCallableError
from sprat.torch._kinds import kind_of
from sprat.torch._layers import InputType

AlgorithmicSelector = str | Sequence[str] | Callable[..., str]
"""One name, a name for each layer in the order that they run, or a function from a layer, or from a
layer and its input's shape, to a name."""


class Survey:
    """What selectors need to know of a model. It is run or traced only if one does."""

    def __init__(self, model: nn.Module, sample: _tracing.Sample | None) -> None:
        self.model = model
        self.sample = sample
        self.paths = {layer: path for path, layer in model.named_modules()}

    def label(self, layer: nn.Module) -> str:
        return self.paths[layer] or "the model"

    def layers(self, classes: type[nn.Module] | tuple[type[nn.Module], ...]) -> list[nn.Module]:
        # Attention reads the weights of its last projection, and never calls it.
        unused = {each.out_proj for each in self.paths if isinstance(each, nn.MultiheadAttention)}
        return [each for each in self.paths if isinstance(each, classes) and each not in unused]

    @functools.cached_property
    def inputs(self) -> dict[nn.Module, tuple[InputType, ...]]:
        if self.sample is None:
            raise SelectorError("a selector that takes a shape needs sample_input_shape")
        return _tracing.first_inputs(self.model, self.sample)

    @functools.cached_property
    def order(self) -> list[nn.Module]:
        if self.sample is not None:
            return list(self.inputs)
        stand_in = _tracing.StandIn(self.model)
        try:
            holder, graph = _tracing.trace(stand_in)
        except UnsupportedCallableError as error:
            raise SelectorError(
                f"a list follows the order in which layers run; give sample_input_shape ({error})"
            ) from None
        # A layer that the tracer does not enter may hold others.
        stacks = (node.meta.get("nn_module_stack", {}) for node in graph.nodes)
        entered = [holder.get_submodule(path) for each in stacks for path, _ in each.values()]
        inside = (each.modules() if _tracing.builtin_class(each) else [each] for each in entered)
        return list(dict.fromkeys(stand_in.originals[each] for layers in inside for each in layers))


def _takes(function: Callable[..., Any], count: int) -> bool:
    try:
        inspect.signature(function).bind(*[None] * count)
    except TypeError:
        return False
    return True


def _counted(items: Sized, noun: str) -> str:
    return f"1 {noun}" if len(items) == 1 else f"{len(items)} {noun}s"


def _answers(survey: Survey, layers: list[nn.Module], selector: object) -> dict[nn.Module, Any]:
    """Layers that never run are left out, if the selector depends on how they do."""
    if isinstance(selector, str):
        return dict.fromkeys(layers, selector)
    if isinstance(selector, Sequence):
        running = [layer for layer in survey.order if layer in layers]
        if len(selector) != len(running):
            raise SelectorError(
                f"the list has {_counted(selector, 'name')}, for {_counted(running, 'layer')}"
            )
        return dict(zip(running, selector, strict=True))
    if not callable(selector):
        raise SelectorError(
            f"a selector is a name, a list of names or a function, not {selector!r}"
        )
    if _takes(selector, 2) and not _takes(selector, 1):
        shapes = {
            layer: given[0].shape for layer, given in survey.inputs.items() if layer in layers
        }
        return {layer: selector(layer, tuple(shape)) for layer, shape in shapes.items()}
    if not _takes(selector, 1):
        raise SelectorError("a selector takes a layer, or a layer and the shape of its input")
    return {layer: selector(layer) for layer in layers}


def select(
    survey: Survey, layers: list[nn.Module], selector: AlgorithmicSelector | None
) -> dict[nn.Module, str]:
    answers = _answers(survey, layers, DEFAULT if selector is None else selector)
    for layer, answer in answers.items():
        if not isinstance(answer, str):
            raise SelectorError(
                f"the selector gave {answer!r} for {survey.label(layer)}, not a name"
            )
    return dict.fromkeys(layers, DEFAULT) | answers


def _try_convolution(layer: nn.Conv1d | nn.Conv2d, algorithm: str) -> None:
    spans = [
        (taps - 1) * step + 1 for taps, step in zip(layer.kernel_size, layer.dilation, strict=True)
    ]
    x = layer.weight.new_zeros(1, layer.in_channels, *spans)
    convolve = _functional.conv1d if len(spans) == 1 else _functional.conv2d
    with torch.no_grad():
        convolve(
            x,
            layer.weight,
            None,
            layer.stride,
            0,
            layer.dilation,
            layer.groups,
            algorithm=algorithm,
        )


def _place_of(model: nn.Module) -> str:
    device = _tracing.type_and_device(model)[1]
    return "cpu" if device.type == "meta" else device_name(device)


def check_name(model: nn.Module, layer_class: type[nn.Module], algorithm: str) -> str:
    """Returns it as the registry has it."""
    if kind := kind_of(layer_class):
        return resolved(kind.operator, algorithm, _place_of(model))
    if algorithm not in ("direct", DEFAULT):
        raise SelectorError(f"{layer_class.__name__} has only 'direct', not {algorithm!r}")
    return ""


def check(survey: Survey, chosen: dict[nn.Module, str]) -> None:
    """Throws now, and with the layer's name, what would otherwise be thrown when it runs."""
    for layer, algorithm in chosen.items():
        try:
            name = check_name(survey.model, type(layer), algorithm)
            # A plug-in may decline the tiny input of a trial, and take the real one.
            is_builtin = name not in ("", *WAYS) and not offered("conv2d").get(name)
            if is_builtin and isinstance(layer, nn.Conv1d | nn.Conv2d):
                _try_convolution(layer, algorithm)
        except (SelectorError, UnsupportedError) as error:
            raise type(error)(f"{survey.label(layer)}: {error}") from None

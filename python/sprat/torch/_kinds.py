"""The kinds of layer that can be swapped, and the class that each such layer gets."""

from typing import Any, NamedTuple

from torch import nn

from sprat.torch._algorithms import DEFAULT, WAYS, offered
from sprat.torch._attention import SwappedAttention
from sprat.torch._errors import SelectorError
from sprat.torch._layers import Swapped, SwappedConv, SwappedLinear, SwappedPool


class Kind(NamedTuple):
    torch_class: type[nn.Module]
    operator: str
    behaviour: type[Swapped]
    pooling: tuple[str, int] | None = None


def _pool(torch_class: type[nn.Module], kind: str, axes: int) -> Kind:
    return Kind(torch_class, "pool2d", SwappedPool, (kind, axes))


KINDS = {
    "conv1d": Kind(nn.Conv1d, "conv2d", SwappedConv),
    "conv2d": Kind(nn.Conv2d, "conv2d", SwappedConv),
    "linear": Kind(nn.Linear, "gemm", SwappedLinear),
    "maxpool1d": _pool(nn.MaxPool1d, "max", 1),
    "maxpool2d": _pool(nn.MaxPool2d, "max", 2),
    "avgpool1d": _pool(nn.AvgPool1d, "average", 1),
    "avgpool2d": _pool(nn.AvgPool2d, "average", 2),
    "adaptivemaxpool1d": _pool(nn.AdaptiveMaxPool1d, "max", 1),
    "adaptivemaxpool2d": _pool(nn.AdaptiveMaxPool2d, "max", 2),
    "adaptiveavgpool1d": _pool(nn.AdaptiveAvgPool1d, "average", 1),
    "adaptiveavgpool2d": _pool(nn.AdaptiveAvgPool2d, "average", 2),
    "attention": Kind(nn.MultiheadAttention, "flash_attention", SwappedAttention),
}
_OTHER_NAMES = {"mha": "attention", "multiheadattention": "attention"}

# ai3 takes selectors for these too, though each has one algorithm.
WITHOUT_CHOICE: dict[str, type[nn.Module]] = {"relu": nn.ReLU, "flatten": nn.Flatten}

SUPPORTED_ALGORITHMS = {
    **{name: [*offered(kind.operator), *WAYS] for name, kind in KINDS.items()},
    **{name: ["direct", DEFAULT] for name in WITHOUT_CHOICE},
}
"""The built-in names that the CPU takes, for each operation."""

DEFAULT_ALGOS = dict.fromkeys(SUPPORTED_ALGORITHMS, DEFAULT)


def class_of_operation(operation: object) -> type[nn.Module]:
    if isinstance(operation, type) and issubclass(operation, nn.Module):
        return operation
    name = operation.lower().replace("_", "") if isinstance(operation, str) else ""
    name = _OTHER_NAMES.get(name, name)
    if name not in SUPPORTED_ALGORITHMS:
        raise SelectorError(
            f"there is no operation {operation!r}; "
            f"give a class of torch.nn, or one of {', '.join(SUPPORTED_ALGORITHMS)}"
        )
    return KINDS[name].torch_class if name in KINDS else WITHOUT_CHOICE[name]


def kind_of(layer_class: type[nn.Module]) -> Kind | None:
    return next(
        (kind for kind in KINDS.values() if issubclass(layer_class, kind.torch_class)), None
    )


_swapped_classes: dict[type[nn.Module], type[Swapped]] = {}


def swapped_class(original: type[nn.Module]) -> type[Swapped]:
    """A subclass keeps its own methods, and reaches sprat where it calls those of torch.nn."""
    if original in _swapped_classes:
        return _swapped_classes[original]
    kind = kind_of(original)
    assert kind is not None
    bases: tuple[type, ...] = (kind.behaviour, original)
    if original is not kind.torch_class:
        bases = original, swapped_class(kind.torch_class)
    members: dict[str, Any] = {"original_class": original, "pooling": kind.pooling}
    made = type(original.__name__, bases, {**members, "__module__": __package__})
    return _swapped_classes.setdefault(original, made)


def blank_layer(original: type[nn.Module]) -> nn.Module:
    """Pickles name this function, so it must never move."""
    return object.__new__(swapped_class(original))

"""The step that stands for each layer, function and method that `convert` knows.

Each rule has the signature of what it stands for. An argument is a constant or a node of the graph.
"""

import math
import operator
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor, fx, nn

from sprat.torch._kinds import kind_of
from sprat.torch._layers import pool_options
from sprat.torch._settings import conv_settings
from sprat.torch._tracing import builtin_class


class Refusal(Exception):
    """Its text continues the name of what is refused."""


class Lowered(NamedTuple):
    action: str
    inputs: dict[str, Any]
    settings: dict[str, Any]
    operation: type[nn.Module] | None = None  # whose selector gives its algorithm


Rule = Callable[..., Lowered | fx.Node]


def _constant(*values: Any) -> None:
    def refuse(_: fx.Node) -> fx.Node:
        raise Refusal("with a weight or a setting that depends on the input")

    fx.node.map_arg(values, refuse)


def _conv(
    input: fx.Node,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Any = 1,
    padding: Any = 0,
    dilation: Any = 1,
    groups: int = 1,
    padding_mode: str = "zeros",
) -> Lowered:
    _constant(weight, bias, stride, padding, dilation, groups)
    axes = weight.dim() - 2
    conv = conv_settings(weight.shape[2:], stride, padding, dilation, groups, padding_mode)
    filters = weight if axes == 2 else weight.unsqueeze(2)
    settings = {"weight": filters, "bias": bias, "axes": axes, "settings": tuple(conv)}
    return Lowered("conv", {"x": input}, settings, nn.Conv2d if axes == 2 else nn.Conv1d)


def _linear(input: fx.Node, weight: Tensor, bias: Tensor | None = None) -> Lowered:
    _constant(weight, bias)
    settings = {"weight": weight[..., None, None], "bias": bias}
    return Lowered("linear", {"x": input}, settings, nn.Linear)


def _batch_norm(
    input: fx.Node,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    training: bool = False,
    momentum: object = None,
    eps: float = 1e-5,
) -> Lowered:
    _constant(running_mean, running_var, weight, bias)
    if training or running_mean is None or running_var is None:
        raise Refusal("without running statistics")
    factors = (running_var.double() + eps).rsqrt() * (1 if weight is None else weight)
    shifts = (0 if bias is None else bias) - running_mean * factors
    return Lowered("scale", {"x": input}, {"factors": factors[None], "shifts": shifts[None]})


def _pooled(layer_class: type[nn.Module], x: fx.Node, options: dict[str, Any]) -> Lowered:
    kind = kind_of(layer_class)
    assert kind is not None
    assert kind.pooling is not None
    if options.pop("return_indices", False):
        raise Refusal("with return_indices")
    settings = dict(zip(("kind", "axes"), kind.pooling, strict=True))
    return Lowered("pool", {"x": x, "options": options}, settings, layer_class)


def _pool(layer_class: type[nn.Module], names: str) -> Rule:
    def rule(input: fx.Node, *arguments: Any, **named: Any) -> Lowered:
        return _pooled(
            layer_class, input, dict(zip(names.split(), arguments, strict=False), **named)
        )

    return rule


def _rectify(rectifier: str, input: fx.Node, inplace: bool = False) -> Lowered:
    return Lowered("scale", {"x": input}, {"rectifier": rectifier})


def _elementwise(function: str, *terms: Any) -> Lowered:
    return Lowered("elementwise", {"terms": terms}, {"function": function})


def _activate(function: str, input: fx.Node, inplace: bool = False) -> Lowered:
    return _elementwise(function, input)


def _gelu(input: fx.Node, approximate: str = "none") -> Lowered:
    return _elementwise("gelu" if approximate == "none" else "gelu_tanh", input)


def _hardtanh(
    input: fx.Node, min_val: float = -1, max_val: float = 1, inplace: bool = False
) -> Lowered:
    if (min_val, max_val) == (0, 6):
        return _rectify("relu6", input)
    return _elementwise("clamp", input, min_val, max_val)


def _clamp(input: fx.Node, min: float | None = None, max: float | None = None) -> Lowered:
    _constant(min, max)
    if isinstance(min, Tensor) or isinstance(max, Tensor):
        raise Refusal("with a tensor as a bound")
    return _hardtanh(input, -math.inf if min is None else min, math.inf if max is None else max)


def _leaky_relu(input: fx.Node, negative_slope: float = 0.01, inplace: bool = False) -> Lowered:
    return _elementwise("leaky_relu", input, negative_slope)


def _softmax(
    function: str,
    input: fx.Node,
    dim: int | None = None,
    _stacklevel: int = 0,
    dtype: object = None,
) -> Lowered:
    if dim is None or dtype is not None:
        raise Refusal("with no dim, or with a dtype")
    return Lowered("softmax", {"x": input, "dim": dim}, {"function": function})


def _binary(action: str, input: Any, other: Any) -> Lowered:
    if action in ("minus", "over"):
        return _elementwise(action, input, other)
    return Lowered(action, {"a": input, "b": other}, {})


def _cat(tensors: Any, dim: int = 0) -> Lowered:
    return Lowered("join", {"parts": tensors, "dim": dim}, {})


def _mean(input: fx.Node, dim: Any = None, keepdim: bool = False) -> Lowered:
    return Lowered("mean", {"x": input, "dim": dim, "keepdim": keepdim}, {})


def _pad(input: fx.Node, pad: Any, mode: str = "constant", value: float | None = None) -> Lowered:
    return Lowered("pad", {"x": input, "sides": pad, "value": value}, {"mode": mode})


def _view(method: str, input: fx.Node, *arguments: Any, **named: Any) -> Lowered:
    if any(isinstance(each, torch.dtype | str) for each in (*arguments, *named.values())):
        raise Refusal("to another type")
    return Lowered("view", {"x": input, "arguments": arguments, "named": named}, {"method": method})


def _same(input: fx.Node) -> fx.Node:
    return input


def _dropout(
    input: fx.Node, p: float = 0.5, training: bool = True, inplace: bool = False
) -> fx.Node:
    if training and p > 0:
        raise Refusal("that drops in evaluation too")
    return input


def _attribute(x: fx.Node, name: str) -> Lowered:
    if name not in ("shape", "ndim"):
        raise Refusal(f"of .{name}")
    return _view("size" if name == "shape" else "dim", x)


def _stochastic_depth(input: fx.Node, p: float, mode: str, training: bool = True) -> fx.Node:
    return _dropout(input, p, training)


_WINDOWS = "kernel_size stride padding"
_POOLS = {
    "max_pool": ("MaxPool", f"{_WINDOWS} dilation ceil_mode return_indices"),
    "avg_pool": ("AvgPool", f"{_WINDOWS} ceil_mode count_include_pad divisor_override"),
    "adaptive_max_pool": ("AdaptiveMaxPool", "output_size return_indices"),
    "adaptive_avg_pool": ("AdaptiveAvgPool", "output_size"),
}
_RECTIFIERS = ("relu", "relu6", "hardsigmoid", "hardswish")
_VIEWS = """flatten unflatten reshape permute transpose t squeeze unsqueeze expand expand_as narrow
    select chunk split clone size dim numel"""
_BINARY = {"add": "add", "mul": "multiply", "sub": "minus", "div": "over", "truediv": "over"}

# By name, for the methods of a tensor and the functions of torch, its functional and operator.
RULES: dict[str, Rule] = {
    **{name: partial(_rectify, name) for name in _RECTIFIERS},
    **{name: partial(_activate, name) for name in ("sigmoid", "silu", "tanh")},
    **{name: partial(_softmax, name) for name in ("softmax", "log_softmax")},
    **{name: partial(_binary, action) for name, action in _BINARY.items()},
    **{name: partial(_view, name) for name in _VIEWS.split()},
    **{
        f"{name}{axes}d": _pool(getattr(nn, f"{layer}{axes}d"), options)
        for name, (layer, options) in _POOLS.items()
        for axes in (1, 2)
    },
    **dict.fromkeys(("conv1d", "conv2d"), _conv),
    **dict.fromkeys(("cat", "concat"), _cat),
    "detach": _same,
    **dict.fromkeys(("dropout", "dropout1d", "dropout2d"), _dropout),
    # The layout is not the one that the model counted on, and the steps take any.
    "contiguous": lambda input, *_, **__: _view("detach", input),
    "view": partial(_view, "reshape"),
    "batch_norm": _batch_norm,
    "clamp": _clamp,
    "gelu": _gelu,
    "getattr": _attribute,
    "hardtanh": _hardtanh,
    "leaky_relu": _leaky_relu,
    "linear": _linear,
    "mean": _mean,
    "neg": lambda input: _elementwise("times", input, -1),
    "pad": _pad,
    "stochastic_depth": _stochastic_depth,  # torchvision's
}

# The function that each of these layers calls, and its attributes that are that one's arguments.
_LAYERS: Mapping[type[nn.Module], str] = {
    **dict.fromkeys(
        (nn.Conv1d, nn.Conv2d), "conv2d weight bias stride padding dilation groups padding_mode"
    ),
    nn.Linear: "linear weight bias",
    nn.modules.batchnorm._BatchNorm: (
        "batch_norm running_mean running_var weight bias training momentum eps"
    ),
    nn.Flatten: "flatten start_dim end_dim",
    nn.Unflatten: "unflatten dim unflattened_size",
    nn.GELU: "gelu approximate",
    nn.Hardtanh: "hardtanh min_val max_val",
    nn.LeakyReLU: "leaky_relu negative_slope",
    nn.Softmax: "softmax dim",
    nn.LogSoftmax: "log_softmax dim",
    **{
        each: each.__name__.lower()
        for each in (nn.ReLU, nn.Hardsigmoid, nn.Hardswish, nn.Sigmoid, nn.SiLU, nn.Tanh)
    },
    **dict.fromkeys(
        (nn.Identity, nn.Dropout, nn.Dropout1d, nn.Dropout2d, nn.AlphaDropout), "detach"
    ),
}

_PADDING_MODES: Mapping[type[nn.Module], str] = {
    nn.modules.padding._CircularPadNd: "circular",
    nn.modules.padding._ConstantPadNd: "constant",
    nn.modules.padding._ReflectionPadNd: "reflect",
    nn.modules.padding._ReplicationPadNd: "replicate",
}

SIZE_FUNCTIONS = {
    *(operator.add, operator.sub, operator.mul, operator.truediv, operator.floordiv),
    *(operator.iadd, operator.isub, operator.imul, operator.mod, operator.neg, operator.getitem),
    operator.pow,
    *(operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge),
}


def lower_layer(layer: nn.Module, x: fx.Node) -> Lowered | fx.Node:
    """The layer must be in evaluation."""
    computed_as = builtin_class(layer) or type(layer)
    if (kind := kind_of(computed_as)) and kind.pooling:
        indices = getattr(layer, "return_indices", False)
        return _pooled(computed_as, x, {**pool_options(layer), "return_indices": indices})
    if computed_as in _PADDING_MODES:
        return _pad(x, layer.padding, _PADDING_MODES[computed_as], getattr(layer, "value", None))
    if computed_as not in _LAYERS:
        raise Refusal("")
    function, *attributes = _LAYERS[computed_as].split()
    return RULES[function](x, *(getattr(layer, name) for name in attributes))

"""The plain layers."""

from collections.abc import Sequence
from typing import Literal

from sprat import _checks, _native
from sprat._tensor import Tensor, sizes_of
from sprat.nn import functional
from sprat.nn._compiled import CompiledLayer
from sprat.nn._module import Module, ModuleList, Parameter

Activation = Literal["gelu", "gelu_tanh", "relu", "sigmoid", "silu", "tanh"]


def _width(normalized_shape: int | Sequence[int]) -> int:
    sizes = sizes_of([normalized_shape])
    if len(sizes) != 1:
        _checks.reject(normalized_shape, "normalized_shape", "the size of the last dimension")
    return sizes[0]


class Linear(CompiledLayer[_native.Linear]):
    _own_parameters = ("weight", "bias")
    weight: Parameter
    bias: Parameter | None

    def __init__(self, in_features: int, out_features: int, bias: bool = True) -> None:
        inputs, outputs = sizes_of([[in_features, out_features]])
        self._adopt(_native.Linear(inputs, outputs, bool(bias)))

    @property
    def in_features(self) -> int:
        return self.weight.size(1)

    @property
    def out_features(self) -> int:
        return self.weight.size(0)


class Embedding(CompiledLayer[_native.Embedding]):
    _own_parameters = ("weight",)
    weight: Parameter

    def __init__(self, num_embeddings: int, embedding_dim: int) -> None:
        self._adopt(_native.Embedding(*sizes_of([[num_embeddings, embedding_dim]])))


class LayerNorm(CompiledLayer[_native.LayerNorm]):
    """Along the last dimension."""

    _own_parameters = ("weight", "bias")
    _settings = ("eps",)
    weight: Parameter
    bias: Parameter | None

    def __init__(
        self, normalized_shape: int | Sequence[int], eps: float = 1e-5, *, bias: bool = True
    ) -> None:
        epsilon = _checks.number(eps, "eps")
        self._adopt(_native.LayerNorm(_width(normalized_shape), epsilon, bool(bias)))


class RMSNorm(CompiledLayer[_native.RMSNorm]):
    """Along the last dimension."""

    _own_parameters = ("weight",)
    _settings = ("eps",)
    weight: Parameter

    def __init__(self, normalized_shape: int | Sequence[int], eps: float | None = None) -> None:
        epsilon = functional._RMS_EPS if eps is None else _checks.number(eps, "eps")
        self._adopt(_native.RMSNorm(_width(normalized_shape), epsilon))


class MLP(CompiledLayer[_native.MLP]):
    """Linear `layers` from each of `widths` to the next, with an activation between them."""

    _settings = ("activation",)

    def __init__(self, widths: Sequence[int], activation: Activation = "relu") -> None:
        self._adopt(_native.MLP(sizes_of([widths]), _checks.text(activation, "activation")))
        self.layers = ModuleList(Linear._of(layer) for layer in self._twin.layers)


class Dropout(Module):
    def __init__(self, p: float = 0.5) -> None:
        self.p = _checks.number(p, "p")

    def forward(self, x: Tensor) -> Tensor:
        return functional.dropout(x, self.p, self.training)


class Identity(Module):
    def forward(self, x: Tensor) -> Tensor:
        return x


class Flatten(Module):
    def __init__(self, start_dim: int = 1, end_dim: int = -1) -> None:
        self.start_dim, self.end_dim = start_dim, end_dim

    def forward(self, x: Tensor) -> Tensor:
        return x.flatten(self.start_dim, self.end_dim)


class GELU(Module):
    def __init__(self, approximate: Literal["none", "tanh"] = "none") -> None:
        self.approximate = approximate

    def forward(self, x: Tensor) -> Tensor:
        return functional.gelu(x, self.approximate)


class ReLU(Module):
    def forward(self, x: Tensor) -> Tensor:
        return functional.relu(x)


class Sigmoid(Module):
    def forward(self, x: Tensor) -> Tensor:
        return functional.sigmoid(x)


class SiLU(Module):
    def forward(self, x: Tensor) -> Tensor:
        return functional.silu(x)


class Tanh(Module):
    def forward(self, x: Tensor) -> Tensor:
        return functional.tanh(x)


class GLU(Module):
    """For the halves a and b of the last dimension, a * sigmoid(b)."""

    def forward(self, x: Tensor) -> Tensor:
        return functional.glu(x)


class SwiGLU(Module):
    """For the halves a and b of the last dimension, a * silu(b)."""

    def forward(self, x: Tensor) -> Tensor:
        return functional.swiglu(x)

"""The layers that move along a signal or an image. A size is one number, for every axis."""

from typing import Literal, TypeVar

from sprat import _checks, _native
from sprat._tensor import Tensor, native, wrap
from sprat.nn._compiled import Compiled, CompiledLayer
from sprat.nn._module import Parameter

_Twin = TypeVar("_Twin", _native.Conv1d, _native.Conv2d)


def _sizes(**named: object) -> list[int]:
    return [_checks.integer(value, name, bits=31) for name, value in named.items()]


class _Conv(CompiledLayer[_Twin]):
    _own_parameters = ("weight", "bias")
    _settings = ("stride", "padding", "dilation", "groups")
    _twin_class: type[_Twin]
    weight: Parameter
    bias: Parameter | None

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: int,
        stride: int = 1,
        padding: int | Literal["causal"] = 0,
        dilation: int = 1,
        groups: int = 1,
        bias: bool = True,
    ) -> None:
        is_causal = padding == "causal"
        shape = _sizes(in_channels=in_channels, out_channels=out_channels, kernel_size=kernel_size)
        margin = 0 if is_causal else padding
        steps = _sizes(stride=stride, padding=margin, dilation=dilation, groups=groups)
        self._adopt(self._twin_class(*shape, *steps, is_causal, bool(bias)))


class Conv1d(_Conv[_native.Conv1d]):
    """With padding="causal", no output sees a later input."""

    _twin_class = _native.Conv1d


class Conv2d(_Conv[_native.Conv2d]):
    _twin_class = _native.Conv2d


class MaxPool2d(CompiledLayer[_native.MaxPool2d]):
    _settings = ("kernel_size", "stride", "padding")

    def __init__(self, kernel_size: int, stride: int | None = None, padding: int = 0) -> None:
        sizes = _sizes(kernel_size=kernel_size, stride=stride or 0, padding=padding)
        self._adopt(_native.MaxPool2d(*sizes))


class GRU(Compiled[_native.GRU]):
    """One layer, in one direction."""

    _own_parameters = ("weight_ih_l0", "weight_hh_l0", "bias_ih_l0", "bias_hh_l0")

    def __init__(self, input_size: int, hidden_size: int, *, batch_first: bool = False) -> None:
        self._adopt(_native.GRU(*_sizes(input_size=input_size, hidden_size=hidden_size)))
        self.batch_first = bool(batch_first)

    def forward(self, x: Tensor, h_0: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """Each position's state, and the last. That and `h_0` are [1, batch, hidden]."""
        first = _native.Tensor() if h_0 is None else native(h_0.squeeze(0))
        rows = x if self.batch_first else x.transpose(0, 1)
        states = wrap(self._lent().run(native(rows), first))
        return states if self.batch_first else states.transpose(0, 1), states[:, -1].unsqueeze(0)

"""What a swapped layer does. Only its class changes, so all that it holds stays as it was."""

from typing import Any, ClassVar, NamedTuple

import torch
from torch import Tensor, nn

from sprat.torch import _functional
from sprat.torch._algorithms import DEFAULT, TORCH

_POOL_OPTIONS = (
    *("kernel_size", "stride", "padding", "dilation", "output_size"),
    *("ceil_mode", "count_include_pad", "divisor_override"),
)


class InputType(NamedTuple):
    shape: tuple[int, ...]
    is_contiguous: bool
    dtype: torch.dtype
    device: torch.device

    @staticmethod
    def of(x: Tensor) -> "InputType":
        return InputType(x.shape, x.is_contiguous(), x.dtype, x.device)


class Swapped(nn.Module):
    """Comes just before a class of torch.nn among a swapped layer's bases."""

    original_class: ClassVar[type[nn.Module]]
    algorithm: str = DEFAULT
    last_inputs: tuple[InputType, ...] = ()  # for explain()

    def is_left_to_pytorch(self, *inputs: Tensor) -> bool:
        """Asked first in each call, whose inputs it notes."""
        if self.algorithm == TORCH:
            return True
        objection = _functional.objection_to_context(inputs[0])
        if objection is None and not torch.compiler.is_compiling():
            vars(self)["last_inputs"] = tuple(map(InputType.of, inputs))
        return _functional.is_left_to_pytorch(self.algorithm, objection)

    def extra_repr(self) -> str:
        return ", ".join(filter(None, [super().extra_repr(), f"algorithm={self.algorithm!r}"]))

    def __reduce_ex__(self, protocol: object) -> tuple[Any, ...]:
        from sprat.torch._kinds import blank_layer

        state = self.__getstate__()  # type: ignore[no-untyped-call]
        state.pop("last_inputs", None)
        return blank_layer, (self.original_class,), state


class SwappedConv(Swapped, nn.modules.conv._ConvNd):
    def _conv_forward(self, input: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        if self.is_left_to_pytorch(input):
            return super()._conv_forward(input, weight, bias)
        convolve = _functional.conv1d if len(self.kernel_size) == 1 else _functional.conv2d
        settings = self.stride, self.padding, self.dilation, self.groups
        return convolve(
            input, weight, bias, *settings, padding_mode=self.padding_mode, algorithm=self.algorithm
        )


class SwappedLinear(Swapped, nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        if self.is_left_to_pytorch(input):
            return super().forward(input)
        return _functional.linear(input, self.weight, self.bias, self.algorithm)


def pool_options(layer: nn.Module) -> dict[str, Any]:
    return {name: getattr(layer, name) for name in _POOL_OPTIONS if hasattr(layer, name)}


class SwappedPool(Swapped):
    pooling: ClassVar[tuple[str, int]]  # its kind, and its number of axes

    def forward(self, input: Tensor) -> Any:
        if self.is_left_to_pytorch(input):
            return super().forward(input)
        indices = getattr(self, "return_indices", False)
        return _functional.pool(input, *self.pooling, indices, self.algorithm, pool_options(self))

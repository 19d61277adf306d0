"""The settings of convolution and pooling, from the many ways that PyTorch lets them be written."""

from collections.abc import Sequence
from typing import NamedTuple

from sprat._errors import ArgumentError

Sizes = int | Sequence[int]


def _two_axes(sizes: Sizes, axes: int, of_row: int) -> list[int]:
    """One axis is the width of an image that has a single row."""
    listed = list(sizes) if isinstance(sizes, Sequence) else [sizes]
    if len(listed) not in (1, axes):
        raise ArgumentError(f"expected a size, or one for each of {axes} axes, not {sizes}")
    return [of_row if axes == 1 else listed[0], listed[-1]]


class Conv(NamedTuple):
    stride: list[int]
    padding: list[int]  # above, below, left and right
    dilation: list[int]
    groups: int
    padding_mode: str

    def result_shape(self, x: Sequence[int], weight: Sequence[int]) -> list[int]:
        shape = [x[0], weight[0]]
        for axis in (0, 1):
            padded = x[2 + axis] + self.padding[2 * axis] + self.padding[2 * axis + 1]
            span = (weight[2 + axis] - 1) * self.dilation[axis] + 1
            shape.append((padded - span) // self.stride[axis] + 1)
        return shape

    def pads_evenly_with_zeros(self) -> bool:
        return self.padding_mode == "zeros" and self.padding[::2] == self.padding[1::2]


def conv_settings(
    kernel: Sequence[int],
    stride: Sizes,
    padding: Sizes | str,
    dilation: Sizes,
    groups: int,
    padding_mode: str,
) -> Conv:
    axes = len(kernel)
    strides, dilations = _two_axes(stride, axes, 1), _two_axes(dilation, axes, 1)
    if not isinstance(padding, str):
        rows, columns = _two_axes(padding, axes, 0)
        return Conv(strides, [rows, rows, columns, columns], dilations, groups, padding_mode)
    if padding not in ("valid", "same", "causal"):
        raise ArgumentError(f"padding should be sizes, valid, same or causal, not {padding!r}")
    if padding == "same" and strides != [1, 1]:
        raise ArgumentError(f"padding='same' needs a stride of 1, not {stride}")
    sides = []
    for taps, step in zip(_two_axes(kernel, axes, 1), dilations, strict=True):
        total = 0 if padding == "valid" else (taps - 1) * step
        before = total if padding == "causal" else total // 2
        sides += [before, total - before]
    return Conv(strides, sides, dilations, groups, padding_mode)


class Pool(NamedTuple):
    kind: str  # max or average
    kernel: list[int]
    stride: list[int]
    padding: list[int]
    dilation: list[int]
    outputs: list[int]  # of an adaptive pooling; otherwise zeros
    ceil_mode: bool
    count_include_pad: bool
    divisor: int  # 0 for the size of the window

    def result_shape(self, x: Sequence[int]) -> list[int]:
        if self.outputs[0] != 0:
            return [x[0], x[1], *self.outputs]
        shape = [x[0], x[1]]
        for axis in (0, 1):
            size, stride, padding = x[2 + axis], self.stride[axis], self.padding[axis]
            room = size + 2 * padding - (self.kernel[axis] - 1) * self.dilation[axis] - 1
            last = (room + (stride - 1 if self.ceil_mode else 0)) // stride
            shape.append(last if self.ceil_mode and last * stride >= size + padding else last + 1)
        return shape


def pool_settings(
    kind: str,
    sizes: Sequence[int],
    *,
    kernel_size: Sizes = 1,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    dilation: Sizes = 1,
    output_size: int | Sequence[int | None] = (),
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
) -> Pool:
    """For an input whose pooled axes have those `sizes`. The rest are named as in torch.nn."""
    axes = len(sizes)
    outputs = [0, 0]
    if output_size != ():
        wanted = output_size if isinstance(output_size, Sequence) else [output_size] * axes
        kept = [size if each is None else each for size, each in zip(sizes, wanted, strict=True)]
        outputs = _two_axes(kept, axes, 1)
        if outputs[0] < 1 or outputs[1] < 1:
            raise ArgumentError(f"an output size should be positive, not {output_size}")
    if divisor_override == 0:
        raise ArgumentError("divisor_override should not be 0")
    return Pool(
        kind,
        _two_axes(kernel_size, axes, 1),
        _two_axes(stride or kernel_size, axes, 1),
        _two_axes(padding, axes, 0),
        _two_axes(dilation, axes, 1),
        outputs,
        ceil_mode,
        count_include_pad,
        divisor_override or 0,
    )

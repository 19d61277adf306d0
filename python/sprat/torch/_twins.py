"""PyTorch's own way to make each call, which "auto" checks the others against, and may choose."""

import torch
from torch import Tensor
from torch.nn import functional, grad

from sprat.torch._settings import Conv, Pool

RECTIFIERS = {
    "none": lambda x: x,
    "relu": functional.relu,
    "relu6": functional.relu6,
    "hardsigmoid": functional.hardsigmoid,
    "hardswish": functional.hardswish,
}


def laid_out(images: Tensor, channels_last: bool) -> Tensor:
    layout = torch.channels_last if channels_last else torch.contiguous_format
    return images.contiguous(memory_format=layout)


def conv2d(x: Tensor, weight: Tensor, bias: Tensor | None, conv: Conv) -> Tensor:
    padding = conv.padding[::2]
    if not conv.pads_evenly_with_zeros():
        mode = "constant" if conv.padding_mode == "zeros" else conv.padding_mode
        x, padding = functional.pad(x, [*conv.padding[2:], *conv.padding[:2]], mode), [0, 0]
    return functional.conv2d(x, weight, bias, conv.stride, padding, conv.dilation, conv.groups)


def conv2d_gradient(
    of_input: bool, upstream: Tensor, factor: Tensor, size: list[int], conv: Conv
) -> Tensor:
    """Only for a convolution that pads evenly with zeros."""
    settings = conv.stride, conv.padding[::2], conv.dilation, conv.groups
    if of_input:
        shape = [upstream.shape[0], factor.shape[1] * conv.groups, *size]
        gradient: Tensor = grad.conv2d_input(shape, factor, upstream, *settings)
    else:
        shape = [upstream.shape[1], factor.shape[1] // conv.groups, *size]
        gradient = grad.conv2d_weight(factor, shape, upstream, *settings)
    return gradient.contiguous()


def pool2d(x: Tensor, pool: Pool) -> Tensor:
    windows = pool.kernel, pool.stride, pool.padding
    if pool.outputs[0] != 0:
        adapt = getattr(functional, f"adaptive_{'max' if pool.kind == 'max' else 'avg'}_pool2d")
        adapted: Tensor = adapt(x, pool.outputs)
        return adapted
    if pool.kind == "max":
        return torch.max_pool2d(x, *windows, pool.dilation, pool.ceil_mode)
    divisor = pool.divisor or None
    return functional.avg_pool2d(x, *windows, pool.ceil_mode, pool.count_include_pad, divisor)

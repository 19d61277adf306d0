"""Convolution and pooling on a GPU against PyTorch's, and the order of sprat's stream and its."""

import ctypes
import itertools
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import torch
from gpu_report import Benchmarks, Row, measured
from gpu_timing import Rig
from support.operators import Inputs, through_bridge
from torch.nn.functional import conv2d, max_pool2d
from torch.nn.grad import conv2d_input, conv2d_weight

CUDNN = ["guess", "gemm", "cudnn_implicit_gemm", "implicit_precomp_gemm"]
CUDNN += ["winograd", "winograd_nonfused", "fft", "fft_tiling"]
# How cuDNN's algorithms decline a call, as against failing.
REFUSALS = ["it is unavailable", "does not take this shape"]


class Layer(NamedTuple):
    side: int
    channels: int
    filters: int
    taps: int
    stride: int = 1
    groups: int = 1

    def __str__(self) -> str:
        kind = f"{self.taps}x{self.taps}{' depthwise' * (self.groups > 1)}"
        return f"{kind}, {self.channels} to {self.filters} at {self.side}"


LAYERS = [Layer(224, 3, 64, 7, 2), Layer(56, 64, 64, 3), Layer(14, 256, 256, 3)]
LAYERS += [Layer(14, 1024, 256, 1), Layer(28, 240, 240, 3, groups=240)]


def layers(rig: Rig) -> list[Layer]:
    return [Layer(6, 4, 8, 3, 2, 4)] if rig.rehearses else LAYERS


def images(rig: Rig, channels: int, side: int) -> torch.Tensor:
    return rig.random(1 if rig.rehearses else 32, channels, side, side, dtype=torch.float32)


def compared(
    rig: Rig,
    name: str,
    op: str,
    inputs: Inputs,
    peer: Callable[[], torch.Tensor],
    **options: object,
) -> list[Row]:
    try:
        found = rig.record(op, [inputs], **options)
    except ValueError as error:
        if not any(refusal in str(error) for refusal in REFUSALS):
            raise
        return [Row(name, str(error).partition(": ")[2], verdict="declined")]
    with torch.backends.cudnn.flags(enabled=True, benchmark=True, allow_tf32=False):
        rig.check(found, [peer()], bound=1e-4)
        ours, theirs = rig.race(peer, span=0.01)
    return [measured(name, f"{ours * 1e6:.0f} µs", f"{theirs * 1e6:.0f} µs", theirs / ours)]


def convolution(rig: Rig, op: str, algorithm: str, layer: Layer, name: str) -> list[Row]:
    side, channels, filters, taps, stride, groups = layer
    x = images(rig, channels, side)
    weight = rig.random(filters, channels // groups, taps, taps, dtype=torch.float32)
    bias = rig.random(filters, dtype=torch.float32)
    upstream = images(rig, filters, (side - 1) // stride + 1)
    how = (stride, taps // 2, 1, groups)
    run = partial(
        compared, rig, name, op, algorithm=algorithm, taps=taps, stride=stride, groups=groups
    )
    if op == "conv2d":
        return run((x, weight, bias), partial(conv2d, x, weight, bias, *how))
    if op == "conv2d_input_gradient":
        peer = partial(conv2d_input, x.shape, weight, upstream, *how)
        return run((upstream, weight), peer, side=side)
    return run((upstream, x), partial(conv2d_weight, x, weight.shape, upstream, *how), side=taps)


def own_kernels(rig: Rig) -> Benchmarks:
    def pool(name: str) -> list[Row]:
        x = images(rig, *((2, 6) if rig.rehearses else (64, 112)))
        return compared(rig, name, "pool2d", [x], lambda: max_pool2d(x, 3, 2, 1), taps=3, stride=2)

    ops = ["conv2d", "conv2d_input_gradient", "conv2d_weight_gradient"]
    ways = [("conv2d", "smm"), *itertools.product(ops, ["implicit_gemm", "direct"])]
    for layer, (op, algorithm) in itertools.product(layers(rig), ways):
        yield f"{op}={algorithm}, {layer}", partial(convolution, rig, op, algorithm, layer)
    yield "pool2d, 3x3 maximum with stride 2", pool


def cudnn(rig: Rig) -> Benchmarks:
    for layer, algorithm in itertools.product(layers(rig), [] if rig.rehearses else CUDNN):
        yield f"conv2d={algorithm}, {layer}", partial(convolution, rig, "conv2d", algorithm, layer)


def streams(rig: Rig) -> Benchmarks:
    """sprat copies what a busy stream has yet to write, and that stream reads the copy at once."""

    def run(stream: torch.cuda.Stream, name: str) -> list[Row]:
        source, target = torch.zeros(2, 1 << 27, device=rig.place)
        addresses = [stream.cuda_stream, target.data_ptr(), source.data_ptr()]
        arguments = [rig.device.encode(), *map(ctypes.c_void_p, addresses), source.nbytes]
        rig.wait()
        with torch.cuda.stream(stream):
            for turn in 1, 2:  # the first also sets things up, which may wait
                for _ in range(50):
                    source.add_(1)
                through_bridge("copy_on_stream", *arguments)
                if not target.flip(0).eq(50 * turn).all():
                    raise ValueError("the copy was not made between PyTorch's calls")
        return [Row(name, verdict="passed")]

    if not rig.rehearses:
        yield "Order on the default stream", partial(run, torch.cuda.default_stream(rig.place))
        other = torch.cuda.Stream(rig.place)
        yield "Order on another stream", partial(run, other)

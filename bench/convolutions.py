"""Times each convolution algorithm against PyTorch's, by the shape of the layer.

Usage: ONLY=convolutions scripts/bench [--batch N] [--chart docs/convolutions.svg]

Each is a swapped layer on NCHW tensors, so it packs its filters and reorders its images in each
call, as PyTorch's does. They take turns, and each time is a median.
"""

import argparse
import copy
import math
from functools import partial
from pathlib import Path

import sprat.torch
import torch
from chart import save_svg, text
from support.torch_models import assert_near
from torch import nn
from turns import medians, seconds_of

ALGORITHMS = [
    "direct",
    "smm",
    "gemm",
    "implicit_gemm",
    "implicit_precomp_gemm",
    "winograd",
    "depthwise",
]
# Channels, filters, their size, the stride, groups, and the side of the image.
LAYERS = [
    (3, 64, 7, 2, 1, 224),
    (3, 64, 3, 1, 1, 224),
    (64, 64, 3, 1, 1, 112),
    (128, 128, 3, 1, 1, 56),
    (256, 256, 3, 1, 1, 28),
    (512, 512, 3, 1, 1, 14),
    (512, 512, 3, 1, 1, 7),
    (128, 256, 3, 2, 1, 28),
    (64, 192, 5, 1, 1, 27),
    (256, 64, 1, 1, 1, 56),
    (512, 2048, 1, 1, 1, 7),
    (256, 256, 3, 1, 32, 28),
    (144, 144, 3, 1, 144, 56),
]
ROUNDS = 11
LEFT, TOP, CELL, STEP = 250, 76, 78, 24

Table = dict[str, dict[str, float]]


def label(channels: int, filters: int, size: int, stride: int, groups: int, side: int) -> str:
    more = f", stride {stride}" * (stride > 1) + f", {groups} groups" * (groups > 1)
    return f"{channels}→{filters} at {side}², {size}×{size}{more}"


def speed_ups(shape: tuple[int, ...], batch: int) -> dict[str, float]:
    channels, filters, size, stride, groups, side = shape
    x = torch.randn(batch, channels, side, side)
    layers = {"torch": nn.Conv2d(channels, filters, size, stride, size // 2, groups=groups)}
    for name in ALGORITHMS:
        try:
            sprat.torch.swap_conv2d(swapped := copy.copy(layers["torch"]), name)
        except sprat.UnsupportedError:
            continue
        assert_near(swapped(x), layers["torch"](x))
        layers[name] = swapped

    def second_call(layer: nn.Module) -> float:
        layer(x)
        return seconds_of(lambda: layer(x))

    theirs, *ours = medians([partial(second_call, layer) for layer in layers.values()], ROUNDS)
    return {name: theirs / each for name, each in zip(list(layers)[1:], ours, strict=True)}


def draw(table: Table, batch: int, path: Path) -> None:
    title = f"Speed as a multiple of PyTorch's, at batch {batch}. Each layer's best is framed."
    parts = [text(12, 22, title)]
    for column, name in enumerate(ALGORITHMS):
        for line, word in enumerate(reversed(name.split("_"))):
            parts.append(text(LEFT + CELL * (column + 0.5), TOP - 8 - 13 * line, word, "middle"))
    for row, (layer, ratios) in enumerate(table.items()):
        y = TOP + STEP * row
        parts.append(text(LEFT - 8, y + 15, layer, "end"))
        for name, ratio in ratios.items():
            x = LEFT + CELL * ALGORITHMS.index(name)
            strength = min(abs(math.log2(ratio)) / 3, 0.6)
            paint = f'fill="{"#1f6fb2" if ratio > 1 else "#e08a1e"}" fill-opacity="{strength:.2f}"'
            paint += ' stroke="#222"' * (ratio == max(ratios.values()))
            parts.append(f'<rect x="{x}" y="{y}" width="{CELL - 2}" height="{STEP - 2}" {paint}/>')
            parts.append(text(x + CELL / 2, y + 15, f"{ratio:.2f}", "middle"))
    save_svg(path, LEFT + CELL * len(ALGORITHMS) + 10, TOP + STEP * len(table) + 10, parts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--batch", type=int, default=8)
    parser.add_argument("--chart", type=Path)
    arguments = parser.parse_args()
    print(f"| Layer | {' | '.join(ALGORITHMS)} |\n|---|{'--:|' * len(ALGORITHMS)}")
    table: Table = {}
    for shape in LAYERS:
        with torch.no_grad():
            ratios = table[label(*shape)] = speed_ups(shape, arguments.batch)
        cells = (f"{ratios[name]:.2f}x" if name in ratios else "" for name in ALGORITHMS)
        print(f"| {label(*shape)} | {' | '.join(cells)} |", flush=True)
    if arguments.chart:
        draw(table, arguments.batch, arguments.chart)


if __name__ == "__main__":
    main()

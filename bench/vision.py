"""Times converted and swapped networks against ONNX Runtime and PyTorch.

Usage: ONLY=vision scripts/bench [--threads N] [--rounds N] [--only NAME]

All run the same random weights on the same images, in turns, and must agree. ONNX Runtime has every
optimisation on, and an export for each batch size. Each time is the median of the rounds' medians.
"""

import argparse
import copy
import importlib
import logging
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import onnxruntime  # type: ignore[import-untyped]
import sprat.torch
import torch
from support.torch_models import assert_near, with_real_statistics
from torch import Tensor, nn
from turns import medians, seconds_of

NETWORKS = {"vgg16": "VGG-16", "resnet18": "ResNet-18", "resnet50": "ResNet-50"}
BATCHES = (1, 8)
TURN_SECONDS = 0.15
PAUSE_SECONDS = 0.1  # until the threads of the last runner have stopped spinning

Run = Callable[[], Any]


def onnx_runtime(model: nn.Module, x: Tensor, threads: int, folder: Path) -> Run:
    path = folder / "model.onnx"
    torch.onnx.export(model, (x,), path, input_names=["x"], verbose=False)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    feed = {"x": x.numpy()}
    return lambda: torch.from_numpy(session.run(None, feed)[0])


def turn(run: Run) -> float:
    time.sleep(PAUSE_SECONDS)
    run()
    times: list[float] = []
    while sum(times) < TURN_SECONDS:
        times.append(seconds_of(run))
    return statistics.median(times)


def milliseconds(runs: dict[str, Run], rounds: int) -> dict[str, float]:
    expected = runs["eager"]()
    for run in runs.values():
        time.sleep(PAUSE_SECONDS)
        assert_near(run(), expected)
    seconds = medians([partial(turn, run) for run in runs.values()], rounds)
    return {name: 1e3 * each for name, each in zip(runs, seconds, strict=True)}


def compare(name: str, threads: int, rounds: int, folder: Path) -> None:
    model = with_real_statistics(importlib.import_module("torchvision").models.get_model(name))
    converted, swapped = sprat.torch.convert(model), copy.deepcopy(model)
    sprat.torch.swap_conv2d(swapped, "auto")
    for batch in BATCHES:
        x = torch.randn(batch, 3, 224, 224)
        runs: dict[str, Run] = {
            "converted": partial(converted, x),
            "onnx": onnx_runtime(model, x, threads, folder),
            "eager": partial(model, x),
            "swapped": partial(swapped, x),
        }
        ms = milliseconds(runs, rounds)
        pairs = ("onnx", "converted"), ("eager", "converted"), ("eager", "swapped")
        cells = [f"{each:.1f}" for each in ms.values()]
        cells += [f"{ms[theirs] / ms[ours]:.2f}x" for theirs, ours in pairs]
        print(f"| {NETWORKS[name]} | {batch} | {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=torch.get_num_threads())
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--only", choices=NETWORKS)
    arguments = parser.parse_args()
    sys.path.append(os.environ["SPRAT_VISION"])
    logging.disable(logging.WARNING)
    torch.manual_seed(0)
    torch.set_num_threads(arguments.threads)

    print(f"Milliseconds on {arguments.threads} threads, and how many times as fast sprat is.\n")
    print(
        "| Network | Batch | Converted | ONNX Runtime | Eager | Swapped "
        "| Converted / ONNX Runtime | Converted / eager | Swapped / eager |"
    )
    print("|---|" + "--:|" * 8)
    with tempfile.TemporaryDirectory() as folder, torch.no_grad():
        os.environ["SPRAT_CACHE"] = folder  # so that "auto" measures now
        for name in [arguments.only] if arguments.only else NETWORKS:
            compare(name, arguments.threads, arguments.rounds, Path(folder))


if __name__ == "__main__":
    main()

"""Prints what runs where in a swapped or a converted model, and how long it takes."""

import dataclasses
import functools
import statistics
from collections.abc import Callable
from typing import Any, TextIO

import torch
from torch import Tensor, nn

from sprat import _checks, _native
from sprat._errors import ArgumentError
from sprat.torch import _tracing
from sprat.torch._algorithms import AUTO, DEFAULT, TORCH
from sprat.torch._auto import seconds_of
from sprat.torch._convert import Model
from sprat.torch._kinds import kind_of
from sprat.torch._layers import InputType, Swapped
from sprat.torch._steps import Step, leaves

_RUNS = 5
_HEADINGS = ("LAYER", "WORK", "INPUT", "DEVICE", "ALGORITHM", "CHOSEN BY", "MS")


@dataclasses.dataclass
class _Row:
    layer: str
    work: str
    first_input: InputType | None
    selector: str
    ran: str = ""
    times: list[float] = dataclasses.field(default_factory=list)

    def watch(self, work: Callable[[], object]) -> None:
        ran = _native.algorithms_run_by(work)
        names = dict.fromkeys(name for operator, name in ran if operator != "copy")
        self.ran = ", ".join(names) or TORCH

    def milliseconds(self) -> float:
        return 1e3 * statistics.median(self.times or [0])

    def cells(self) -> list[str]:
        reason = self.selector if self.selector in (AUTO, DEFAULT, "") else "name"
        if self.first_input is None:
            return [
                self.layer,
                self.work,
                "not run",
                "-",
                self.selector or TORCH,
                reason or "-",
                "-",
            ]
        shape = "x".join(map(str, self.first_input.shape))
        place = [shape, str(self.first_input.device)]
        return [
            self.layer,
            self.work,
            *place,
            self.ran,
            reason or "-",
            f"{self.milliseconds():.3f}",
        ]


def _noise_like(kind: InputType) -> Tensor:
    x = _tracing.noise(kind.shape, kind.dtype, kind.device)
    is_last = x.dim() == 4 and not kind.is_contiguous
    return x.contiguous(memory_format=torch.channels_last) if is_last else x


def _rows_of_converted(model: Model, sample: _tracing.Sample | None) -> list[_Row]:
    """Each step is timed in its place, among the others."""
    if sample is not None:
        x = _tracing.sample_inputs(sample, model._dtype, model._device)[0]
    elif model._last_input is not None:
        x = _noise_like(model._last_input)
    else:
        raise ArgumentError("the model has not run yet, so give explain() an input or its shape")
    rows: dict[str, _Row] = {}

    def observe(step: Step, inputs: dict[str, Any], work: Callable[[], Any]) -> Any:
        results: list[Any] = []
        if step.action in ("view", "count"):
            return work()
        if step.name in rows:
            rows[step.name].times.append(seconds_of(lambda: results.append(work()), x.device))
            return results[0]
        what = step.settings.get("function") or step.action
        what = f"{step.settings['kind']} pool" if step.action == "pool" else what
        if step.action == "scale":
            what = "batch norm" if "factors" in step.settings else step.settings["rectifier"]
        first = next(each for each in leaves(inputs) if isinstance(each, Tensor))
        selector = step.settings.get("algorithm", DEFAULT)
        what = ", ".join([what, *step.fused])
        rows[step.name] = _Row(step.label or "the model", what, InputType.of(first), selector)
        rows[step.name].watch(lambda: results.append(work()))
        return results[0]

    model(x)
    for _ in range(1 + _RUNS):
        model._run(x, observe)
    return list(rows.values())


def _rows_of_swapped(model: nn.Module, sample: _tracing.Sample | None) -> list[_Row]:
    """Each layer is timed alone, on noise of the shape that it was given."""
    layers = {layer: path for path, layer in model.named_modules() if kind_of(type(layer))}
    inputs: dict[nn.Module, tuple[InputType, ...]]
    if sample is None:
        inputs = {each: each.last_inputs for each in layers if isinstance(each, Swapped)}
        if not any(inputs.values()):
            raise ArgumentError("no swapped layer has run, so give explain() an input or its shape")
    else:
        seen = _tracing.first_inputs(model, sample)
        inputs = {each: given for each, given in seen.items() if each in layers}
    rows = []
    for layer, given in inputs.items():
        selector = layer.algorithm if isinstance(layer, Swapped) else ""
        rows.append(row := _Row(layers[layer] or "the model", type(layer).__name__, None, selector))
        if given:
            count = 3 if isinstance(layer, nn.MultiheadAttention) else 1
            tensors = [_noise_like(each) for each in given[:count]]
            named = {"need_weights": False} if count == 3 else {}
            twin = _tracing.StandIn(layer).model
            vars(twin)["algorithm"] = selector
            work = functools.partial(twin.forward, *tensors, **named)
            with torch.no_grad():
                work()
                row.watch(work)
                row.times = [seconds_of(work, tensors[0].device) for _ in range(_RUNS)]
            row.first_input = given[0]
    return rows


def explain(
    model: nn.Module | Model,
    sample_input_shape: _tracing.Sample | None = None,
    *,
    file: TextIO | None = None,
) -> None:
    """Runs each layer, and prints the algorithm that really ran, why, and its median time.

    Args:
        sample_input_shape: A shape or an input. By default, the last that the model was given; only
            swapped layers remember that, so only they are then listed.
    """
    if isinstance(model, Model):
        rows = _rows_of_converted(model, sample_input_shape)
    elif isinstance(model, nn.Module):
        rows = _rows_of_swapped(model, sample_input_shape)
    else:
        _checks.reject(model, "model", "a torch.nn.Module or a converted model")
    total = sum(row.milliseconds() for row in rows)
    table = [list(_HEADINGS), *(row.cells() for row in rows), ["total", *[""] * 5, f"{total:.3f}"]]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for *words, time in table:
        padded = (word.ljust(width) for word, width in zip(words, widths, strict=False))
        print(*padded, time.rjust(widths[-1]), sep="  ", file=file)

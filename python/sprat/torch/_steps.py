"""The plan of a converted model: steps that name one another's results."""

import dataclasses
from collections import Counter
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

INPUT = "input"


@dataclasses.dataclass
class Step:
    name: str  # of its result
    label: str  # its place in the model
    action: str  # of _actions.py, which takes the members of the next two as arguments
    inputs: dict[str, Any]  # in which every string, at any depth, is the name of a result
    settings: dict[str, Any]
    fused: list[str] = dataclasses.field(default_factory=list)  # what it has taken over


def mapped(nest: Any, function: Callable[[Any], Any]) -> Any:
    """The same dicts, lists, tuples and slices, around what the function gives for each leaf."""
    if isinstance(nest, dict):
        return {key: mapped(each, function) for key, each in nest.items()}
    if isinstance(nest, list | tuple):
        items = [mapped(each, function) for each in nest]
        return items if isinstance(nest, list) else tuple(items)
    if isinstance(nest, slice):
        return slice(*mapped([nest.start, nest.stop, nest.step], function))
    return function(nest)


def leaves(nest: Any) -> list[Any]:
    found: list[Any] = []
    mapped(nest, found.append)
    return found


def names_in(template: Any) -> list[str]:
    return [leaf for leaf in leaves(template) if isinstance(leaf, str)]


def without_dead_steps(steps: list[Step], output: Any) -> list[Step]:
    needed = set(names_in(output))
    for step in reversed(steps):
        if step.name in needed:
            needed.update(names_in(step.inputs))
    return [step for step in steps if step.name in needed]


def _fold_norm(conv: Step, factors: Tensor, shifts: Tensor) -> None:
    weight, bias = conv.settings["weight"], conv.settings["bias"]
    factors, shifts = factors[0].double(), shifts[0].double()
    conv.settings["weight"] = (weight * factors.view(-1, 1, 1, 1)).to(weight.dtype)
    conv.settings["bias"] = (shifts if bias is None else torch.addcmul(shifts, bias, factors)).to(
        weight.dtype
    )


def _absorbs(earlier: Step, step: Step) -> bool:
    """Gives the work of a step to the one whose result it alone reads, if that can do it."""
    if "rectifier" in earlier.settings:
        return False
    is_bare_conv = earlier.action == "conv" and "addend" not in earlier.inputs
    if step.action == "scale" and "factors" not in step.settings:
        if earlier.action not in ("conv", "linear", "scale", "add"):
            return False
        earlier.settings["rectifier"] = step.settings["rectifier"]
        earlier.fused.append(step.settings["rectifier"])
    elif step.action == "scale" and is_bare_conv:
        _fold_norm(earlier, step.settings["factors"], step.settings["shifts"])
        earlier.fused.append("batch norm")
    elif step.action == "add" and is_bare_conv and len(names_in(step.inputs)) == 2:
        [earlier.inputs["addend"]] = set(step.inputs.values()) - {earlier.name}
        earlier.fused.append("add")
    else:
        return False
    return True


def fused(steps: list[Step], output: Any) -> list[Step]:
    """Folds batch norms into convolutions, and gives them their residual sums and activations."""
    readers = Counter(names_in([output, *(step.inputs for step in steps)]))
    done: dict[str, Step] = {}
    for step in steps:
        for name in names_in(step.inputs):
            if readers[name] == 1 and name in done and _absorbs(done[name], step):
                # It moves to this place, where an addend is ready.
                done[step.name] = dataclasses.replace(done.pop(name), name=step.name)
                break
        else:
            done[step.name] = step
    return list(done.values())

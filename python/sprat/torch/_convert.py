"""A model that runs on sprat's operators alone, for inference."""

import functools
import itertools
from collections.abc import Callable, Mapping
from typing import Any

import numpy
import torch
from torch import Tensor, nn

from sprat import _checks
from sprat._errors import ArgumentError, Error, FileError
from sprat.torch import _tracing
from sprat.torch._actions import ACTIONS
from sprat.torch._algorithms import DEFAULT, TORCH
from sprat.torch._bridge import Frozen, device_name
from sprat.torch._errors import SelectorError, UnsupportedCallableError
from sprat.torch._kinds import class_of_operation
from sprat.torch._layers import InputType, Swapped
from sprat.torch._planning import plan
from sprat.torch._selectors import AlgorithmicSelector, Survey, check, check_name, select
from sprat.torch._steps import INPUT, Step, leaves, mapped, names_in

_PICKLE_VERSION = 1
_ASTRAY = 0.05  # of a result's scale: more than the rounding of a model in bfloat16

# Takes a step, what it reads, and the function that does it; returns that one's result.
Observer = Callable[[Step, dict[str, Any], Callable[[], Any]], Any]


def _bound(step: Step) -> Callable[..., Any]:
    frozen = {"weight": Frozen(step.settings["weight"])} if "weight" in step.settings else {}
    return functools.partial(ACTIONS[step.action], **step.settings | frozen)


class Model:
    """What `convert` returns. It holds its own copy of the weights, and has no gradients."""

    _last_input: InputType | None = None  # for explain()

    def __init__(self) -> None:
        raise TypeError("a Model comes from sprat.torch.convert")

    def __call__(self, x: Any) -> Any:
        """Takes a tensor or a NumPy array, and returns the same kind, where the model did."""
        if isinstance(x, numpy.ndarray):
            result = self(
                torch.from_numpy(numpy.require(x, requirements=["C", "A", "W"])).to(self._device)
            )
            return mapped(result, lambda y: y.numpy(force=True) if isinstance(y, Tensor) else y)
        if not isinstance(x, Tensor):
            _checks.reject(x, "the input", "a tensor or a NumPy array")
        return self._run(x)

    def eval(self) -> "Model":
        """Does nothing, for loops that were written for a module."""
        return self

    def __repr__(self) -> str:
        return f"<sprat.torch.Model of {len(self._program)} steps, {self._dtype}, {self._device}>"

    def _run(self, x: Tensor, observer: Observer | None = None) -> Any:
        if (x.dtype, x.device) != (self._dtype, self._device):
            raise ArgumentError(
                f"the model takes {self._dtype} on {self._device}, not {x.dtype} on {x.device}"
            )
        values = {INPUT: x.detach().resolve_neg()}

        def value_of(leaf: Any) -> Any:
            return values[leaf] if isinstance(leaf, str) else leaf

        for step, action, finished in self._program:
            inputs = mapped(step.inputs, value_of)
            try:
                if observer is None:
                    values[step.name] = action(**inputs)
                else:
                    work = functools.partial(action, **inputs)
                    values[step.name] = observer(step, inputs, work)
            except Error as error:
                raise type(error)(f"{step.label or 'the model'}: {error}") from None
            for name in finished:
                del values[name]
        self._last_input = InputType.of(x)
        result = mapped(self._output, value_of)
        return mapped(result, lambda y: y.contiguous() if isinstance(y, Tensor) else y)

    def __getstate__(self) -> dict[str, Any]:
        steps = [vars(step) for step, _, _ in self._program]
        anchor = torch.empty(0, dtype=self._dtype, device=self._device)  # follows map_location
        return {"version": _PICKLE_VERSION, "steps": steps, "output": self._output, "like": anchor}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if state["version"] != _PICKLE_VERSION:
            raise FileError(f"this model was pickled in version {state['version']}; upgrade sprat")
        self._dtype: torch.dtype = state["like"].dtype
        self._device: torch.device = state["like"].device
        self._output = state["output"]
        # Each result is freed by its last reader, so that the next takes its place in the cache.
        self._program: list[tuple[Step, Callable[..., Any], set[str]]] = []
        read_later = set(names_in(self._output))
        for step in reversed([Step(**members) for members in state["steps"]]):
            self._program.insert(0, (step, _bound(step), set(names_in(step.inputs)) - read_later))
            read_later.update(names_in(step.inputs))


class _Algorithms:
    """What the selectors say, or else what a layer was swapped to."""

    def __init__(self, survey: Survey, algos: Mapping[Any, AlgorithmicSelector]) -> None:
        self.of_functions: dict[type[nn.Module], str] = {}
        swapped = [each for each in survey.paths if isinstance(each, Swapped)]
        self.of_layers: dict[nn.Module, str] = {
            each: each.algorithm for each in swapped if each.algorithm != TORCH
        }
        for operation, selector in algos.items():
            layer_class = class_of_operation(operation)
            self.of_layers |= select(survey, survey.layers(layer_class), selector)
            if isinstance(selector, str):
                check_name(survey.model, layer_class, selector)
                self.of_functions[layer_class] = selector
        if TORCH in (*self.of_layers.values(), *self.of_functions.values()):
            raise SelectorError("a converted model leaves no layer to 'torch'; swap it instead")
        check(survey, self.of_layers)

    def of(self, layer: nn.Module | None, operation: type[nn.Module]) -> str:
        if layer is None:
            return self.of_functions.get(operation, DEFAULT)
        return self.of_layers.get(layer, DEFAULT)


def _expect_same(ours: Any, theirs: Any) -> None:
    """A trace goes astray unseen where a model asks a value's type, or catches an exception."""
    for one, other in itertools.zip_longest(leaves(ours), leaves(theirs)):
        is_same = type(one) is type(other)
        if is_same and isinstance(one, Tensor) and other.numel() > 0:
            bound = _ASTRAY * float(other.double().nan_to_num(0, 0, 0).abs().max())
            is_same = one.shape == other.shape and not ((one - other.double()).abs() > bound).any()
        if not is_same:
            raise UnsupportedCallableError(
                "cannot convert the model: its trace gives another result on the sample than it "
                "does, as when a branch depends on a value's type"
            )


def convert(
    model: nn.Module,
    algos: Mapping[Any, AlgorithmicSelector] | None = None,
    sample_input_shape: _tracing.Sample | None = None,
    *,
    dtype: torch.dtype | None = None,
) -> Model:
    """A native copy of a model that takes one tensor, as it would run in evaluation.

    Args:
        algos: A selector for each operation, such as {"conv2d": "auto"}.
        sample_input_shape: For selectors that take a shape. The new model runs once on it, which
            packs its weights and settles "auto", and must agree with the old. It takes other shapes
            all the same.
        dtype: torch.float32 or torch.float64. By default the model's, or float32 if that is less.

    Raises:
        UnsupportedCallableError: With the name and the place of all that it cannot convert.
    """
    if not isinstance(model, nn.Module):
        _checks.reject(model, "model", "a torch.nn.Module")
    if not isinstance(algos, Mapping | None):
        raise SelectorError(f"algos should be a dict, such as {{'conv2d': 'auto'}}, not {algos!r}")
    own, device = _tracing.type_and_device(model)
    device_name(device)  # which throws unless sprat can run there
    kept = torch.promote_types(own, torch.float32) if dtype is None else dtype
    if kept not in (torch.float32, torch.float64):
        raise ArgumentError(f"dtype should be torch.float32 or torch.float64, not {dtype}")
    steps, output = plan(
        model, _Algorithms(Survey(model, sample_input_shape), algos or {}).of, kept
    )

    def copied(leaf: Any, keeps_integers: bool = False) -> Any:
        if not isinstance(leaf, Tensor):
            return leaf
        wanted = leaf.dtype if keeps_integers and not leaf.is_floating_point() else kept
        return leaf.detach().to(device, wanted, copy=True, memory_format=torch.contiguous_format)

    converted = Model.__new__(Model)
    converted.__setstate__(
        {
            "version": _PICKLE_VERSION,
            "steps": mapped([vars(step) for step in steps], copied),
            "output": mapped(output, functools.partial(copied, keeps_integers=True)),
            "like": copied(torch.empty(0)),
        }
    )
    if sample_input_shape is not None:
        x = _tracing.sample_inputs(sample_input_shape, own, device)[0]
        with torch.no_grad():
            _expect_same(converted(x.to(kept)), _tracing.StandIn(model).model(x.clone()))
    return converted

"""Changes the algorithms of a model's layers, in place."""

import warnings
from collections.abc import Callable

from torch import nn
from torch.nn.utils import parametrize

from sprat import _checks
from sprat.torch._algorithms import DEFAULT, TORCH
from sprat.torch._errors import SelectorError
from sprat.torch._kinds import KINDS, class_of_operation, kind_of, swapped_class
from sprat.torch._layers import Swapped
from sprat.torch._selectors import AlgorithmicSelector, Survey, check, check_name, select
from sprat.torch._tracing import Sample, builtin_class

Replacement = Callable[..., nn.Module]

_SAVED_FLAG = "_shortcut_before_swapping"


def _set_class(layer: nn.Module, new: type[nn.Module]) -> None:
    """A parametrization has a class of its own, which must stay on top."""
    if parametrize.is_parametrized(layer):
        new = type(type(layer).__name__, (new,), dict(vars(type(layer))))
    layer.__class__ = new


def _set_algorithm(layer: nn.Module, algorithm: str) -> None:
    if algorithm != TORCH:
        if not isinstance(layer, Swapped):
            _set_class(layer, swapped_class(parametrize.type_before_parametrizations(layer)))
        vars(layer)["algorithm"] = algorithm
    elif isinstance(layer, Swapped):
        _set_class(layer, layer.original_class)
        for name in ("algorithm", "last_inputs"):
            vars(layer).pop(name, None)


def _set_shortcuts(survey: Survey) -> None:
    """In evaluation, PyTorch's encoders would run a fused kernel and call none of their layers."""
    for layer in survey.layers((nn.TransformerEncoder, nn.TransformerEncoderLayer)):
        is_stack = isinstance(layer, nn.TransformerEncoder)
        flag, members = "use_nested_tensor" if is_stack else "activation_relu_or_gelu", vars(layer)
        if any(isinstance(inner, Swapped) for inner in layer.modules()):
            members.setdefault(_SAVED_FLAG, members[flag])
            members[flag] = False
        elif _SAVED_FLAG in members:
            members[flag] = members.pop(_SAVED_FLAG)


def _swap(survey: Survey, layer_class: type[nn.Module], algos: AlgorithmicSelector | None) -> None:
    if kind_of(layer_class) is None:
        raise SelectorError(
            f"sprat has no {layer_class.__name__}; give swap_with, or one of {', '.join(KINDS)}"
        )
    layers = survey.layers(layer_class)
    inputs = {} if survey.sample is None else survey.inputs
    for layer in layers:
        if isinstance(layer, nn.modules.lazy.LazyModuleMixin):
            raise SelectorError(
                f"{survey.label(layer)} is lazy; run the model once before swapping"
            )
    chosen = select(survey, layers, algos)
    if not layers:
        check_name(survey.model, layer_class, algos if isinstance(algos, str) else DEFAULT)
        warnings.warn(f"the model has no {layer_class.__name__} to swap", stacklevel=3)
    check(survey, chosen)
    for layer, algorithm in chosen.items():
        _set_algorithm(layer, algorithm)
        if isinstance(layer, Swapped) and layer in inputs:
            layer.last_inputs = inputs[layer]
    _set_shortcuts(survey)

    doubtful = {
        type(each).__name__ for each in layers if chosen[each] != TORCH and not builtin_class(each)
    }
    if doubtful:
        warnings.warn(
            f"{', '.join(sorted(doubtful))} overrides forward(), which stays PyTorch's unless it "
            "calls its base class; explain() shows what runs",
            stacklevel=3,
        )


def _replace(
    survey: Survey,
    layer_class: type[nn.Module],
    algos: AlgorithmicSelector | None,
    swap_with: Replacement,
) -> None:
    earlier = survey.layers(swap_with) if isinstance(swap_with, type) else []
    kept = {inner for layer in earlier for inner in layer.modules()}
    originals = [layer for layer in survey.layers(layer_class) if layer not in kept]
    if survey.model in originals:
        raise SelectorError("swap_with cannot replace the model itself; put it in an nn.Sequential")
    chosen = select(survey, earlier + originals, algos)
    made = {each: swap_with(each, chosen[each]) for each in originals if chosen[each] != TORCH}
    for path, layer in list(survey.model.named_modules(remove_duplicate=False)):
        parent, _, name = path.rpartition(".")
        if layer in made:
            setattr(survey.model.get_submodule(parent), name, made[layer])
    for layer in earlier:
        setattr(layer, "algorithm", chosen[layer])  # noqa: B010


def swap_operation(
    op_type: type[nn.Module] | str,
    module: nn.Module,
    algos: AlgorithmicSelector | None = None,
    sample_input_shape: Sample | None = None,
    *,
    swap_with: Replacement | None = None,
) -> None:
    """Gives every layer of one kind an algorithm. If it throws, nothing has changed.

    Args:
        op_type: A class of torch.nn, or its name, such as "conv2d" or "maxpool2d".
        algos: "auto" measures, and "torch" leaves a layer to PyTorch or gives it back.
        sample_input_shape: With its batch, or else the input itself, or a tuple of inputs. The
            model runs once on it, in evaluation.
        swap_with: A class of your own, made from a layer and a name, to take that layer's place.
    """
    if not isinstance(module, nn.Module):
        _checks.reject(module, "module", "a torch.nn.Module")
    survey, layer_class = Survey(module, sample_input_shape), class_of_operation(op_type)
    if swap_with is None:
        _swap(survey, layer_class, algos)
    else:
        _replace(survey, layer_class, algos, swap_with)


def swap_conv2d(
    module: nn.Module,
    algos: AlgorithmicSelector | None = None,
    sample_input_shape: Sample | None = None,
    *,
    swap_with: Replacement | None = None,
) -> None:
    """`swap_operation` for nn.Conv2d."""
    swap_operation(nn.Conv2d, module, algos, sample_input_shape, swap_with=swap_with)

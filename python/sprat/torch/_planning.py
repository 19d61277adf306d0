"""Turns a traced graph into steps, or names all that it cannot."""

import operator
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, fx, nn

from sprat.torch import _tracing
from sprat.torch._errors import UnsupportedCallableError
from sprat.torch._lowering import RULES, SIZE_FUNCTIONS, Lowered, Refusal, lower_layer
from sprat.torch._steps import INPUT, Step, fused, leaves, mapped, without_dead_steps

_UPDATES = {"iadd": "add", "isub": "sub", "imul": "mul", "itruediv": "div"}
_LIBRARIES = ("torch", "torchvision", "_operator", "builtins")

# From a layer, or from None for the call of a function, and the class of its operation.
AlgorithmOf = Callable[[nn.Module | None, type[nn.Module]], str]


def _nodes_in(arguments: Any) -> list[fx.Node]:
    return [leaf for leaf in leaves(arguments) if isinstance(leaf, fx.Node)]


def _name_of(node: fx.Node) -> str:
    return INPUT if node.op == "placeholder" else node.name


def _template(arguments: Any) -> Any:
    def named(leaf: Any) -> Any:
        if isinstance(leaf, str):
            raise Refusal(f"with the text {leaf!r}")
        return _name_of(leaf) if isinstance(leaf, fx.Node) else leaf

    return mapped(arguments, named)


class _Call:
    """A node that calls a layer, a function or a method."""

    def __init__(self, node: fx.Node, holder: nn.Module) -> None:
        self.node = node
        self.layer = holder.get_submodule(str(node.target)) if node.op == "call_module" else None
        callee = node.target if self.layer is None else type(self.layer)
        self.callee = str(getattr(callee, "__name__", callee))
        stack = [*node.meta.get("nn_module_stack", {}).values()]
        self.path = _tracing.path_in_model(stack[-1][0]) if stack else ""
        self.is_in_place = bool(
            getattr(self.layer, "inplace", node.kwargs.get("inplace"))
            or self.callee in _UPDATES
            or self.callee.endswith("_")
            or "out" in node.kwargs
        )

    def evaluate(self, arguments: Any, named: Any) -> Any:
        if self.node.op == "call_method":
            return getattr(arguments[0], self.callee)(*arguments[1:], **named)
        function: Any = self.node.target if self.layer is None else self.layer
        return function(*arguments, **named)

    def lower(self, arguments: Any, named: Any) -> Lowered | fx.Node:
        if self.layer is not None:
            return lower_layer(self.layer, [*arguments, *named.values()][0])
        library = (getattr(self.node.target, "__module__", None) or "torch").partition(".")[0]
        rule = RULES.get(_UPDATES.get(self.callee, self.callee.removesuffix("_")))
        if rule is None or library not in _LIBRARIES:
            raise Refusal("")
        try:
            return rule(*arguments, **named)
        except TypeError:
            raise Refusal("with those arguments") from None


class _Planner:
    def __init__(self, algorithm_of: AlgorithmOf, dtype: torch.dtype) -> None:
        self.algorithm_of = algorithm_of
        self.dtype = dtype
        self.steps: list[Step] = []
        self.refusals: dict[str, str] = {}  # by the name of a step that only stands in
        self.writes: list[str] = []  # such steps that count even if nothing reads them
        self.values: dict[fx.Node, Any] = {}  # a constant, or the node whose step gives it
        self.sizes: set[fx.Node] = set()
        self.viewed: dict[fx.Node, fx.Node] = {}  # whose elements a view would share in PyTorch
        self.stale: set[fx.Node] = set()  # changed in place, through another view

    def known(self, arguments: Any) -> Any:
        return mapped(arguments, lambda x: self.values[x] if isinstance(x, fx.Node) else x)

    def expect_fresh(self, arguments: Any) -> None:
        if self.stale.intersection(_nodes_in(arguments)):
            raise Refusal("of a tensor that was changed in place through a view")

    def is_size(self, arguments: Any) -> bool:
        tensors = [each for each in leaves(arguments) if isinstance(each, Tensor | fx.Node)]
        return all(each in self.sizes for each in tensors)

    def lower(self, call: _Call, arguments: Any, named: Any) -> Lowered | fx.Node:
        self.expect_fresh((arguments, named))
        is_item = call.node.target is operator.getitem and self.is_size(arguments[1])
        if is_item or (call.node.target in SIZE_FUNCTIONS and self.is_size(arguments)):
            return Lowered("count", {"terms": arguments}, {"function": call.callee})
        lowered = call.lower(arguments, named)
        is_general = isinstance(lowered, Lowered) and lowered.action in ("elementwise", "softmax")
        if is_general and self.dtype == torch.float64:
            raise Refusal("in float64")
        return lowered

    def add_step(self, call: _Call, lowered: Lowered) -> None:
        node, settings = call.node, lowered.settings
        if lowered.operation is not None:
            settings["algorithm"] = self.algorithm_of(call.layer, lowered.operation)
        label = call.path if call.layer else ".".join(filter(None, [call.path, f"{call.callee}()"]))
        self.steps.append(
            Step(node.name, label, lowered.action, _template(lowered.inputs), settings)
        )
        if lowered.action not in ("count", "view") or settings.get("method") == "clone":
            return
        if settings.get("method") in ("size", "dim", "numel") or self.is_size(lowered.inputs):
            self.sizes.add(node)
        else:
            self.note_view(node, _nodes_in(lowered.inputs)[0])

    def note_view(self, view: fx.Node, of: fx.Node) -> None:
        self.viewed[view] = self.viewed.get(of, of)

    def refuse(self, call: _Call, reads: list[fx.Node], refusal: Refusal) -> None:
        name = call.node.name
        self.refusals[name] = f"{call.callee} {refusal}".strip()
        self.steps.append(Step(name, call.path, "", {"reads": _template(reads)}, {}))
        if call.is_in_place:
            self.writes.append(name)
        elif reads:
            self.note_view(call.node, reads[0])  # for all that is known of it

    def overwrite(self, old: fx.Node, new: fx.Node) -> None:
        """No step works in place, so whatever named the old value now names the new one."""
        base = self.viewed.get(old, old)
        self.stale |= {base, *(view for view, of in self.viewed.items() if of is base)}
        self.values = {node: new if value is old else value for node, value in self.values.items()}

    def add(self, call: _Call) -> None:
        node = call.node
        arguments, named = self.known((node.args, node.kwargs))
        reads = _nodes_in((arguments, named))
        target = [*arguments, *named.values()][0] if call.is_in_place else None
        if not reads and not isinstance(target, Tensor):
            self.values[node] = call.evaluate(arguments, named)
            return
        self.values[node] = node
        try:
            if isinstance(target, Tensor):
                raise Refusal("on a parameter, a buffer or a constant")
            lowered = self.lower(call, arguments, named)
            if isinstance(lowered, fx.Node):
                self.values[node] = lowered
                return
            self.add_step(call, lowered)
        except Refusal as refusal:
            self.refuse(call, reads, refusal)
        if isinstance(target, fx.Node) and target not in self.sizes:
            self.overwrite(target, node)

    def finish(self, returned: Any) -> tuple[list[Step], Any]:
        try:
            self.expect_fresh(self.known(returned))
            output = _template(self.known(returned))
        except Refusal as refusal:
            raise UnsupportedCallableError(f"cannot convert a result {refusal}") from None
        steps = without_dead_steps(self.steps, [output, self.writes])
        places: dict[str, list[str]] = {}
        for step in steps:
            if step.name in self.refusals:
                places.setdefault(self.refusals[step.name], []).append(step.label or "the model")
        if places:
            named = (
                f"{what} (in {first}{f' and {len(others)} more' if others else ''})"
                for what, (first, *others) in places.items()
            )
            raise UnsupportedCallableError(f"cannot convert {', '.join(named)}")
        return fused(steps, output), output


def plan(model: nn.Module, algorithm_of: AlgorithmOf, dtype: torch.dtype) -> tuple[list[Step], Any]:
    """The steps, which still share the model's tensors, and the template of what it returns."""
    stand_in = _tracing.StandIn(model)
    for path, layer in model.named_modules():
        if layer._forward_hooks or layer._forward_pre_hooks or "forward" in vars(layer):
            raise UnsupportedCallableError(
                f"cannot convert {path or 'the model'} ({type(layer).__name__}), "
                "which has a forward hook, or a forward that was assigned to it"
            )
    holder, graph = _tracing.trace(stand_in)
    originals: dict[Any, nn.Module] = stand_in.originals
    planner = _Planner(lambda layer, kind: algorithm_of(originals.get(layer), kind), dtype)
    *nodes, output = graph.nodes
    with torch.no_grad():
        for node in nodes:
            if node.op == "placeholder":
                planner.values[node] = node
            elif node.op == "get_attr":
                planner.values[node] = operator.attrgetter(node.target)(holder)
            else:
                planner.add(_Call(node, holder))
        return planner.finish(output.args[0])

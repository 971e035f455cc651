"""A model still loads when a change has revealed that one of its subgraphs cannot run.

A runtime checks every branch while it loads, and refuses the model for a node that fails in one
that is never taken. So such a node gets inputs that are known only when it runs. An If whose
condition is known gives way to its taken branch instead.
"""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator

from zonnx import _dims
from zonnx._core import ValidationError
from zonnx._graph.builder import Builder
from zonnx._graph.calls import callees_first, uncalled_functions
from zonnx._graph.cloning import instantiate
from zonnx._graph.declarations import keep_declarations
from zonnx._graph.exporter import to_proto
from zonnx._graph.graph import Function, Graph, Model
from zonnx._graph.importer import from_proto
from zonnx._graph.node import Node
from zonnx._graph.types import Shape, TensorType
from zonnx._graph.value import Value
from zonnx._inference.engine import MISFIT, Inference, infer
from zonnx._messages import ModelProto, TensorProto
from zonnx.ops._rewrite import known_values
from zonnx.ops._shapes import InferenceError
from zonnx.passes._declarations import proved_declaration
from zonnx.passes._editor import Editor
from zonnx.passes._facts import is_a
from zonnx.passes._rules import BuiltInRules
from zonnx.passes._runner import built_in
from zonnx.passes._simplify.inline_branches import take_known_branch

# The operands that a runtime reads while it loads have these types, and Add takes them too.
_OPERANDS = "INT64", "INT32", "FLOAT"

_drop_failing_branches = BuiltInRules("drop_failing_branches")


def with_failures_hidden(proto: ModelProto, data_folder: str | None = None) -> ModelProto:
    """The model itself if it has none, or else a copy that is declared as it was."""
    try:
        model = from_proto(proto, data_folder)
        infer(model)
    except ValidationError:  # No runtime would load it in any case.
        return proto
    has_inlined = False
    while inline_failing_calls(model):
        has_inlined = True
    if not (hide_failures(model) or has_inlined):
        return proto
    for root in model.graph, *model.functions.values():
        keep_declarations(root)
    return to_proto(model)


def hide_failures(model: Model) -> bool:
    """Whether there were any."""
    if has_dropped := _drop_failing_branches(model):
        infer(model)
    attempts: Counter[Node] = Counter()
    skippable = [
        (node, owner, branch)
        for root in (model.graph, *model.functions.values())
        for node, owner, branch in _with_branches(root)
        if owner
    ]
    while failures := [each for each in skippable if attempts[each[0]] < 2 and _must_fail(each[0])]:
        for node, owner, branch in failures:
            # Ranks go last, since a Scan's results need them.
            _hide_inputs(node, owner, branch, with_ranks=attempts[node] > 0)
            attempts[node] += 1
        infer(model)
    for body in (body for node in attempts for body in node.subgraphs):
        for value in body.values():  # Their declarations would give the sizes away.
            value.info = proved_declaration(value)
    if choices := list(filter(_unequal_results, model.walk())):
        for choice in choices:
            _hide_unequal_results(choice)
        infer(model)
    return bool(has_dropped or attempts.total() or choices)


@_drop_failing_branches.on("If")
def _take_known_branch_if_one_fails(op: Editor, node: Node) -> tuple[Value, ...] | None:
    inner = [each for branch in node.subgraphs for each in branch.walk()]
    fails = any(map(_must_fail, inner)) or any(map(_unequal_results, [node, *inner]))
    own = {value for each in inner for value in each.outputs}
    results = take_known_branch(op, node) if fails else None
    for old, new in zip(node.outputs, results or (), strict=False):
        if old.name and new in own:  # Users look values up by name.
            new.name = old.name
    return results


def _with_branches(
    graph: Graph, owner: Node | None = None, branch: Graph | None = None
) -> Iterator[tuple[Node, Node | None, Graph]]:
    """Each node, with the innermost If or Loop that may skip it and that one's subgraph."""
    for node in graph:
        yield node, owner, graph if branch is None else branch
        for inner in node.subgraphs:
            if _may_skip_subgraphs(node):
                yield from _with_branches(inner, node, inner)
            else:
                yield from _with_branches(inner, owner, branch)


def _may_skip_subgraphs(node: Node) -> bool:
    return node.opset >= 7 and is_a(node, "If", "Loop")


def _must_fail(node: Node) -> bool:
    if is_a(node, "Div", "Mod") and (element := node.output.element) and element.kind != "float":
        return 0 in (known_values(node.inputs[1]) or ())
    if is_a(node, "Scan") and _body_fails(node):
        return True
    return any(value.type is MISFIT for value in node.outputs)


def _body_fails(scan: Node) -> bool:
    """A runtime gives the body its inputs' sizes. Inference forgets those where they do not fit."""
    for value in (value for body in scan.subgraphs for value in body.inputs):
        if isinstance(value.declared, TensorType) and _differ(value.shape, value.declared.shape):
            return True
    inner = (value for body in scan.subgraphs for value in body.values())
    types = {value: value.type for value in (*scan.outputs, *inner)}
    try:
        Inference(strict=True).node(scan)
    except InferenceError:
        return True
    finally:
        for value, type_ in types.items():
            value.type = type_
    return False


def _unequal_results(node: Node) -> list[int]:
    """Before opset 11, a runtime wants both branches to give the same sizes, if it knows them."""
    if node.op_type != "If" or node.domain or not 7 <= node.opset < 11 or len(node.subgraphs) != 2:
        return []
    pairs = enumerate(zip(*(branch.outputs for branch in node.subgraphs), strict=False))
    return [index for index, results in pairs if _differ(*(value.shape for value in results))]


def _differ(first: Shape | None, second: Shape | None) -> bool:
    if first is None or second is None:
        return False
    return len(first) != len(second) or any(map(_dims.differ, first, second))


@built_in
def inline_failing_calls(model: Model) -> bool:
    """A runtime inlines every call, and then sees failures that a function alone does not show."""
    if not model.functions:
        return False
    uncalled, calls = uncalled_functions(model), _Calls(model)
    failing = [n for n, owner, _ in _with_branches(model.graph) if calls.fails(n, bool(owner))]
    for call in failing:
        _inline(call, model)
    for function in set(uncalled_functions(model)).difference(uncalled):
        del model.functions[function.id]
    if failing:
        infer(model)
    return bool(failing)


class _Calls:
    """Tries each function with the types of its calls, once for all that are alike."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._verdicts: dict[Hashable, bool] = {}
        self._branching: set[Function | None] = set()
        for function in callees_first(model):
            if any(
                _may_skip_subgraphs(node) or model.function_called_by(node) in self._branching
                for node in function.walk()
            ):
                self._branching.add(function)

    def fails(self, node: Node, in_branch: bool) -> bool:
        """Whether this is a call that brings a failing node into some branch."""
        function = self._model.function_called_by(node)
        if function is None or node.schema or not (in_branch or function in self._branching):
            return False
        types = [value.type for value in node.inputs]
        if (key := (function, in_branch, repr(node.attributes), *types)) not in self._verdicts:
            body = instantiate(function, node)
            for formal, type_ in zip(body.inputs, types, strict=False):
                formal.type = type_
            Inference().whole(body)
            self._verdicts[key] = any(
                ((in_branch or owner) and _must_fail(inner))
                or _unequal_results(inner)
                or self.fails(inner, in_branch or bool(owner))
                for inner, owner, _ in _with_branches(body)
            )
            body.clear()
        return self._verdicts[key]


def _inline(call: Node, model: Model) -> None:
    function = model.function_called_by(call)
    assert function is not None
    assert call.graph is not None
    body = instantiate(function, call)
    for formal, actual in zip(body.inputs, call.inputs, strict=False):
        body.replace_uses(formal, actual)
    results, body.outputs = body.outputs, ()
    call.graph.absorb(body, before=call)
    call.graph.replace(call, results)


def _hide_inputs(node: Node, owner: Node, branch: Graph, *, with_ranks: bool) -> None:
    assert node.graph is not None
    op = Builder(node.graph, node)
    zero = _zero_in(branch, op, owner)
    for index, value in enumerate(node.inputs):
        # onnxruntime refuses a Resize whose sizes are of unknown length.
        is_operand = value.is_constant or known_values(value) or is_a(node, "Resize")
        if index and is_operand and value.element and value.element.name in _OPERANDS:
            node.set_input(index, op.Add(value, op.Cast(zero, to=value.element)))
        elif value.rank is not None and with_ranks:
            node.set_input(index, _without_rank(op, value, zero))
        elif value.rank:
            node.set_input(index, _without_sizes(op, value, zero))


def _hide_unequal_results(choice: Node) -> None:
    branch, other = choice.subgraphs
    op, results = Builder(branch), list(branch.outputs)
    for index in _unequal_results(choice):
        hidden = (
            _without_sizes if results[index].rank == other.outputs[index].rank else _without_rank
        )
        results[index] = hidden(op, results[index], _zero_in(branch, op, choice))
    branch.outputs = results


def _without_sizes(op: Builder, value: Value, zero: Value) -> Value:
    """A zero in the target keeps a size."""
    return op.Reshape(value, op.Mul(zero, [1] * (value.rank or 0)))


def _without_rank(op: Builder, value: Value, zero: Value) -> Value:
    return op.Reshape(value, op.Tile(op.Shape(value), op.Add(zero, [1])))


def _zero_in(graph: Graph, op: Builder, owner: Node) -> Value:
    """It is 0 whenever the owner runs this graph, which no inference can tell."""
    if owner.op_type == "Loop":
        false = op.Less(op.Cast(graph.inputs[0], to=TensorProto.FLOAT), 0.0)
    elif graph is owner.attributes["then_branch"]:
        false = op.Not(owner.inputs[0])
    else:
        false = owner.inputs[0]
    zero = op.Reshape(op.Cast(false, to=TensorProto.INT64), [])
    if owner.op_type == "Loop" or _input_behind(owner.inputs, not_through=("Shape", "Size")):
        return zero
    if (fed := _input_behind(owner.reads())) is None:
        return zero
    # An optimizing runtime may fold the condition, and then this graph, before it drops the graph.
    nothing = op.Cast(op.Slice(op.Reshape(fed, [-1]), [0], [0]), to=TensorProto.FLOAT)
    return op.Add(zero, op.Cast(op.ReduceSum(nothing, keepdims=0), to=TensorProto.INT64))


def _input_behind(results: Iterable[Value], *, not_through: tuple[str, ...] = ()) -> Value | None:
    """A tensor that is given from outside, and on which one of these depends."""
    pending = list(results)
    seen = set(pending)
    for value in pending:
        if value.is_input and value.element and value.weight is None:
            return value
        if value.producer and not is_a(value.producer, *not_through):
            pending += (read for read in value.producer.reads() if read not in seen)
            seen.update(value.producer.reads())
    return None

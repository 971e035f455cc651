"""Walks graphs and gives each value its type."""

import dataclasses
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import partial
from typing import TypeVar, cast
from weakref import WeakKeyDictionary

from zonnx import _dims
from zonnx._core import ValidationError
from zonnx._dims import Equation, Expr
from zonnx._graph.calls import callees_first
from zonnx._graph.cloning import instantiate
from zonnx._graph.collector import collector_paused
from zonnx._graph.graph import Function, Graph, Model
from zonnx._graph.loops import type_nodes
from zonnx._graph.node import Node
from zonnx._graph.types import (
    UNKNOWN,
    NotKnown,
    TensorType,
    Type,
    dims_in,
    to_type_proto,
)
from zonnx._graph.value import Value
from zonnx._inference import small_values
from zonnx._inference.beliefs import Beliefs
from zonnx._inference.certainty import certain_elements
from zonnx._inference.context import apply_user_function
from zonnx._inference.elements import with_implied_elements
from zonnx._inference.empty_parts import without_empty_parts
from zonnx._inference.facts import Facts
from zonnx._inference.fallbacks import needs_an_empty_axis, without_dead_fallbacks
from zonnx._inference.lower_bounds import input_symbols
from zonnx._inference.merging import (
    without_placeholders,
)
from zonnx._inference.namesakes import join_namesakes, separate_namesakes
from zonnx._inference.policy import SAFE, Policy, Trust
from zonnx._inference.reach import Reach
from zonnx._inference.rules import apply_rule, malformed
from zonnx._inference.signature_checks import check_types
from zonnx._messages import ValueInfoProto
from zonnx._signatures import OpSchema
from zonnx.ops._binding import as_results, bind_inputs, bind_keywords, parameters_of
from zonnx.ops._doubts import Doubt, doubt_about
from zonnx.ops._registry import Operator, Trait, find, has_trait, operator_of
from zonnx.ops._rewrite import NotExpressible, Rewriter
from zonnx.ops._shapes import MALFORMED, InferenceError

T = TypeVar("T")

# Calls with the same arguments are inferred once. Others can still multiply at every level.
MAX_CALLED_NODES = 500_000
# A small model gets less, so that one which only multiplies calls is refused quickly.
_FREE_CALLED_NODES, _CALLED_NODES_PER_NODE = 5_000, 100

_SHOWN_INPUTS = 16

MISFIT = TensorType(None, None)
"""By its identity, marks the results of a node whose inputs and attributes do not fit together.

Only the safe policy gives it. A valid model can have such a node in a branch that is never taken.
"""

# For each model: whether it fails while these sizes are all below their limits.
TRIALS: WeakKeyDictionary[Model, dict[frozenset[tuple[Expr, int]], bool]] = WeakKeyDictionary()


class _Stop(Exception):
    """Carries an error that is complete past the nodes whose subgraphs and calls it is in."""


def infer(model: Model, policy: Policy = SAFE, *, strict: bool = False) -> None:
    """Sets `type` on every value, those of the local functions included."""
    inference = Inference(policy, strict=strict)
    inference.model(model)
    if policy.trust is Trust.INPUTS:
        for function in model.functions.values():
            inference.graph(function)
    for value in inference.beliefs.only_declared:
        value.keep_declaration()


def type_node(node: Node) -> None:
    """Types the results of one node, under the safe policy."""
    Inference().node(node)


class Inference:
    """A node that fails is noted in `problems`, and its outputs get what is believed of them.

    With `strict`, or if the failure is of a kind in `stops_at`, InferenceError is raised instead.
    """

    def __init__(
        self,
        policy: Policy = SAFE,
        *,
        strict: bool = False,
        stops_at: tuple[type[Exception], ...] = (),
    ) -> None:
        self.policy = policy
        self.problems: dict[Node | Value | Graph, str] = {}
        self.beliefs = Beliefs(policy.trust)
        self._facts: Facts | None = None
        self._is_safe = policy.trust is Trust.INPUTS
        self._is_like_onnx = policy.trust is Trust.DECLARATIONS
        self._stops_at = Exception if strict else stops_at
        self._known: dict[Hashable, Sequence[Type]] = {}
        self._reach = Reach()
        self._called_nodes, self._most_called_nodes = 0, _FREE_CALLED_NODES
        self._given_up: dict[Node, None] = {}

    def model(self, model: Model) -> None:
        callees_first(model)
        TRIALS.pop(model, None)
        self._reach = Reach()
        self._inputs(model.graph)
        if self.policy.propagates_values:
            self._facts = Facts(model.graph, self._reach.is_sure_to_run, self._is_never_zero)
        with collector_paused():
            self.graph(model.graph)
            if self._facts:
                self._facts.apply_to_earlier_values()
        self._facts = None

    def graph(self, graph: Graph) -> None:
        self._outermost(self._graph, graph)

    def node(self, node: Node) -> None:
        self.nodes([node])

    def nodes(self, nodes: Iterable[Node]) -> None:
        self._outermost(self._nodes, nodes)

    def whole(self, root: Graph) -> None:
        """Like `model` or `graph`, but also types the subgraphs that rules pass over."""
        if self._is_safe and root.model and root is root.model.graph:
            self.model(root.model)
        else:
            self.graph(root)
        for node in root.walk():
            for graph in node.subgraphs:
                if any(value.type is UNKNOWN for inner in graph for value in inner.outputs):
                    self.graph(graph)

    def operator_of(self, node: Node) -> Operator:
        operator = operator_of(node)
        return operator if operator.shape_rule else with_schema(operator, operator.schema)

    def _outermost(self, visit: Callable[[T], None], subject: T) -> None:
        try:
            visit(subject)
            self._retype_given_up()
        except _Stop as stop:
            raise InferenceError(str(stop)) from stop.__cause__
        except RecursionError:
            raise InferenceError("subgraphs and function calls are nested too deeply") from None

    def _inputs(self, graph: Graph) -> None:
        for value in () if self._is_like_onnx else graph.inputs:
            value.refine_type(*self._named([without_placeholders(value.type)]))
        (separate_namesakes if self._is_safe else join_namesakes)(graph)

    def _retype_given_up(self) -> None:
        """A rule that gave up may have left types that hold for the first iteration alone.

        This comes last, outer nodes first: done on the way, it would double with each level.
        """
        while self._given_up:
            node, _ = self._given_up.popitem()
            with self._reach.maybe():
                for graph in node.subgraphs:
                    for value in graph.inputs:
                        if value.weight is None:
                            value.type = self.beliefs.of_subgraph_input(value, UNKNOWN)
                    self._graph(graph)

    def _graph(self, graph: Graph) -> None:
        for value in graph.initializers:
            try:
                self.beliefs.type_initializer(value, graph)
            except InferenceError as error:
                if value.element is None:
                    value.type = UNKNOWN
                self._report(value, f"initializer {value.name!r}: {error}", error)
        try:
            nodes = graph.in_order()
        except ValidationError as error:
            self._report(graph, str(error), error)
            nodes = list(graph)
        self._nodes(nodes)

    def _nodes(self, nodes: Iterable[Node]) -> None:
        type_nodes(nodes, self._known, self._first_of_its_kind, self._merged)

    def _first_of_its_kind(self, node: Node, key: Hashable) -> Sequence[Type]:
        if self._is_safe:  # A loop's body is inferred several times, and the last one counts.
            self.problems.pop(node, None)
            self._given_up.pop(node, None)
        serial, problem_count = _dims.next_serial(), len(self.problems)
        try:
            types = self._output_types(node)
        except InferenceError as error:
            self._fail(node, error)
            types = [MISFIT if self._is_safe else UNKNOWN] * len(node.outputs)
        else:
            is_reusable = problem_count == len(self.problems) and not node.subgraphs
            if is_reusable and all(_holds_for_other_nodes(type_, node, serial) for type_ in types):
                self._known[key] = types
        if self._is_safe and node.subgraphs and all(type_ == UNKNOWN for type_ in types):
            self._given_up[node] = None
        return types

    def _merged(self, value: Value, inferred: Type, node: Node) -> Type:
        try:
            return inferred if inferred is MISFIT else self.beliefs.of_result(value, inferred, node)
        except InferenceError as error:
            self._fail(node, error)
            return self.beliefs.after_conflict(value, inferred)

    def _fail(self, node: Node, error: InferenceError) -> None:
        self._report(node, described(node, str(error)), error)

    def _report(self, subject: Node | Value | Graph, problem: str, error: Exception) -> None:
        calls = self._reach.calls
        problem = "".join(f"{call}: " for call in calls) + problem
        self.problems.setdefault(calls[0] if calls else subject, problem)
        if isinstance(error, self._stops_at):
            raise _Stop(problem) from error.__cause__

    def _output_types(self, node: Node) -> list[Type]:
        operator = self.operator_of(node)
        types, doubt = self._shapes(node, operator)
        types = with_implied_elements(node, operator, types)
        if self.policy.checks_types and operator.schema:
            check_types(node, operator.schema, types)
        if not self.policy.propagates_values and node.op_type != "Constant":
            return list(map(small_values.without_values, types))
        if self._is_like_onnx and small_values.overflows(node):
            self._fail(node, InferenceError("its result overflows int64"))
            return types
        if doubt is None:
            types = small_values.propagate(node, operator, types)
        types = [certain_elements(t, node, operator, self.policy.trust) for t in types]
        return self._named(list(map(self._facts.simplified, types)) if self._facts else types)

    def _shapes(self, node: Node, operator: Operator) -> tuple[list[Type], Doubt | None]:
        """What the standard says of the results, less what the policy doubts, even a failure."""
        with _dims.NotedEquations() as equations:
            try:
                types = list(self._results(node, operator))[: len(node.outputs)]
            except InferenceError:
                if not (self._is_safe and (doubt := doubt_about(node)) and doubt.of_sizes):
                    raise
                types = []
        types += [UNKNOWN] * (len(node.outputs) - len(types))
        if doubt := doubt_about(node) if self._is_safe else None:
            types = [doubt.certain_part(type_, index) for index, type_ in enumerate(types)]
        elif equations and self._is_safe and node.op_type == "Concat" and not node.domain:
            result = cast(TensorType, types[0])
            types, equations = without_empty_parts(node, result, partial(self._is_never_zero, node))
        types = self._without_dead_cases(node, types)
        self._learn(node, types, () if doubt and doubt.of_sizes else equations)
        return types, doubt

    def _learn(self, node: Node, types: Sequence[Type], equations: Sequence[Equation]) -> None:
        if self._facts:
            # A runtime may run the operator's body, whose nodes broadcast or ignore a misfit.
            is_enforced = equations and operator_of(node).body is None
            self._facts.learn(node, types, equations if is_enforced else ())

    def _without_dead_cases(self, node: Node, types: list[Type]) -> list[Type]:
        """Leaves out the cases of a size that arise only where the model fails."""
        if not has_trait(node, Trait.VIEW):
            return types
        types = list(map(self._facts.simplified, types)) if self._facts else types
        return [without_dead_fallbacks(t, partial(self._is_never_zero, node)) for t in types]

    def _is_never_zero(self, node: Node, size: Expr) -> bool:
        """onnx takes it for granted that no named size is 0. Otherwise it has to be shown."""
        if self._is_like_onnx:
            return needs_an_empty_axis(size)
        from zonnx._inference.trials import rules_out_zero

        if node.graph is None or (model := node.graph.model) is None:
            return False
        inputs = self._facts.lower_bounds.inputs if self._facts else input_symbols(model.graph)
        return rules_out_zero(model, size, _dims.symbols_in(size) & inputs, self._reach)

    def _named(self, types: list[Type]) -> list[Type]:
        return list(map(small_values.with_symbols, types)) if self.policy.names_elements else types

    def _results(self, node: Node, operator: Operator) -> Sequence[Type]:
        model = node.graph.model if node.graph else None
        function = model.function_called_by(node) if model else None
        if function is not None and node.schema is None:
            return self.call(function, node)
        if operator.schema and (user_function := operator.schema._inference_function):
            return apply_user_function(user_function, node, partial(_Subgraph, self, node, []))
        if operator.shape_rule is not None:
            return apply_rule(node, operator, partial(_Subgraph, self, node, []))
        if operator.body is not None:
            return self._expand(node, operator)
        if not node.opset:
            raise InferenceError(f"the model imports no opset of the domain {node.domain!r}")
        return () if function is None else self.call(function, node)

    def call(self, function: Function, call: Node) -> list[Type]:
        self._count_called_nodes(function, call)
        if len(call.inputs) > len(function.inputs) or len(call.outputs) > len(function.outputs):
            raise InferenceError("it has more inputs or outputs than its function")
        if len(call.outputs) < len(function.outputs) and self._is_like_onnx:
            self._fail(call, InferenceError(f"its function has {len(function.outputs)} outputs"))
        body = instantiate(function, call)
        self._reach.calls.append(call)
        try:
            for formal, actual in zip(body.inputs, call.inputs, strict=False):
                formal.type = actual.type
            _forget_declarations(body)
            self._graph(body)
            return [value.type for value in body.outputs]
        finally:
            self._reach.calls.pop()
            body.clear()

    def _count_called_nodes(self, function: Function, call: Node) -> None:
        self._called_nodes += sum(1 for _ in function.walk())
        if self._called_nodes > self._most_called_nodes and function.model:
            stored = sum(1 for _ in function.model.walk())
            most = min(_FREE_CALLED_NODES + _CALLED_NODES_PER_NODE * stored, MAX_CALLED_NODES)
            if self._called_nodes > most:
                raise _Stop(f"{call}: function calls expand to more than {most} nodes")
            self._most_called_nodes = most

    def _expand(self, node: Node, operator: Operator) -> Sequence[Type]:
        """Infers an operator's function body, which is built in a graph of its own."""
        assert operator.body is not None
        body = operator.body.function
        inputs = [Value(value.name, value.type) if value.name else None for value in node.inputs]
        names = [value.name for value in node.outputs]
        twin = Node(
            node.op_type, inputs, names, node.attributes, domain=node.domain, opset=node.opset
        )
        scratch = Graph(node.graph.model if node.graph else None)
        op = Rewriter(
            scratch.append(twin), operator.body.opset, node.opset, lambda new: self._nodes([new])
        )
        self._reach.calls.append(node)
        try:
            count = parameters_of(body).positional - 1
            arguments = bind_inputs(inputs, count, twin, operator.moves, op.constant)
            results = body(op, *arguments, **bind_keywords(body, twin, operator, lambda a: a))
            return [UNKNOWN if value is None else value.type for value in as_results(results)]
        except (NotExpressible, NotKnown):
            return ()
        except MALFORMED as error:
            raise malformed(node, error) from error
        finally:
            self._reach.calls.pop()


class _Subgraph:
    """A graph attribute, as a shape rule sees it."""

    def __init__(self, engine: Inference, node: Node, untaken: list[Graph], graph: Graph) -> None:
        self._engine = engine
        self._node = node
        self._untaken = untaken  # shared by the node's subgraphs
        self._graph = graph
        # Before IR version 4, the inputs also list the initializers.
        self._inputs = [value for value in graph.inputs if value.weight is None]
        self.input_types = tuple(value.declared for value in self._inputs)
        self.input_count = len(self._inputs)
        self.output_count = len(graph.outputs)

    def __call__(self, *types: Type) -> tuple[Type, ...]:
        graph, engine = self._graph, self._engine
        if len(types) != self.input_count:
            raise InferenceError(
                f"{graph.name!r} takes {self.input_count} inputs, not {len(types)}"
            )
        for value, given in zip(self._inputs, types, strict=True):
            value.type = engine.beliefs.of_subgraph_input(value, given)
        with engine._reach.taken(self._node) if self._untaken else engine._reach.maybe():
            engine._graph(graph)
        return tuple(value.type for value in graph.outputs)

    def unreached(self) -> None:
        """Types a branch that is never taken, so that what does not fit in it is no problem."""
        engine = self._engine
        kept = engine.problems, engine._stops_at
        engine.problems, engine._stops_at = {}, ()
        self._untaken.append(self._graph)
        try:
            with engine._reach.maybe():
                engine._graph(self._graph)
        finally:
            engine.problems, engine._stops_at = kept


def described(node: Node, problem: str) -> str:
    """The problem, with the node and the types of its first inputs."""
    inputs = [value for value in node.inputs if value.name]
    shown = [f"{value.name!r} is {value.type}" for value in inputs[:_SHOWN_INPUTS]]
    if len(inputs) > _SHOWN_INPUTS:
        shown.append(f"and {len(inputs) - _SHOWN_INPUTS:,} more")
    return f"{node}: {problem}" + (f": {', '.join(shown)}" if shown else "")


def with_schema(operator: Operator, schema: OpSchema | None) -> Operator:
    """A copy of a standard schema has the standard's rules, whatever name it is given."""
    if schema is not None and (original := schema._standard) is not None:
        operator = find(original.name, original.since_version, original.domain)
    return operator if operator.schema is schema else dataclasses.replace(operator, schema=schema)


def _forget_declarations(body: Graph) -> None:
    """A function's declarations describe one call at best, so only unknown operators keep them."""
    for node in body:
        for value in node.outputs:
            if value.info is not None:
                is_known = node.schema or (body.model and body.model.function_called_by(node))
                unnamed = to_type_proto(value.declared, lambda _: None)
                value.info = None if is_known else ValueInfoProto(name=value.name, type=unnamed)


def _holds_for_other_nodes(type_: Type, node: Node, serial: int) -> bool:
    """Not if it has a symbol made since `serial`: two NonZero nodes must not share a length."""
    dims = list(dims_in(type_))
    if isinstance(type_, TensorType) and type_.values:
        if _has_float_zero(type_) or any(_has_float_zero(value.type) for value in node.inputs):
            return False  # 0.0 and -0.0 would be one key.
        dims += type_.values
    return not any(isinstance(dim, Expr) and dim._newest > serial for dim in dims)


def _has_float_zero(type_: Type) -> bool:
    if not isinstance(type_, TensorType) or not type_.values or type_.element is None:
        return False
    return type_.element.kind in ("float", "complex") and 0 in type_.values

"""Takes a model to other opsets."""

import copy
from collections.abc import Callable, Hashable, Iterable, Mapping

from zonnx import _core, _signatures
from zonnx._graph.attributes import AttributeRef
from zonnx._graph.calls import callees_first
from zonnx._graph.cloning import clone_function
from zonnx._graph.collector import collector_paused
from zonnx._graph.declarations import keep_declarations
from zonnx._graph.exporter import to_proto
from zonnx._graph.graph import Function, Graph, Model, all_opsets
from zonnx._graph.importer import from_proto
from zonnx._graph.node import Node
from zonnx._inference.engine import MAX_CALLED_NODES, Inference
from zonnx._inference.signature_checks import misfit
from zonnx._messages import AttributeProto, ModelProto
from zonnx._signatures import OpSchema
from zonnx._storage.files import ModelOrPath
from zonnx.ops._doubts import doubt_in_function, loses_its_kernel, require_certain
from zonnx.ops._registry import DIALECT
from zonnx.ops._rewrite import NotExpressible
from zonnx.passes._convert.adapt import convert_node, expand, is_withdrawn
from zonnx.passes._convert.ir_version import fit_ir_version
from zonnx.passes._convert.obstacles import ConvertError, Obstacle, Snapshot, refusal
from zonnx.passes._convert.variants import Instance, Variants
from zonnx.passes._declarations import correct_declarations
from zonnx.passes._facts import has_references
from zonnx.passes._inline.splicing import functions_of, read_opset_marks, splice_calls
from zonnx.passes._mend import mended
from zonnx.passes._removal import release
from zonnx.passes._shadowing import check_shadowing
from zonnx.passes._validity import unsupported_type
from zonnx.passes._warnings import report_dropped, report_unknown, warn

__all__ = ["ConvertError", "convert_node", "converted", "expand", "with_nodes_converted"]


def converted(model: ModelOrPath, opsets: Mapping[str, int]) -> ModelProto:
    """A copy of the model in these opsets. ConvertError lists all that cannot be expressed."""
    return with_nodes_converted(mended(model, check=False, prune=True), opsets, has_marks=False)


def with_nodes_converted(
    proto: ModelProto,
    opsets: Mapping[str, int],
    expands: Callable[[Node], bool] | None = None,
    *,
    has_marks: bool,
) -> ModelProto:
    """A copy with every node taken from its own opset to that in `opsets`, or else to the model's.

    Nodes for which `expands` is true become their function bodies. `has_marks` is what an earlier
    `splice_calls` returned.
    """
    with collector_paused():
        if takers := _graph_takers(proto):
            has_marks |= splice_calls(proto := copy.deepcopy(proto), takers)
        model = from_proto(proto)
        convert_in_place(model, opsets, expands, has_marks=has_marks)
        return to_proto(model)


def convert_in_place(
    model: Model,
    opsets: Mapping[str, int],
    expands: Callable[[Node], bool] | None = None,
    *,
    has_marks: bool = False,
) -> None:
    if model.ir_version in (1, 2) and not model.opsets:
        # Imports came with IR version 3.
        model.opsets[""] = 1
        for node in model.walk():
            node.opset = model.graph.opset_of(node.domain)
    _check_request(model, opsets)
    check_shadowing(model)
    is_downgrade = any(opset < model.opsets.get(domain, 0) for domain, opset in opsets.items())
    if has_marks:
        read_opset_marks(model)
    _Converter(model, opsets, expands, has_marks).run()
    model.opsets |= opsets
    if opsets:
        fit_ir_version(model, lower=is_downgrade)
    correct_declarations(model)


def _check_request(model: Model, opsets: Mapping[str, int]) -> None:
    for domain, opset in opsets.items():
        if domain not in _core.opset_ranges():
            raise ConvertError(f"no operator of the domain {domain!r} is defined")
        latest, label = _signatures.latest_opset(domain), domain or "ai.onnx"
        if not 1 <= opset <= latest:
            raise ConvertError(f"there is no opset {opset}: those of {label} are 1 to {latest}")
        for root in model.graph, *model.functions.values():
            if not 0 <= (own := root.opset_of(domain)) <= latest:
                raise ConvertError(f"the model has opset {own}: those of {label} are 1 to {latest}")
        if model.source.training_info and opset != model.opsets.get(domain):
            raise ConvertError("a model with training_info cannot be converted")


def _graph_takers(proto: ModelProto) -> list[Function]:
    """The functions that must be inlined, since only then do the graphs given to them have types.

    One that passes its attributes on to them counts too, or an omitted one would miss its default.
    """
    model = functions_of(proto)
    takers: dict[Function, None] = {}
    for function in callees_first(model):
        callees = (model.function_called_by(n) for n in function.walk() if has_references(n))
        if _takes_graphs(function) or any(callee in takers for callee in callees):
            takers[function] = None
    return list(takers)


def _takes_graphs(function: Function) -> bool:
    return any(
        isinstance(value, AttributeRef)
        and value.type in (AttributeProto.GRAPH, AttributeProto.GRAPHS)
        for node in function.walk()
        for value in node.attributes.values()
    )


class _Converter:
    def __init__(
        self,
        model: Model,
        asked: Mapping[str, int],
        expands: Callable[[Node], bool] | None,
        has_marks: bool,
    ) -> None:
        self._model = model
        self._has_marks = has_marks
        self._asked = asked
        self._own_opset = model.opsets.get("")
        self._opsets = {"": DIALECT} | all_opsets(model) | dict(asked)
        self._expands = expands
        self._inference = Inference()
        self._variants = Variants(model)
        self._obstacles: dict[Obstacle, None] = {}
        self._called_nodes = 0
        self._unknown: list[Node] = []
        # By `situation_of`: the nodes that needed no change, and what calls and failures came to.
        self._unchanged: set[Hashable] = set()
        self._callees: dict[Hashable, str] = {}
        self._nearest: dict[Hashable, int] = {}

    def run(self) -> None:
        self._root(self._model.graph, self._model.opsets, "")
        if self._obstacles:
            raise refusal(list(self._obstacles), self._opsets)
        for function in reversed(callees_first(self._model)):
            if function not in self._variants:
                self._uncalled(function)
        report_unknown(self._unknown)
        report_dropped(f for f in self._model.functions.values() if f not in self._variants)
        self._model.functions = self._variants.functions()

    def _root(self, root: Graph, imports: dict[str, int], place: str) -> None:
        nodes = list(root.walk())
        _check_defined(root, nodes, place)
        self._inference.whole(root)
        self._check_one_meaning(nodes, place)
        self._nodes(nodes, place)
        nodes = list(root.walk())
        for node in nodes:
            if node.opset and (node.domain not in imports or (node.domain and node.schema)):
                imports[node.domain] = node.opset
        if "" in imports:
            imports[""] = self._opsets[""]
        for call in nodes if self._model.functions else ():
            if call.schema is None and (function := self._model.function_called_by(call)):
                call.op_type = self._callee(call, function)

    def _check_one_meaning(self, nodes: list[Node], place: str) -> None:
        """Inlining with conversion asks for a function's own opset. Nothing else picks one."""
        if not (opset := self._own_opset) or not (place or self._has_marks):
            return
        for node in nodes:
            if node.opset != opset and node.inputs and (doubt := doubt_in_function(node, opset)):
                if not place:
                    warn(f"{node} keeps the meaning that it had in its function: {doubt.reason}")
                elif "" in self._asked:
                    way_out = "inline the function to keep its own opset's meaning"
                    raise ConvertError(f"{place}{node}: {doubt.reason}: {way_out}")

    def _nodes(self, nodes: Iterable[Node], place: str) -> None:
        for node in nodes:
            if node.graph is None:
                continue
            opset = self._opsets.get(node.domain, node.opset)
            if self._expands and self._expands(node) and not has_references(node):
                self._expand(node, place)
            elif (schema := node.schema) is None or schema.deprecated:
                self._outside_the_standard(node, opset, place)
            elif schema is _signatures.find(node.op_type, opset, node.domain):
                node.opset = opset
            else:
                self._to_another_version(node, opset, place)

    def _to_another_version(self, node: Node, opset: int, place: str) -> None:
        """Most nodes are like an earlier one that needed no change."""
        if (situation := situation_of(node)) in self._unchanged:
            node.opset = opset
        elif self._convert(node, situation, place) == [node]:
            self._unchanged.add(situation)

    def _outside_the_standard(self, node: Node, opset: int, place: str) -> None:
        """A withdrawn operator is replaced. An unknown one or a call stays as it is."""
        is_other_version = node.schema is not _signatures.find(node.op_type, opset, node.domain)
        is_replaced = node.domain in self._asked and is_withdrawn(node, opset)
        if (is_other_version or is_replaced) and not self._model.function_called_by(node):
            self._convert(node, object(), place)
            return
        if node.schema or not node.domain:
            node.opset = opset
        if node.domain in self._asked:
            self._unknown.append(node)

    def _convert(self, node: Node, situation: Hashable, place: str) -> list[Node]:
        if not node.opset:
            raise ConvertError(f"{place}{node}: the model imports no opset of its domain")
        schema, before = node.schema, Snapshot(node)
        if schema and (problem := _malformation(node, schema)):
            raise ConvertError(f"{place}{node} is not valid: {problem}")
        # Types that the node's own version does not take are the checker's business.
        checks_types = schema is None or unsupported_type(node, schema) is None
        try:
            if loses_its_kernel(node, self._opsets[""]) and not has_references(node):
                return self._spelled_out(node)
            return convert_node(node, self._opsets, checks_types=checks_types)
        except NotExpressible as error:
            if situation not in self._nearest:
                self._nearest[situation] = before.nearest_opset(self._opsets)
            node.opset = before.opset
            obstacle = Obstacle(f"{place}{node}", str(error), node.domain, self._nearest[situation])
            self._obstacles[obstacle] = None
            return []

    def _spelled_out(self, node: Node) -> list[Node]:
        require_certain(node)
        made = [node] if node.opset >= DIALECT else convert_node(node, {"": DIALECT})
        parts = [p for new in made for p in (expand(new) if new.op_type == node.op_type else [new])]
        return [new for part in parts for new in convert_node(part, self._opsets)]

    def _expand(self, node: Node, place: str) -> None:
        """A node stays if it is in doubt, or its body needs a type or a rank that is not known."""
        inputs = node.inputs
        try:
            require_certain(node)
            made = expand(node)
        except NotExpressible:
            self._convert(node, object(), place)
            return
        for new in made:
            for part in self._convert(new, object(), place) if new.graph else ():
                if part.op_type != node.op_type:
                    self._nodes([part], place)
        release(inputs)

    def _callee(self, call: Node, function: Function) -> str:
        key = function, situation_of(call)
        if key not in self._callees:
            self._called_nodes += len(function)
            if self._called_nodes > MAX_CALLED_NODES:
                raise ConvertError(f"function calls expand to more than {MAX_CALLED_NODES} nodes")
            instance = Instance(function, call)
            self._root(instance.body, instance.body.opsets, f"function {function.name!r}: ")
            instance.generalise()
            keep_declarations(instance.body)
            self._callees[key] = (
                function.name if self._obstacles else self._variants.add(function, instance.body)
            )
        return self._callees[key]

    def _uncalled(self, function: Function) -> None:
        """Converts it for any call, or else leaves it out."""
        body = clone_function(function)
        self._root(body, body.opsets, f"function {function.name!r}: ")
        if self._obstacles:
            self._obstacles.clear()
            self._callees.clear()
        else:
            keep_declarations(body)
            self._variants.add(function, body)


def _malformation(node: Node, schema: OpSchema) -> str | None:
    if len(node.outputs) < schema.min_output:
        return "it lacks an output"
    if (hint := schema.attributes.get("consumed_inputs")) and hint.required:
        # It only told old runtimes what they could overwrite, and writers often left it out.
        node.attributes.setdefault("consumed_inputs", ())
    return misfit(node, schema)


def _check_defined(root: Graph, nodes: list[Node], place: str) -> None:
    for node in nodes:
        for value in node.inputs:
            if value.producer is None and value.name and value.graph is None:
                raise ConvertError(f"{place}{node} reads {value.name!r}, which nothing defines")
    for graph in dict.fromkeys([root, *(node.graph for node in nodes)]):
        for value in graph.outputs if graph else ():
            if value.name and value.graph is None:
                raise ConvertError(f"{place}nothing defines the output {value.name!r}")


def situation_of(node: Node) -> Hashable:
    """All that an adapter can see of a node. A constant whose type lacks its values is itself."""
    key: list[Hashable] = [node.op_type, node.domain, node.opset, node.attributes_key()]
    for value in node.inputs:
        type_, producer = value.type, value.producer
        is_stored = producer.op_type == "Constant" if producer else value.weight is not None
        is_opaque = is_stored and getattr(type_, "values", None) is None
        key.append(value if is_opaque else type_ if value.name else None)
    for value in node.outputs:
        key.append((value.type, value.is_used) if value.name else ())
    return tuple(key)

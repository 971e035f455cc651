"""What a model declares of its values once passes have run: their types, as far as they are proved.

Export writes those by itself. This settles the cases in which the old declaration says more.
"""

import copy
from functools import cache, partial
from itertools import starmap

from zonnx._dims import Dim, Expr, differ, is_exact
from zonnx._graph.builder import Builder
from zonnx._graph.declarations import keep_declarations, overwrite_type
from zonnx._graph.graph import Graph, Model
from zonnx._graph.nesting import graphs_from, graphs_of
from zonnx._graph.node import Node
from zonnx._graph.types import UNKNOWN, TensorType, Type, dims_in, to_type_proto
from zonnx._graph.value import Value
from zonnx._messages import ValueInfoProto
from zonnx.ops._doubts import makes_a_trip
from zonnx.ops._registry import operator_of
from zonnx.passes._facts import is_a


def forget_declarations_in_functions(model: Model) -> None:
    """They describe one call at best, and another may differ even in its element types."""
    for function in model.functions.values():
        results = (value for node in function.walk() for value in node.outputs)
        for value in *function.inputs, *results:
            if value.graph is function or not value.is_output:
                value.info, value.type = None, UNKNOWN


def free_initializers(model: Model) -> None:
    """Before IR version 4, every initializer had to be listed as an input, though none was one."""
    if model.ir_version < 4:
        model.ir_version = 4
        for graph in graphs_of(model):
            graph.inputs = [value for value in graph.inputs if value.weight is None]


def settle_declarations(model: Model, *, fix_sizes: bool = False) -> None:
    """With `fix_sizes`, an output's named size that is known to be a number becomes that number."""
    for function in model.functions.values():
        keep_declarations(function)  # its types are those of no particular call
    sizing = _keep_sizes_of_empty_scans(model)
    for graph in graphs_from(model.graph):
        del graph.source.value_info[:]  # of values that do not exist
        ports = graph.outputs if graph is model.graph else graph.inputs + graph.outputs
        for value in ports:
            is_given = graph is model.graph and value.is_input
            if value.graph is graph and not is_given and value not in sizing:
                _keep_port(value, graph, fix_sizes)
        for node in graph:
            if _is_opaque(node, model):
                # The runtime that has this operator may need these, and nothing can infer them.
                for value in node.outputs:
                    if value.info is not None:
                        value.keep_declaration()


def correct_declarations(model: Model) -> None:
    """Changes the declarations of a typed model where they are not proved.

    A runtime folds a Shape from a stale size, and reuses buffers by the names of sizes. A value is
    newly declared only where the runtime's own inference would give it a wrong name.
    """
    root = model.graph
    given = {size for value in root.inputs for size in dims_in(value.type)}
    meanings: dict[str, object] = {str(size): str(size) for size in given}
    follows = cache(partial(_follows, meanings))
    sizing = _keep_sizes_of_empty_scans(model)
    for value in root.values():
        if value.info is not None and value not in sizing and (graph := value.graph) is not None:
            if is_port := value.is_output or value.is_input:
                is_given = graph is root and value.is_input
                is_true = (
                    is_given or _is_opaque(value.producer, model) or _keep_port(value, graph, False)
                )
            else:
                is_true = follows(value.declared, value.type) or _is_opaque(value.producer, model)
            for info in () if is_true else graph.declarations_of(value):
                overwrite_type(info.type, to_type_proto(value.type), keeps_names=is_port)
        if not _inherits_a_wrong_name(value):
            value.keep_declaration()


def proved_declaration(value: Value) -> ValueInfoProto | None:
    """Its declaration less what is not proved, which a runtime believes of all but outputs."""
    if (info := copy.deepcopy(value.info)) is not None:
        overwrite_type(info.type, to_type_proto(value.type))
    return info


def _keep_sizes_of_empty_scans(model: Model) -> set[Value]:
    """After no trip, a Loop's scan outputs have the sizes that its body declares, true or not.

    So those declarations stay, on values that no node reads. Returns these values.
    """
    kept: set[Value] = set()
    for loop in [n for n in model.graph.walk() if n.subgraphs and is_a(n, "Loop")]:
        body = loop.subgraphs[0]
        results = list(body.outputs)
        for index in () if makes_a_trip(loop) else range(len(loop.inputs[2:]) + 1, len(results)):
            value = results[index]
            if value.info is None or value.graph is not body or not _has_unproved_number(value):
                continue
            if value.consumers:
                results[index] = Builder(body, opset=loop.opset).Identity(value)
                results[index].info, results[index].type = value.info, value.type
                body.outputs = results
                value.info = None
            results[index].keep_declaration()
            kept.add(results[index])
    return kept


def _has_unproved_number(value: Value) -> bool:
    """Whether a size is declared as a number that it may or may not be, and all else is right."""
    said, actual = value.declared, value.type
    if not (isinstance(said, TensorType) and isinstance(actual, TensorType)):
        return False
    if said.element is not actual.element or said.rank != actual.rank:
        return False
    pairs = list(zip(said.shape or (), actual.shape or (), strict=True))
    return not any(starmap(differ, pairs)) and any(isinstance(a, int) and a != b for a, b in pairs)


def _inherits_a_wrong_name(value: Value) -> bool:
    """In opset 10, onnx's inference lets an axis that Slice cuts keep the name of its size."""
    node = value.producer
    if node is None or not is_a(node, "Slice") or node.opset != 10:
        return False
    pairs = zip(dims_in(node.inputs[0].type), dims_in(value.type), strict=False)
    return any(isinstance(before, Expr) and before != after for before, after in pairs)


def _follows(meanings: dict[str, object], declared: Type, actual: Type) -> bool:
    """Whether a declaration follows from a type. A size's name stands for what it first did."""
    if not (isinstance(declared, TensorType) and isinstance(actual, TensorType)):
        return declared == actual
    if declared.element is not actual.element or declared.rank not in (None, actual.rank):
        return False
    for said, size in zip(declared.shape or (), actual.shape or (), strict=False):
        if isinstance(said, Expr):
            meaning = str(size) if is_exact(size) else size
            if said.name and meanings.setdefault(said.name, meaning) != meaning:
                return False
        elif said != size:
            return False
    return True


def _is_opaque(node: Node | None, model: Model) -> bool:
    """Whether this is a node of whose operator nothing is known."""
    if node is None or node.schema is not None:
        return False
    return not (operator_of(node).shape_rule or model.function_called_by(node))


def _keep_port(value: Value, graph: Graph, fix_sizes: bool) -> bool:
    """Callers know an output by its declaration, so that changes only where it is untrue.

    Returns False, and changes nothing, if it has another element type or rank, or lacks one.
    """
    declared, actual = value.declared, value.type
    if value.info is None or not isinstance(declared, TensorType):
        return False
    if not isinstance(actual, TensorType) or declared.shape is None:
        return False
    if actual.element not in (None, declared.element) or actual.rank not in (None, declared.rank):
        return False
    for info in graph.declarations_of(value):
        dims = info.type.tensor_type.shape.dim
        for dim, said, size in zip(dims, declared.shape, actual.shape or (), strict=False):
            if isinstance(size, int) and (fix_sizes or isinstance(said, int)):
                dim.dim_value = size
            elif isinstance(said, int) and _may_differ(size, value):
                dim.ClearField("value")
    value.keep_declaration()
    return True


def _may_differ(size: Dim, value: Value) -> bool:
    """A declared number is often left over from one example input.

    Where inference cannot tell, it stays, unless a runtime could fold it into the value's readers.
    """
    return isinstance(size, Expr) and (is_exact(size) or bool(value.consumers))

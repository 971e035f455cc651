"""Writes inferred types into the messages that a view of a model is made of."""

from collections.abc import Callable

from zonnx._dims import Expr
from zonnx._graph.declarations import declared_twice
from zonnx._graph.graph import Graph
from zonnx._graph.loops import annotate_nodes
from zonnx._graph.node import Node
from zonnx._graph.types import UNKNOWN, Type, can_be_declared, to_type_proto
from zonnx._graph.value import Value
from zonnx._messages import TypeProto, ValueInfoProto
from zonnx.ops._doubts import makes_a_trip


class Annotator:
    """With `overrules`, inferred sizes replace declared names, and inputs are written too.

    Without it, only the `amended` results need their declarations looked at.
    """

    def __init__(
        self, name_dim: Callable[[Expr], str], amended: set[Value], *, overrules: bool
    ) -> None:
        self._stale = set(amended)
        self._name_dim = name_dim
        self._overrules = overrules
        self._protos: dict[Type, TypeProto] = {}
        self._scanned: set[Value] = set()

    def model_graph(self, graph: Graph) -> None:
        if self._overrules:
            for value in graph.inputs:
                if value.shape is not None:
                    self._redeclare(value, graph)
        self._body(graph)

    def _body(self, graph: Graph) -> None:
        self._stale.update(declared_twice(graph))
        annotate_nodes(
            graph,
            lambda type_: self._proto(type_) if can_be_declared(type_) else None,
            self._subgraphs,
            None if self._overrules else self._stale,
            lambda value: self._redeclare(value, graph),
        )
        for value in graph.outputs:
            if value.producer is None or value.graph is not graph:
                is_own = value.graph is graph and not value.is_input
                infos = graph.declarations_of(value)
                self._update(value, [x for x in infos if is_own or x is not value.info])

    def _subgraphs(self, node: Node) -> None:
        for subgraph in node.subgraphs:
            if self._overrules and node.op_type == "Loop" and not makes_a_trip(node):
                self._scanned.update(subgraph.outputs[len(node.inputs[2:]) + 1 :])
            for value in subgraph.inputs:
                self._redeclare(value, subgraph)
            self._body(subgraph)

    def _redeclare(self, value: Value, graph: Graph) -> None:
        self._update(value, graph.declarations_of(value))

    def _update(self, value: Value, infos: list[ValueInfoProto]) -> None:
        for info in infos if value.type != UNKNOWN else ():
            if can_be_declared(value.type) or info.type.WhichOneof("value"):
                numbers = _numbers_in(info.type) if value in self._scanned else {}
                self._merge(info.type, self._proto(value.type))
                # After no trip, a Loop's scan outputs have the sizes that its body declares.
                for axis, dim in enumerate(info.type.tensor_type.shape.dim if numbers else ()):
                    if axis in numbers and not dim.HasField("dim_value"):
                        dim.dim_value = numbers[axis]

    def _proto(self, type_: Type) -> TypeProto:
        if type_ not in self._protos:
            self._protos[type_] = to_type_proto(type_, self._name_dim)
        return self._protos[type_]

    def _merge(self, declared: TypeProto, inferred: TypeProto) -> None:
        """Changes only element types and sizes, so that denotations stay."""
        kind = inferred.WhichOneof("value")
        if kind is None or declared == inferred:
            return
        old, new = getattr(declared, kind), getattr(inferred, kind)
        if declared.WhichOneof("value") != kind:
            old.CopyFrom(new)
        elif kind in ("sequence_type", "optional_type"):
            self._merge(old.elem_type, new.elem_type)
        elif kind == "map_type":
            old.key_type = new.key_type or old.key_type
            self._merge(old.value_type, new.value_type)
        elif kind != "opaque_type":
            if new.elem_type:
                old.elem_type = new.elem_type
            if not new.HasField("shape"):
                if self._overrules:
                    old.ClearField("shape")
            elif not old.HasField("shape") or len(old.shape.dim) != len(new.shape.dim):
                old.shape.CopyFrom(new.shape)
            else:
                for ours, theirs in zip(new.shape.dim, old.shape.dim, strict=True):
                    if ours.HasField("dim_value"):
                        theirs.dim_value = ours.dim_value
                    elif self._overrules and not ours.dim_param:
                        theirs.ClearField("value")
                    elif ours.dim_param and (self._overrules or not theirs.WhichOneof("value")):
                        theirs.dim_param = ours.dim_param


def _numbers_in(type_: TypeProto) -> dict[int, int]:
    dims = enumerate(type_.tensor_type.shape.dim)
    return {axis: dim.dim_value for axis, dim in dims if dim.dim_value > 0}

"""Types that a pass can act on: those that follow from the model's inputs, whatever it declares."""

from collections.abc import Iterator
from contextlib import contextmanager

from zonnx import _dims
from zonnx._dims import symbols_in
from zonnx._graph.graph import Graph, Model
from zonnx._graph.node import Node
from zonnx._graph.types import UNKNOWN, VARYING, TensorType, Type, map_dims
from zonnx._graph.value import Value
from zonnx._inference.engine import Inference, infer
from zonnx._inference.merging import declared_type
from zonnx.ops._registry import operator_of
from zonnx.passes._facts import has_references


class InferenceFromInputs(Inference):
    """Leaves declarations in place, and takes from them only what nothing else can tell.

    That is an element type, and the rank of an unknown operator's result. It is never a size.
    """

    def whole(self, root: Graph) -> None:
        """Also types the subgraphs that rules pass over, such as a branch that is never taken."""
        self.graph(root)
        for node in root.walk():
            for graph in node.subgraphs:
                if any(value._type is None for inner in graph for value in inner.outputs):
                    self.graph(graph)

    def _merged(self, value: Value, inferred: Type, node: Node) -> Type:
        if not isinstance(inferred, TensorType) or inferred.element is not None:
            return inferred
        declared = declared_type(value)
        if not isinstance(declared, TensorType):
            return map_dims(declared, lambda _: VARYING) if inferred == UNKNOWN else inferred
        if inferred.shape is None and operator_of(node).shape_rule is None:
            return map_dims(declared, lambda _: _dims.unknown())
        return inferred.with_element(declared.element)


def type_node(node: Node) -> None:
    if not any(map(has_references, (node, *(n for g in node.subgraphs for n in g.walk())))):
        Inference().node(node)


def type_model(model: Model) -> None:
    infer(model)
    for function in model.functions.values():
        for node in function:
            type_node(node)


def has_vague_types(model: Model) -> bool:
    """Whether a rank is unknown, or a size is neither a number nor made of named ones."""
    shapes = {value.shape for node in model.walk() for value in node.outputs if value.is_used}
    sizes = {size for shape in shapes for size in shape or ()}
    return None in shapes or any(s.name is None for size in sizes for s in symbols_in(size))


@contextmanager
def without_declarations(model: Model, graphs: list[Graph]) -> Iterator[None]:
    """Hides what is declared of results, which is often left over from one example input.

    Of an unknown operator's results, the element type is kept. Outputs get theirs back at the end.
    """
    declared = {graph: [value.info for value in graph.outputs] for graph in graphs}
    for graph in graphs:
        for value in graph.initializers:
            if not value.is_input:
                value.info = None
        for node in graph:
            is_opaque = operator_of(node).shape_rule is None and not model.function_called_by(node)
            for value in node.outputs:
                if is_opaque and value.info is not None and isinstance(value.type, TensorType):
                    value.info = type(value.info)(name=value.name, type=value.info.type)
                    if value.info.type.HasField("tensor_type"):
                        value.info.type.tensor_type.ClearField("shape")
                    value.type = value.type.with_shape(None)
                elif not is_opaque:
                    value.info, value.type = None, UNKNOWN
    yield
    for graph, infos in declared.items():
        for value, info in zip(graph.outputs, infos, strict=False):
            if not value.is_input:
                value.info = info

"""Constant nodes become initializers."""

from zonnx._graph.graph import Function, Graph, Model
from zonnx._graph.value import Value
from zonnx._messages import TensorProto
from zonnx._storage.arrays import from_array


def lift_constants(model: Model) -> bool:
    """Functions cannot have initializers, so their Constant nodes stay."""
    changed = False
    for node in model.walk():
        graph = node.graph
        if node.op_type != "Constant" or graph is None or isinstance(graph, Function):
            continue
        old = node.output
        if not old.is_constant or old.is_output or "sparse_value" in node.attributes:
            continue
        tensor = node.attributes.get("value")
        if not isinstance(tensor, TensorProto):
            array = old.array
            assert array is not None
            tensor = from_array(array)
        graph.replace(node, [graph.add_initializer(Value(old.name, old.type), tensor)])
        changed = True
    return changed


def free_initializers(model: Model, graphs: list[Graph]) -> None:
    """Before IR version 4, every initializer had to be listed as an input, though none was one."""
    if model.ir_version < 4:
        model.ir_version = 4
        for graph in graphs:
            graph.inputs = [value for value in graph.inputs if value.initializer is None]

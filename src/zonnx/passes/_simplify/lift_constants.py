"""Constant nodes become initializers."""

from collections.abc import Hashable

from zonnx._graph.graph import Function, Model
from zonnx._graph.value import Value
from zonnx._messages import TensorProto
from zonnx._storage.arrays import from_array
from zonnx.ops._rewrite import known_values
from zonnx.passes._facts import is_a, is_float
from zonnx.passes._runner import built_in

_MAX_KEY_BYTES = 256


@built_in
def lift_constants(model: Model) -> bool:
    """Equal small ones become one. Functions cannot have initializers, so theirs stay."""
    lifted: dict[Hashable, Value] = {}
    for node in model.walk():
        graph = node.graph
        if not is_a(node, "Constant") or graph is None or isinstance(graph, Function):
            continue
        old = node.output
        if not old.is_constant or "sparse_value" in node.attributes:
            continue
        # Before opset 9, a Constant may hold only floats, so an output needs an Identity instead.
        if old.is_output and (node.opset >= 9 or is_float(old)):
            continue
        tensor = node.attributes.get("value")
        if not isinstance(tensor, TensorProto):
            array = old.array
            assert array is not None
            tensor = from_array(array)
        key = graph, tensor.SerializeToString() if tensor.ByteSize() <= _MAX_KEY_BYTES else old
        if key not in lifted:
            lifted[key] = graph.add_initializer(old.name, tensor)
            if known_values(old) is not None:
                lifted[key].type = old.type
        graph.replace(node, [lifted[key]])
    return bool(lifted)

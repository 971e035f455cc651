"""A model without its weights, small enough for a test or a bug report."""

from typing import TypeVar

from zonnx import _signatures
from zonnx._graph import exporter, importer
from zonnx._messages import FunctionProto, GraphProto, ModelProto
from zonnx.passes._replace_constants import ReplaceConstants

__all__ = ["replace_initializer_by_constant_of_shape"]

_Proto = TypeVar("_Proto", FunctionProto, GraphProto, ModelProto)


def replace_initializer_by_constant_of_shape(
    onx: _Proto,
    threshold: int = 128,
    ir_version: int | None = None,
    use_range: bool = False,
    value_constant_of_shape: float = 0.5,
) -> _Proto:
    """A copy in which nodes make up the large initializers and constants. No weight is read.

    Args:
        onx: A model, a function, or a graph, which is taken to be of the latest opset.
        threshold: Tensors of at most this many elements stay.
        ir_version: Has no effect: the result suits every IR version.
        use_range: Fill with 0, 1/n, 2/n, ... instead of one value.
        value_constant_of_shape: That one value. It also goes into existing ConstantOfShape nodes.
    """

    def replaced(proto: ModelProto) -> ModelProto:
        model = importer.from_proto(proto)
        ReplaceConstants(threshold, value_constant_of_shape, use_range)(model)
        return exporter.to_proto(model)

    if isinstance(onx, ModelProto):
        return replaced(onx)
    if isinstance(onx, FunctionProto):
        return replaced(ModelProto(functions=[onx])).functions[0]
    if isinstance(onx, GraphProto):
        latest = {"version": _signatures.latest_opset("")}
        return replaced(ModelProto(graph=onx, opset_import=[latest])).graph
    raise TypeError(f"expected a model, a graph or a function, not {type(onx).__name__}")

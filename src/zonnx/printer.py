"""Models and their parts as text in the ONNX syntax."""

from zonnx._messages import FunctionProto, GraphProto, ModelProto, NodeProto
from zonnx._messages.foreign import accepts_onnx
from zonnx._text.syntax_printer import Printer as _Printer
from zonnx._text.tensor_values import DataSizeError as _DataSizeError

__all__ = ["to_text"]


@accepts_onnx
def to_text(proto: ModelProto | FunctionProto | GraphProto | NodeProto) -> str:
    """Text that `zonnx.parser` reads back as the same computation, with every value exact.

    Raises InferenceError for a tensor whose `raw_data` does not match its shape.
    """
    try:
        return _Printer().text(proto)
    except _DataSizeError as error:
        from zonnx.ops import InferenceError

        raise InferenceError(str(error)) from None

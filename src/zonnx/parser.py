"""Models and their parts from text in the ONNX syntax. Faulty text raises `ParseError`."""

from zonnx._messages import FunctionProto, GraphProto, ModelProto, NodeProto
from zonnx._text.errors import ParseError
from zonnx._text.syntax_parser import parse as _parse

__all__ = ["ParseError", "parse_function", "parse_graph", "parse_model", "parse_node"]


def parse_model(model_text: str) -> ModelProto:
    """An optional `<header>`, a graph, and any number of functions."""
    return _parse(model_text, ModelProto())


def parse_graph(graph_text: str) -> GraphProto:
    """Such as `g (float[N] x) => (float[N] y) { y = Relu(x) }`."""
    return _parse(graph_text, GraphProto())


def parse_function(function_text: str) -> FunctionProto:
    """Such as `<domain: "local", opset_import: ["": 18]> twice (x) => (y) { y = Add(x, x) }`."""
    return _parse(function_text, FunctionProto())


def parse_node(node_text: str) -> NodeProto:
    """Such as `y = Softmax <axis = 1> (x)`."""
    return _parse(node_text, NodeProto())

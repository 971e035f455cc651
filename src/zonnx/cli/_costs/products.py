"""How many multiply-adds an operator does. A formula raises NotKnown where it lacks a shape."""

from collections.abc import Callable
from math import prod

from zonnx import _dims
from zonnx._dims import Dim
from zonnx._graph.node import Node
from zonnx._graph.types import NotKnown, Shape
from zonnx._graph.value import Value


def multiply_adds(node: Node) -> Dim:
    """0 for an operator that is no sum of products."""
    if node.schema is None or node.op_type in _WITHOUT_A_FORMULA:
        raise NotKnown
    formula = _FORMULAS.get(node.op_type)
    return formula(node) if formula else 0


def shape_of(value: Value | None) -> Shape:
    if value is None or value.shape is None:
        raise NotKnown
    return value.shape


def _matmul(node: Node) -> Dim:
    return prod(shape_of(node.output)) * shape_of(node.input(0))[-1]


def _gemm(node: Node) -> Dim:
    return prod(shape_of(node.input(0))) * shape_of(node.output)[1]


def _convolution(node: Node) -> Dim:
    filters = node.input(3 if node.op_type == "QLinearConv" else 1)
    return prod(shape_of(node.output)) * prod(shape_of(filters)[1:])


def _transposed_convolution(node: Node) -> Dim:
    return prod(shape_of(node.input(0))) * prod(shape_of(node.input(1))[1:])


def _recurrence(node: Node) -> Dim:
    x, w, r = (shape_of(node.input(index)) for index in range(3))
    return x[0] * x[1] * (prod(w) + prod(r))


def _attention(node: Node) -> Dim:
    """Scores and weighted sums for all pairs of a query and a key, masked or not."""
    keys = shape_of(node.input(1))[-2]
    if node.op_type == "Attention" and (past := node.input(4)):
        keys += shape_of(past)[-2]
    return keys * (prod(shape_of(node.input(0))) + prod(shape_of(node.output)))


def _einsum(node: Node) -> Dim:
    if len(node.inputs) == 1:
        return 0
    if len(node.inputs) > 2:
        raise NotKnown  # It depends on the order in which a runtime contracts them.
    terms = node.attribute("equation").replace(" ", "").partition("->")[0].split(",")
    sizes: dict[str | int, Dim] = {}
    for term, value in zip(terms, node.inputs, strict=True):
        shape, (head, _, tail) = shape_of(value), term.partition("...")
        labels: list[str | int] = [*head, *range(len(head) + len(tail) - len(shape), 0), *tail]
        for label, size in zip(labels, shape, strict=True):
            sizes[label] = _dims.broadcast(sizes.get(label, 1), size)
    return prod(sizes.values())


_FORMULAS: dict[str, Callable[[Node], Dim]] = {
    **dict.fromkeys(["MatMul", "MatMulInteger", "QLinearMatMul"], _matmul),
    **dict.fromkeys(["Conv", "ConvInteger", "QLinearConv", "DeformConv"], _convolution),
    **dict.fromkeys(["RNN", "GRU", "LSTM"], _recurrence),
    **dict.fromkeys(["Attention", "FlexAttention"], _attention),
    "CausalConvWithState": _convolution,
    "ConvTranspose": _transposed_convolution,
    "Einsum": _einsum,
    "Gemm": _gemm,
}
_WITHOUT_A_FORMULA = {
    *("DFT", "STFT", "Det", "LinearAttention", "Gradient"),
    *("LinearClassifier", "LinearRegressor", "SVMClassifier", "SVMRegressor"),
}

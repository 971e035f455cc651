"""Attention heads: side by side as [batch, length, heads * width], or as [batch, heads, length,
width]. Each form of the change is here for types, for arrays and for function bodies."""

from zonnx._dims import Dim
from zonnx._graph.types import Shape, TensorType
from zonnx._graph.value import Value
from zonnx.ops._arrays import Array
from zonnx.ops._families._sizes_in_graphs import over, size_of, times, vector
from zonnx.ops._rewrite import Rewriter
from zonnx.ops._shapes import dims_of_rank, require


def head_count(heads: int | None, attribute: str) -> int:
    require(heads is not None, f"inputs of rank 3 need the attribute {attribute}")
    require(heads and heads > 0, f"{attribute} is {heads}, which is not positive")
    return heads or 0


def require_multiple(size: Dim, heads: Dim, what: str) -> None:
    if isinstance(size, int) and isinstance(heads, int):
        require(heads and size % heads == 0, f"{what}, {size}, is not a multiple of {heads} heads")


def split_dims(x: TensorType, heads: int, name: str) -> Shape:
    batch, length, hidden = dims_of_rank(x, 3, name)
    require_multiple(hidden, heads, f"the last size of {name}")
    return batch, heads, length, hidden // heads


def split(x: Array, heads: int) -> Array:
    batch, length, hidden = x.shape
    return x.reshape(batch, length, heads, hidden // heads).swapaxes(1, 2)


def joined(x: Array) -> Array:
    batch, heads, length, width = x.shape
    return x.swapaxes(1, 2).reshape(batch, length, heads * width)


def split_in_graph(op: Rewriter, x: Value, heads: int) -> Value:
    """Gives [batch, length, heads, width]. A width of -1 would fail on an empty tensor."""
    return op.Reshape(x, vector(op, 0, 0, heads, over(op, size_of(op, x, 2), heads)))


def joined_in_graph(op: Rewriter, x: Value) -> Value:
    """Takes [batch, length, heads, width]."""
    return op.Reshape(x, vector(op, 0, 0, times(op, size_of(op, x, 2), size_of(op, x, 3))))

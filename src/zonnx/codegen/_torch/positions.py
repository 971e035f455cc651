"""Arithmetic on positions stays in float32 when the module is cast to 16 bits.

A bfloat16 cannot tell position 256 from 257, and a float16 angle of 1,000 is off by a quarter.
"""

from zonnx._graph.graph import Graph
from zonnx._graph.node import Node
from zonnx._graph.value import Value
from zonnx.ops._traits import Trait
from zonnx.passes._facts import is_a, is_float

_CARRYING = Trait.ELEMENTWISE, Trait.MOVES, "MatMul", "Einsum", "Range"


def position_arithmetic(graph: Graph) -> set[Node]:
    """The nodes on a way from integers to an angle, a step or a Range, past no activation."""
    counted: dict[Node, None] = {}
    for node in graph:
        floats = [x for x in node.inputs if is_float(x) and not x.is_constant]
        is_start = is_a(node, "Cast", "Range") and not floats and not _reads_flags(node)
        is_next = floats and is_a(node, *_CARRYING) and not is_a(node, "Cast", "CastLike")
        is_next = is_next and all(x.producer in counted and not _ends(x.producer) for x in floats)
        if (is_start or is_next) and all(map(_is_single_or_no_float, node.outputs)):
            counted[node] = None
    kept: set[Node] = set()
    for node in reversed(counted):
        readers = [reader for y in node.outputs if is_float(y) for reader in y.consumers]
        is_counted = is_a(node, "Range") and any(x.producer in counted for x in node.inputs)
        if (
            _ends(node)
            or is_counted
            or any(reader in kept or _truncates(reader) for reader in readers)
        ):
            kept.add(node)
    return kept | {r for node in kept for y in node.outputs for r in y.consumers if _truncates(r)}


def _ends(node: Node | None) -> bool:
    is_decided = node and not is_float(node.output) and any(map(is_float, node.inputs))
    return bool(is_decided or (node and is_a(node, "Sin", "Cos")))


def _truncates(node: Node) -> bool:
    return is_a(node, "Cast") and not is_float(node.output)


def _reads_flags(node: Node) -> bool:
    element = node.inputs[0].element
    return element is None or element.bits <= 8


def _is_single_or_no_float(value: Value) -> bool:
    return value.element is not None and (value.element.name == "FLOAT" or not is_float(value))

"""Where rounding must not move: in the values whose last bit can change a result by much."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np

from zonnx._graph.graph import Graph, Model
from zonnx._graph.node import Node
from zonnx._graph.value import Value
from zonnx._graph.weights import is_sparse
from zonnx.ops._arrays import Array
from zonnx.ops._registry import Trait, has_trait, operator_of
from zonnx.ops._rewrite import known_values
from zonnx.passes._facts import is_a, is_float

# The operators whose results show the last bit of single elements, as a ReduceMax does too.
_CARRYING = (
    *(Trait.ELEMENTWISE, Trait.MOVES, Trait.CORRECTLY_ROUNDED, "BatchNormalization"),
    *("Resize", "Upsample", "GridSample", "MaxRoiPool", "MaxUnpool"),
)
# A total of whole numbers is whole, and so sits on a jump as they do. It is no nearer to a pole.
_TOTALS = (
    *(Trait.REDUCTION, "CumSum", "CumProd", "Col2Im", "RoiAlign", "DFT", "Det"),
    *("AveragePool", "GlobalAveragePool", "LpPool", "GlobalLpPool"),
)
# These give totals too, unless an operand was trained. A blur or a permutation was not.
_PRODUCTS = "MatMul", "Gemm", "Einsum", "Conv", "ConvTranspose"
_FINEST_FRACTION = 1 / 256
_LEAST_LEVELS = 8
_TRANSFORMS = [3, 3], [4, 4]  # of colours or coordinates, which a second one may undo


def ahead_of_steps(model: Model, *, poles: bool = True) -> set[Value]:
    """The floats that reach a step through operators that work on each element or move it.

    Without `poles`, a step that is smooth away from one point, as a divisor is, does not count.
    Nor does a periodic function, which is smooth until its input is huge.
    """
    callers: defaultdict[Graph, list[Node]] = defaultdict(list)
    at_jumps: list[Value] = []
    at_poles: list[Value] = []
    for node in model.walk():
        for graph in _bodies(node, model):
            callers[graph].append(node)
        at_poles += node.inputs if has_trait(node, Trait.PERIODIC) else ()
        (at_poles if has_trait(node, Trait.POLE) else at_jumps).extend(_stepped_inputs(node, model))
    reaching = _sources(at_jumps, _keeps_whole_numbers, callers, model)
    return reaching | _sources(at_poles, _carries, callers, model) if poles else reaching


def is_reproducible(node: Node) -> bool:
    """Whether every runtime gives the same floats, to the last bit.

    None promises that for Exp or for a long sum, and some keep 16-bit floats wider between nodes.
    """
    floats = [v.element for v in node.outputs if v.element and v.element.kind == "float"]
    if not floats or has_trait(node, Trait.MOVES):
        return True
    return has_trait(node, Trait.CORRECTLY_ROUNDED) and all(e.bits >= 32 for e in floats)


def _carries(node: Node) -> bool:
    if is_a(node, "Einsum") and len(node.inputs) > 1:
        operands, _, result = str(node.attribute("equation")).partition("->")
        return set(filter(str.isalpha, operands)) <= set(result)
    return is_a(node, *_CARRYING, "Einsum")


def _keeps_whole_numbers(node: Node) -> bool:
    if is_a(node, *_PRODUCTS):
        return _carries(node) or not any(map(_is_trained, node.inputs[:2]))
    return _carries(node) or is_a(node, *_TOTALS)


def _is_trained(value: Value) -> bool:
    """Whether it is a weight that neither averages nor holds plain fractions alone."""
    while (maker := value.producer) and is_a(maker, Trait.REARRANGES, "Cast", "CastLike"):
        value = maker.inputs[0]
    if maker and is_a(maker, "DequantizeLinear"):
        levels, scale = maker.inputs[:2]
        return _has_part(levels, _are_many) and _has_part(scale, _has_odd_fractions)
    sizes = [size for size in value.shape or () if size != 1]
    return is_float(value) and sizes not in _TRANSFORMS and _has_part(value, _are_irregular)


def _has_part(value: Value, test: Callable[[Array], bool]) -> bool:
    """A trained weight passes at its start, and the rest of it is not read."""
    weight = value.constant
    if weight is None or is_sparse(weight):
        return False
    return any(test(part) for piece in weight.pieces() for part in (piece.flat[:64], piece))


def _are_irregular(numbers: Array) -> bool:
    return bool(np.any(numbers < 0)) and _has_odd_fractions(numbers)


def _has_odd_fractions(numbers: Array) -> bool:
    return bool(np.any(numbers[np.isfinite(numbers)] % _FINEST_FRACTION))


def _are_many(levels: Array) -> bool:
    """A selection or a box filter has few levels."""
    return len(np.unique(levels)) >= _LEAST_LEVELS


def _sources(
    pending: list[Value],
    passes_on: Callable[[Node], bool],
    callers: Mapping[Graph, list[Node]],
    model: Model,
) -> set[Value]:
    """The way leads into and out of subgraphs and functions, where any input reaches any output."""
    reaching: set[Value] = set()
    entered: set[Graph] = set()
    while pending:
        value = pending.pop()
        if value in reaching or (value.element is not None and value.element.kind != "float"):
            continue
        reaching.add(value)
        if (maker := value.producer) is not None:
            pending += maker.inputs if passes_on(maker) or maker.subgraphs else ()
            pending += maker.inputs[2:] if is_a(maker, "Gemm", "Conv") else ()  # a bias
            pending += (result for graph in _bodies(maker, model) for result in graph.outputs)
        elif value.is_input and (body := value.graph) and body in callers and body not in entered:
            entered.add(body)
            pending += (given for caller in callers[body] for given in caller.inputs)
            if any(caller.subgraphs for caller in callers[body]):
                pending += body.outputs  # a loop feeds them back
    return reaching


def _bodies(node: Node, model: Model) -> Sequence[Graph]:
    called = model.function_called_by(node)
    return [called] if called else node.subgraphs


def _stepped_inputs(node: Node, model: Model) -> Iterable[Value]:
    if not has_trait(node, Trait.STEP):
        is_known = node.schema or operator_of(node).shape_rule or model.function_called_by(node)
        return () if is_known else node.inputs
    match node.domain, node.op_type:
        case "", "Cast" | "CastLike":
            result = node.output.element
            is_smooth = result is not None and result.kind == "float" and result.bits >= 16
            return () if is_smooth else node.inputs[:1]
        case "", "Div" | "Resize" | "Upsample" | "GridSample" | "RoiAlign" | "MaxRoiPool":
            return node.inputs[1:]
        case "", "Pow":
            powers = known_values(node.inputs[1])
            is_polynomial = powers and all(
                isinstance(p, int | float) and p in range(64) for p in powers
            )
            return () if is_polynomial else node.inputs
    return node.inputs

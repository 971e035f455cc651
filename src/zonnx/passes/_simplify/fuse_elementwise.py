"""Elementwise nodes in a row that one can stand for are merged."""

import math

import numpy as np

from zonnx._graph.node import Node
from zonnx._graph.value import Value
from zonnx.ops._registry import Trait
from zonnx.passes._editor import Editor
from zonnx.passes._facts import is_float, is_read_once, made_by, operand, single_number
from zonnx.passes._rounding import is_reproducible
from zonnx.passes._rules import BuiltInRules
from zonnx.passes.pattern import op as p
from zonnx.passes.pattern import product

fuse_elementwise = BuiltInRules("fuse_elementwise")
rule = fuse_elementwise.on

_CLAMPS = "Relu", "Clip", "Min", "Max"
_SMALL_TOTAL = 16
_RAMP = p.Clip(p.Add("x", 3), 0, 6)


def _is_single_or_half(x: Value) -> bool:
    """Runtimes have few activations for other types, and attributes would round a double."""
    return x.element is not None and x.element.name in ("FLOAT", "FLOAT16")


@rule(p.Div(_RAMP, 6) | p.Mul(_RAMP, 1 / 6))
def hard_sigmoid(op: Editor, node: Node, *, x: Value) -> Value | None:
    fits = _is_single_or_half(x) and op.may_round
    return op.HardSigmoid(x, alpha=1 / 6, beta=0.5) if fits else None


@rule(product(1 / 6, "x", _RAMP))
def hard_swish_of_ramp(op: Editor, node: Node, *, x: Value) -> Value | None:
    if not _is_single_or_half(x) or not op.may_round:
        return None
    return op.Mul(x, op.HardSigmoid(x, alpha=1 / 6, beta=0.5))


@rule(p.Mul("x", p.HardSigmoid("x", name="gate")))
def hard_swish(op: Editor, node: Node, *, x: Value, gate: Node) -> Value | None:
    slope_fits = math.isclose(gate.attribute("alpha"), 1 / 6, rel_tol=3e-7)
    fits = slope_fits and gate.attribute("beta") == 0.5 and op.may_round
    return op.HardSwish(x) if fits else None


@rule(p.Mul("x", p.Reciprocal("root") | p.Div(1, "root")))
def division_by_root(op: Editor, node: Node, *, x: Value, root: Value) -> Value | None:
    """The reciprocal of a square root cannot overflow, so dividing changes only the rounding."""
    return op.Div(x, root) if made_by(root, "Sqrt") and op.may_round else None


@rule(*_CLAMPS)
def clamps(op: Editor, node: Node) -> Value | None:
    inner = made_by(node.inputs[0], *_CLAMPS)
    if not inner or node.opset < 11 or not is_read_once(inner.output):
        return None
    x, first, second = inner.inputs[0], _bounds(inner), _bounds(node)
    if not first or not second or not _is_single_or_half(x):
        return None
    low, high = (min(max(bound, second[0]), second[1]) for bound in first)
    # Clip's default bounds are finite, and would stop an infinity.
    if not math.isfinite(low) or not math.isfinite(high):
        return None
    if 0 in (*first, *second) and not op.may_round:  # either zero is the larger of -0 and 0
        return None
    return op.Clip(x, op.constant(low, like=x), op.constant(high, like=x))


def _bounds(node: Node) -> tuple[float, float] | None:
    if node.op_type == "Relu":
        return 0, math.inf
    if node.op_type == "Clip":
        low, high = operand(node, 1, (-math.inf,)), operand(node, 2, (math.inf,))
        return (low[0], high[0]) if low and high and low[0] <= high[0] else None
    bound = single_number(node.inputs[1], [node]) if len(node.inputs) == 2 else None
    if bound is None or math.isnan(bound):
        return None
    return (bound, math.inf) if node.op_type == "Max" else (-math.inf, bound)


@rule("Mul", "Div")
def factors(op: Editor, node: Node) -> Value | None:
    steps = _two_steps(node, "Mul", "Div")
    if steps is None:
        return None
    x, numbers = steps
    if not all(1e-12 < abs(number) < 1e12 for _, number in numbers):
        return None
    first, second = (number if op_type == "Mul" else 1 / number for op_type, number in numbers)
    # If one grows the value and the other shrinks it, it may overflow or underflow in between.
    if (abs(first) - 1) * (abs(second) - 1) < 0 or not op.may_round:
        return None
    return op.Mul(x, op.constant(first * second, like=x))


@rule("Add", "Sub")
def terms(op: Editor, node: Node) -> Value | None:
    steps = _two_steps(node, "Add", "Sub")
    if steps is None:
        return None
    x, numbers = steps
    first, second = (number if op_type == "Add" else -number for op_type, number in numbers)
    # Terms of opposite signs are a way to round, and a large term would swallow a small one.
    alike = first * second > 0 and 1 / 16 <= first / second <= 16
    if not alike or not abs(first + second) < float(np.finfo(np.float32).max) or not op.may_round:
        return None
    # The value may cancel a large total, and leave only the error with which that is stored.
    total = first + second
    if abs(total) > _SMALL_TOTAL and float(np.float32(total)) - first != second:
        return None
    return op.Add(x, op.constant(total, like=x))


def _two_steps(node: Node, *op_types: str) -> tuple[Value, list[tuple[str, float]]] | None:
    """If `node` and the node before it each apply one number to a float: it, and what they do."""
    x, steps = node.output, []
    if x.element is None or x.element.name not in ("FLOAT", "DOUBLE"):
        return None
    for _ in range(2):
        step = made_by(x, *op_types)
        if step is None or (step is not node and not is_read_once(x)):
            return None
        x, other = step.inputs
        if step.op_type in ("Add", "Mul") and x.is_constant:
            x, other = other, x
        if (number := single_number(other, [step])) is None:
            return None
        steps.append((step.op_type, number))
    return x, steps


@rule("Where")
def negated_condition(op: Editor, node: Node) -> Value | None:
    condition, chosen, other = node.inputs
    inner = made_by(condition, "Not")
    # Runtimes may keep the sign of a zero on one side only.
    return op.Where(inner.inputs[0], other, chosen) if inner and op.may_round else None


@rule(Trait.BROADCASTS)
def needless_expansion(op: Editor, node: Node) -> Value | None:
    """An Expand to a shape that the node's other inputs bring about anyway."""
    # Operators of any number of inputs broadcast from opset 8 on.
    if len(node.inputs) > 3 or node.opset < 8 or node.output.shape is None:
        return None
    # Runtimes have separate kernels for a scalar, and take other integer powers through doubles.
    if node.op_type == "Pow" and not is_float(node.output):
        return None
    for index, x in enumerate(node.inputs):
        expand = made_by(x, "Expand")
        if expand and is_read_once(x) and (is_reproducible(node) or op.may_round):
            inputs = *node.inputs[:index], expand.inputs[0], *node.inputs[index + 1 :]
            result: Value = op.call(node.op_type, *inputs, **node.attributes)
            if result.shape == node.output.shape:
                return result
    return None

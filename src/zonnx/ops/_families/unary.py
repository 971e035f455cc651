"""Mathematical functions of one element."""

from collections.abc import Callable

import numpy as np

from zonnx import _core
from zonnx._graph.value import Value
from zonnx.ops._arrays import Array, cast_like, widened
from zonnx.ops._families import _exact as exact
from zonnx.ops._families._wider_types import (
    at_least_float32,
    cast_back,
    cast_to,
    gained_types,
    has_kind,
)
from zonnx.ops._registry import (
    Trait,
    downgrade,
    kernel,
    same_meaning,
    shape_rule,
    trait,
    upgrade,
    value_rule,
)
from zonnx.ops._rewrite import Rewriter
from zonnx.ops._shapes import same_as_input


def erf(x: Array, *, overwrite: bool = False) -> Array:
    """NumPy has none. The result is float32 if `x` is, and otherwise float64."""
    source = np.require(x, np.float32 if x.dtype == np.float32 else np.float64, ["C", "A"])
    result = source if overwrite else np.empty_like(source)
    _core.erf(source, result)
    return result


_TRIGONOMETRIC: dict[str, np.ufunc] = {
    "Sin": np.sin,
    "Cos": np.cos,
    "Tan": np.tan,
    "Asin": np.arcsin,
    "Acos": np.arccos,
    "Atan": np.arctan,
    "Sinh": np.sinh,
    "Cosh": np.cosh,
    "Asinh": np.arcsinh,
    "Acosh": np.arccosh,
    "Atanh": np.arctanh,
}
_ORIGINAL: dict[str, np.ufunc] = {
    "Abs": np.absolute,
    "Neg": np.negative,
    "Floor": np.floor,
    "Ceil": np.ceil,
    "Reciprocal": np.reciprocal,
    "Sqrt": np.sqrt,
    "Exp": np.exp,
    "Log": np.log,
    "Tanh": np.tanh,
}
_FUNCTIONS: dict[str, Callable[[Array], Array]] = {
    **_ORIGINAL,
    **_TRIGONOMETRIC,
    "Round": np.rint,
    "Sign": np.sign,
    "Expm1": np.expm1,
    "Log1p": np.log1p,
    "Erf": erf,
}
FAMILY = tuple(_FUNCTIONS)
_STAIRCASES = "Floor", "Ceil", "Round", "Sign"
# These have a pole, or a domain beyond whose end they give NaN.
_SINGULAR = "Reciprocal", "Log", "Log1p", "Sqrt", "Tan", "Asin", "Acos", "Acosh", "Atanh"

trait(Trait.ELEMENTWISE, *FAMILY)
trait(Trait.IDEMPOTENT, "Abs", *_STAIRCASES)
trait(Trait.SELF_INVERSE, "Neg")
trait(Trait.STEP, *_STAIRCASES)
trait(Trait.POLE, *_SINGULAR)
trait(Trait.PERIODIC, "Cos", "Sin", "Tan")
trait(Trait.CORRECTLY_ROUNDED, *_STAIRCASES, "Sqrt", "Reciprocal", "Neg", "Abs")


def _as_kernel(function: Callable[[Array], Array]) -> Callable[[Array], Array]:
    return lambda x: cast_like(function(widened(x)), x)


for _name, _function in _FUNCTIONS.items():
    kernel(_name)(_as_kernel(_function))

shape_rule(*FAMILY)(same_as_input)
value_rule("Abs")(exact.each(exact.absolute, 1))
value_rule("Neg")(exact.each(exact.negate, 1))
value_rule("Floor")(exact.each(exact.floor, 1))
value_rule("Ceil")(exact.each(exact.ceil, 1))
value_rule("Sqrt")(exact.each(exact.square_root, 1))

same_meaning(*_ORIGINAL, at=[6, 13])
same_meaning("Sign", at=[13])
gained_types(*_TRIGONOMETRIC, "Round", at=22, bfloat16="float")


@upgrade("Erf", to=13)
def erf_of_integers(op: Rewriter, x: Value) -> Value | None:
    if not has_kind(x, "int", "uint"):
        return None
    return cast_back(op, op.same(cast_to(op, x, "double")), x)


@downgrade("Expm1", below=29)
def expm1_by_tanh(op: Rewriter, x: Value) -> Value:
    """tanh(x / 2) is (exp(x) - 1) / (exp(x) + 1), and nothing cancels in it."""
    wide = at_least_float32(op, x)
    half_angle = op.Tanh(op.Mul(wide, op.constant(0.5, like=wide)))
    return cast_back(op, op.Mul(half_angle, op.Add(op.Exp(wide), op.constant(1, like=wide))), x)


@downgrade("Log1p", below=29)
def log1p_by_log(op: Rewriter, x: Value) -> Value:
    """Scales the logarithm of the rounded sum by how much of `x` the rounding kept."""
    wide = at_least_float32(op, x)
    one = op.constant(1, like=wide)
    total = op.Add(wide, one)
    corrected = op.Mul(op.Log(total), op.Div(wide, op.Sub(total, one)))
    is_own_logarithm = op.Or(op.Equal(total, one), op.IsInf(wide, detect_negative=0))
    return cast_back(op, op.Where(is_own_logarithm, wide, corrected), x)


@downgrade("Round", below=11)
def round_by_floor(op: Rewriter, x: Value) -> Value:
    half = op.constant(0.5, like=x)
    below = op.Floor(x)
    fraction, halved = op.Sub(x, below), op.Mul(below, half)
    is_odd = op.Greater(halved, op.Floor(halved))
    goes_up = op.Or(op.Greater(fraction, half), op.And(is_odd, op.Not(op.Less(fraction, half))))
    # Unlike a plain sum, this takes -0.3 to -0.
    return op.Neg(op.Sub(op.Neg(below), cast_back(op, goes_up, x)))


@downgrade("Sign", below=9)
def sign_by_comparison(op: Rewriter, x: Value) -> Value:
    zero = op.constant(0, like=x)
    sign = op.Sub(cast_back(op, op.Greater(x, zero), x), cast_back(op, op.Less(x, zero), x))
    # Clipping to zero keeps a NaN.
    return op.Add(sign, op.Clip(x, zero, zero)) if has_kind(x, "float") else sign


@downgrade("Cosh", below=9)
def cosh_by_exp(op: Rewriter, x: Value) -> Value:
    """Halves before it squares, since exp(x) overflows a little sooner than cosh(x)."""
    half = op.constant(0.5, like=x)
    root = op.Exp(op.Mul(x, half))
    return op.Add(op.Mul(op.Mul(root, half), root), op.Div(op.Div(half, root), root))


@downgrade("Sinh", below=9)
def sinh_by_cosh(op: Rewriter, x: Value) -> Value:
    return op.Mul(op.Tanh(x), cosh_by_exp(op, x))

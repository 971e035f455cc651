"""Masks and biases, in a form under which Attention does what Softmax did."""

import numpy as np

from zonnx._dims import Dim
from zonnx._graph.value import Value
from zonnx.ops._rewrite import NotExpressible, known_shape
from zonnx.passes._editor import Editor
from zonnx.passes._facts import made_by, single_number
from zonnx.passes._simplify.attention.formulas import Affine, Threshold, formula_of
from zonnx.passes._simplify.attention.magnitudes import constants_in
from zonnx.passes._simplify.attention.sizes import Nonempty

# Adding a number this low leaves nothing of a modest score, and its key gets no weight.
HIDING = -1e37
# Terms up to this change a sum's rounding little.
_SMALL_TERM = 128


def is_zero(op: Editor, term: Value, nonempty: Nonempty) -> bool:
    return op._remembered(formula_of, term, nonempty) == Affine(0)


def causal_offset(op: Editor, mask: Value, nonempty: Nonempty, hiding: float) -> Dim | None:
    """The `n` for which the mask shows query `i` the keys up to `i + n`, at every size.

    The other keys must get `hiding` or less. The result is a size as `nonempty.raised` gives it.
    """
    formula = op._remembered(formula_of, mask, nonempty)
    for side in (formula, formula.turned()) if isinstance(formula, Threshold) else ():
        if side.slopes == {-2: 1, -1: -1} and side.above == 0 and side.below <= hiding:
            offset: Dim = side.level.offset
            return offset
    return None


def summed(op: Editor, terms: list[Value]) -> Value | None:
    """Two terms may be added to each other first if both are small wherever they do not hide.

    A larger one rounds the scores coarsely, so the other must be zero.
    """
    if len(terms) < 2:
        return next(iter(terms), None)
    peaks = list(map(_peak_where_shown, terms))
    if min(peaks) > 0 and max(peaks) > _SMALL_TERM:
        raise NotExpressible("the bias and the mask might cancel, or round each other")
    return op.Add(*terms)


def _peak_where_shown(term: Value) -> float:
    """The largest magnitude that the term may have where it does not hide a key."""
    if (arrays := constants_in(term)) is not None:
        shown = (np.abs(array[~(array <= HIDING)]).astype(np.float64) for array in arrays)
        return max((np.nan_to_num(part, nan=np.inf).max(initial=0) for part in shown), default=0)
    # In `(1 - mask) * lowest`, the difference is 0 or far from it.
    product = made_by(term, "Mul")
    for x, factor in (product.inputs, product.inputs[::-1]) if product else ():
        difference = made_by(x, "Sub")
        if difference and single_number(difference.inputs[0], []) == 1:
            return 0 if (single_number(factor, []) or 0) <= HIDING else np.inf
    return np.inf


def picks_minus_infinity(mask: Value | None) -> bool:
    """For a whole row of it the standard gives zeros, but onnxruntime 1.23 and 1.24 give NaN."""
    arrays = constants_in(mask) if mask else None
    return any(-np.inf in array for array in arrays or ())


def with_whole_rows_kept(op: Editor, mask: Value, *, keep_nan: bool) -> Value:
    """A mask under which Attention does what Softmax does with a row that is masked out whole.

    Softmax of nothing but -inf is NaN, where Attention gives zeros. Runtimes disagree on whether
    the lowest float counts as -inf there, so the next one up, which masks as well, takes its place.
    Layers that share a mask come to share these nodes too.
    """
    if mask.element is None or not known_shape(mask):
        raise NotExpressible("the mask has no type, or no axis")
    lowest = np.array(mask.element.float_info().min)
    next_up = np.nextafter(lowest, np.zeros_like(lowest))
    arrays = constants_in(mask)
    if arrays is None or any(lowest in array for array in arrays):
        choice = made_by(mask, "Where")
        if choice and all(x.is_constant for x in choice.inputs[1:]):
            sides = (np.where(array == lowest, next_up, array) for array in arrays or ())
            mask = op.Where(choice.inputs[0], *sides)
        else:
            mask = op.Where(op.Equal(mask, lowest), next_up, mask)
    if keep_nan and (arrays is None or any(-np.inf in array for array in arrays)):
        peaks = op.ReduceMax(mask, [-1])
        mask = op.Add(mask, op.Sub(peaks, peaks))
    return mask

"""What can be said of an operator in a word, so that no pass needs a list of operators' names."""

from collections.abc import Iterable
from enum import Enum, auto


class Trait(Enum):
    """A property of an operator, which `zonnx.ops.trait` gives it.

    BROADCASTS implies ELEMENTWISE, and POLE implies STEP. Of VIEW, REARRANGES, MOVES and
    CORRECTLY_ROUNDED, each implies those after it.
    """

    ELEMENTWISE = auto()
    """Each element of the result depends only on the inputs' elements at its place."""
    BROADCASTS = auto()
    """It is elementwise, and all its inputs broadcast against each other as NumPy's do.

    The standard's operators do so from opset 7 on.
    """
    COMMUTATIVE = auto()
    """Two inputs may swap places."""
    IDEMPOTENT = auto()
    """It has one input and no attributes, and applying it twice is applying it once."""
    SELF_INVERSE = auto()
    """It has one input and no attributes, and applying it twice gives that input back."""
    VIEW = auto()
    """The result has the elements of the first input in the same order, in any shape."""
    REARRANGES = auto()
    """Every element of every result is an element of the first input."""
    MOVES = auto()
    """Every element of every result is an element of some input, or a zero that fills a gap.

    A scatter whose `reduction` attribute asks for arithmetic is the exception.
    """
    REDUCTION = auto()
    """It combines the elements along some axes, which `keepdims` keeps with a size of 1."""
    CONVOLUTION = auto()
    """It slides filters over the axes from the third on, and fails if they do not fit once."""
    STEP = auto()
    """The last bit of a float input, or the sign of a zero, can change the result by much.

    Floor, the comparisons and ArgMax are steps, and so are operators with a pole, such as Log.
    """
    POLE = auto()
    """It is a step only near a point where it is infinite or its domain ends, as Log is near 0."""
    PERIODIC = auto()
    """The error of its result grows with the size of its input, as that of Sin does."""
    CORRECTLY_ROUNDED = auto()
    """Its results are exact or rounded once, so every runtime gives the same bits."""
    RANDOM = auto()
    """The same inputs may give other results."""
    QUANTIZER = auto()
    """Runtimes look for it to choose integer kernels, so it is neither folded nor merged."""
    WIDE_ACCUMULATION = auto()
    """It adds up many elements, which for 16-bit floats must be done in float32."""

    __hash__ = object.__hash__  # Enum's own is written in Python, and passes test traits often.


# In this order, one walk over the pairs finds all that follows from a trait.
_IMPLICATIONS = (
    (Trait.BROADCASTS, Trait.ELEMENTWISE),
    (Trait.VIEW, Trait.REARRANGES),
    (Trait.REARRANGES, Trait.MOVES),
    (Trait.MOVES, Trait.CORRECTLY_ROUNDED),
    (Trait.POLE, Trait.STEP),
)


def with_implied(traits: Iterable[Trait]) -> frozenset[Trait]:
    closure = set(traits)
    for narrower, wider in _IMPLICATIONS:
        if narrower in closure:
            closure.add(wider)
    return frozenset(closure)

"""Every claim of the algebra is checked by putting integers in the place of its symbols."""

import itertools
import operator
import pickle
import random

import pytest

from zonnx import _dims
from zonnx._dims import Expr

NAMES = "a", "b", "c"
a, b, c = SYMBOLS = tuple(map(_dims.symbol, NAMES))
POINTS = [*itertools.product([0, 1, 2, 7], repeat=3), (3, 5, 11), (64, 13, 1000), (6, 6, 6)]


def integer_broadcast(x, y):
    if min(x, y) < 0 or (x != y and 1 not in (x, y)):
        raise ZeroDivisionError  # It has no result either.
    return y if x == 1 else x


OPERATIONS = [
    *[(f, f) for f in (operator.add, operator.sub, operator.mul, operator.floordiv, operator.mod)],
    (_dims.minimum, min),
    (_dims.maximum, max),
    (_dims.ceil_div, lambda x, y: -(-x // y)),
    (_dims.broadcast, integer_broadcast),
    (_dims.otherwise, lambda x, y: x or y),
]


def defined(function, x, y):
    try:
        return None if x is None or y is None else function(x, y)
    except ZeroDivisionError:
        return None


def random_dim(rng, depth):
    """An expression, and its value at each point: None where it has none."""
    if depth == 0 or rng.random() < 0.15:
        if rng.random() < 0.4:
            number = rng.choice([-3, -1, 0, 1, 1, 2, 2, 3, 4, 6])
            return number, [number] * len(POINTS)
        index = rng.randrange(3)
        return SYMBOLS[index], [point[index] for point in POINTS]
    (left, xs), (right, ys) = random_dim(rng, depth - 1), random_dim(rng, depth - 1)
    symbolic, plain = rng.choice(OPERATIONS)
    values = [defined(plain, x, y) for x, y in zip(xs, ys, strict=True)]
    if all(value is None for value in values):
        return left, xs
    return symbolic(left, right), values


def cases(seed):
    rng = random.Random(seed)
    return [random_dim(rng, rng.randint(1, 4)) for _ in range(80)]


@pytest.mark.parametrize("seed", range(8))
def test_expressions_have_the_value_of_the_arithmetic_that_made_them(seed):
    for dim, values in cases(seed):
        low, high = _dims.bounds(dim)
        text = compile(_dims.to_text(dim), "dim", "eval") if _dims.is_exact(dim) else None
        for index, (point, value) in enumerate(zip(POINTS, values, strict=True)):
            if value is None:
                continue
            assert low <= value <= high, (dim, point)
            if text:
                assert eval(text, dict(zip(NAMES, point, strict=True))) == value, (dim, point)
            if text and index % 8 == 0:
                assert _dims.substitute(dim, dict(zip(SYMBOLS, point, strict=True))) == value


@pytest.mark.parametrize("seed", range(8))
def test_what_is_called_certain_holds_everywhere(seed):
    for (left, xs), (right, ys) in itertools.pairwise(cases(seed)):
        pairs = [pair for pair in zip(xs, ys, strict=True) if None not in pair]
        if _dims.at_most(left, right):
            assert all(x <= y for x, y in pairs), (left, right)
        if _dims.differ(left, right):
            assert all(x != y for x, y in pairs), (left, right)
        if _dims.divide_exactly(left, right) is not None:
            assert all(x % y == 0 for x, y in pairs if y), (left, right)


@pytest.mark.parametrize(
    ("dim", "text"),
    [
        ((a + b) * c - b * c, "a * c"),
        (a * b * 20 // (a * b), "20"),
        (((a - 1) // 2 + 1 - 1) // 2 + 1, "(a + 3) // 4"),
        ((4 * a + 2) % 2, "0"),
        (_dims.minimum(a, a + b), "a"),
        (_dims.broadcast(a, b), "(a if a != 1 else b)"),
        (_dims.broadcast(a, _dims.minimum(a, 512)), "a"),
        (_dims.otherwise(3 * a, a * b), "3 * a"),
        (_dims.broadcast(a, _dims.otherwise(a, 8)), "a"),
    ],
)
def test_simplest_form(dim, text):
    assert _dims.to_text(dim) == text


def test_growth_ends_in_a_fresh_symbol():
    squared = doubled = a + b
    for _ in range(200):
        squared, doubled = squared * squared + 1, doubled + doubled
    assert isinstance(squared, Expr)
    assert not _dims.is_exact(squared)
    assert not _dims.is_exact(doubled)


def test_a_pickled_expression_is_the_same_one():
    dim = _dims.minimum(a, 512) * b + (c + 1) // 2
    assert pickle.loads(pickle.dumps(dim)) is dim


def test_parsing_takes_only_arithmetic_over_known_names():
    assert _dims.parse("a + 2*max(b, 1)", NAMES) == a + 2 * _dims.maximum(b, 1)
    for text in "d + 1", "a b", "a / 2", "a // 0", "print(a)", "a.real", "(" * 300, "a\0":
        assert _dims.parse(text, NAMES) is None

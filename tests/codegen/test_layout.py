"""Breaking a line leaves its meaning as it is."""

import ast
import random

import pytest

from zonnx.codegen._python.layout import wrapped

FORMS = [
    "function({}, {}, key={})",
    "[{}, {}]",
    "[{}]",
    "({},)",
    "({} + {})",
    "table[{}]",
    "table[{}, {}]",
    "{{'a for b, (c': {}}}",
    "[{} for _ in range({})]",
    "[*({} for i, j in {}), {}]",
    "total({} for _ in {})",
]


def expression(rng, depth):
    if not depth:
        return "n" * rng.randint(1, 30)
    return rng.choice(FORMS).format(*(expression(rng, rng.randrange(depth)) for _ in range(3)))


@pytest.mark.parametrize("seed", range(10))
def test_any_expression_parses_to_the_same_tree(seed):
    rng = random.Random(seed)
    for _ in range(100):
        line = f"result = {expression(rng, 6)}"
        assert ast.dump(ast.parse("\n".join(wrapped(line)))) == ast.dump(ast.parse(line))

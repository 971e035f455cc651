"""A custom operator with two versions: Snake, the activation x + sin(alpha x)^2 / alpha.

zonnx ops check --ops examples/snake.py
zonnx ops show Snake --ops examples/snake.py
"""

import numpy as np

from zonnx import ops

SNAKE = "com.example.Snake"

ops.signature(
    SNAKE,
    since=1,
    doc="x + sin(alpha x)^2 / alpha, for each element.",
    inputs={"x": "T"},
    outputs={"y": "T"},
    attributes={"alpha": 1.0},
    types={"T": ["float", "double"]},
)

# Version 2 takes alpha as an input, so that it can be learnt and differ among channels. With
# `became_input`, each part below serves both versions, and the converter knows both ways.
ops.signature(SNAKE, since=2, inputs={"x": "T", "alpha": "T"}, attributes={"alpha": None})
ops.became_input(SNAKE, at=2, alpha=1)


@ops.shape_rule(SNAKE)
def snake_shape(x, alpha):
    return x.with_shape(ops.broadcast_shapes(x.dims, alpha.dims))


@ops.kernel(SNAKE)
def snake(x, alpha):
    return x + np.sin(alpha * x) ** 2 / alpha


@ops.function_body(SNAKE)
def snake_body(op, x, alpha):
    alpha = op.CastLike(alpha, x)  # In version 1 it is a float attribute, whatever T is.
    wave = op.Sin(op.Mul(alpha, x))
    return op.Add(x, op.Div(op.Mul(wave, wave), alpha))


@ops.downgrade(SNAKE, below=2)
def scale_around_snake(op, x, alpha):
    """Snake(x, alpha) is Snake(alpha x, 1) / alpha. One stored number can be the attribute."""
    if alpha.array is not None and alpha.rank == 0:
        return None
    return op.Div(op.same(op.Mul(x, alpha), alpha=1.0), alpha)


@ops.samples(SNAKE)
def snake_samples(rng):
    x = rng.standard_normal((2, 3, 5)).astype(np.float32)
    per_channel = rng.uniform(0.5, 2, (3, 1)).astype(np.float32)
    yield ops.Sample("default", [x], opset=1)
    yield ops.Sample("double", [x.astype(np.float64)], {"alpha": 2.5}, opset=1)
    yield ops.Sample("per_channel", [x, per_channel])
    yield ops.Sample("stored_number", [x, np.float32(3)], constants=[1])
    yield ops.Sample("empty", [x[:0], per_channel])

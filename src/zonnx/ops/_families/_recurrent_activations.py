"""The activation functions that RNN, GRU and LSTM name in their attributes."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from zonnx.ops._arrays import Array
from zonnx.ops._shapes import require

Activation = Callable[[Array], Array]

# Each function, with the defaults of the alpha and beta that it takes.
_FUNCTIONS: dict[str, tuple[Callable[..., Any], tuple[float, ...]]] = {
    "relu": (lambda x: np.maximum(x, 0), ()),
    "tanh": (np.tanh, ()),
    "sigmoid": (lambda x: 0.5 * np.tanh(0.5 * x) + 0.5, ()),
    "softsign": (lambda x: x / (1 + np.abs(x)), ()),
    "softplus": (lambda x: np.logaddexp(x, 0), ()),
    "leakyrelu": (lambda x, alpha: np.where(x >= 0, x, alpha * x), (0.01,)),
    "thresholdedrelu": (lambda x, alpha: np.where(x >= alpha, x, 0), (1.0,)),
    "elu": (lambda x, alpha: np.where(x >= 0, x, alpha * np.expm1(np.minimum(x, 0))), (1.0,)),
    "affine": (lambda x, alpha, beta: alpha * x + beta, (1.0, 0.0)),
    "scaledtanh": (lambda x, alpha, beta: alpha * np.tanh(beta * x), (1.0, 1.0)),
    "hardsigmoid": (lambda x, alpha, beta: np.clip(alpha * x + beta, 0, 1), (0.2, 0.5)),
}


def activations_of(
    names: Sequence[str] | None,
    defaults: Sequence[str],
    directions: int,
    alphas: Sequence[float],
    betas: Sequence[float],
) -> list[list[Activation]]:
    """The functions of each direction. Only those that take an alpha or a beta use one up."""
    count = len(defaults)
    names = names or [*defaults] * directions
    needed = count * directions
    # RNN's default has two names whatever the direction, so spare ones are no fault.
    require(len(names) >= needed, f"activations has {len(names)} names, but needs {needed}")
    supplies = iter(alphas), iter(betas)
    functions = [_bound(name, supplies) for name in names[:needed]]
    return [functions[start : start + count] for start in range(0, needed, count)]


def clipped(function: Activation, limit: float | None) -> Activation:
    return function if limit is None else lambda x: function(np.clip(x, -limit, limit))


def _bound(name: str, supplies: Sequence[Iterator[float]]) -> Activation:
    require(name.lower() in _FUNCTIONS, f"{name!r} is not an activation function")
    function, defaults = _FUNCTIONS[name.lower()]
    parameters = [
        next(supply, default) for default, supply in zip(defaults, supplies, strict=False)
    ]
    return lambda x: function(x, *parameters)

"""How far a model's own outputs move with the last bits of its inputs.

An invented input can meet a spot where a deep network amplifies rounding, or a sum cancels. No two
runtimes agree there, so a difference of that size is no fault.
"""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from zonnx._graph.graph import Model
from zonnx._graph.value import Value
from zonnx._graph.weights import Array
from zonnx._runtime.stepper import Runtime

_TRIALS = 4
_LAST_PLACES = 2
_MARGIN = 16
# Beyond this share of an output's size, or of 0.01 if it cancels, no difference is excused.
_MOST_SHARE, _LEAST_SIZE = 0.02, 0.01


def rounding_noise(
    model: Model, feeds: Mapping[str, Any], outputs: Collection[Value], runtime: Runtime
) -> dict[Value, Array]:
    """For each element of these outputs, a difference that rounding can explain."""
    floats = {name: fed for name, fed in feeds.items() if _is_precise(fed)}
    if not floats:
        return {}

    def results_on(changed: Mapping[str, Array]) -> dict[Value, Array]:
        results = runtime(model, {**feeds, **changed})
        return {value: x for value, x in results if value in outputs and _is_precise(x)}

    rng, plain = np.random.default_rng(0), results_on({})
    noise = {value: np.zeros_like(x) for value, x in plain.items()}
    for _ in range(_TRIALS if plain else 0):
        moved = results_on({name: _jittered(fed, rng) for name, fed in floats.items()})
        for value, x in moved.items():
            if x.shape == plain[value].shape:
                with np.errstate(all="ignore"):
                    gap = np.nan_to_num(np.abs(x - plain[value]), posinf=0)
                    noise[value] = np.maximum(noise[value], _MARGIN * gap)
    return {value: np.minimum(gaps, _most_noise(plain[value])) for value, gaps in noise.items()}


def _most_noise(result: Array) -> Array:
    sizes = np.nan_to_num(np.abs(result), posinf=0)
    usual = float(np.median(sizes)) if sizes.size else 0
    return np.asarray(_MOST_SHARE * np.maximum(sizes, max(usual, _LEAST_SIZE)))


def _is_precise(result: Any) -> bool:
    return isinstance(result, np.ndarray) and result.dtype in (np.float32, np.float64)


def _jittered(fed: Array, rng: "np.random.Generator") -> Array:
    """A whole number, such as a mask's, was never rounded."""
    places = rng.integers(-_LAST_PLACES, _LAST_PLACES + 1, fed.shape, np.int8)
    return np.asarray(fed + places * np.spacing(fed) * (fed != np.round(fed)), fed.dtype)

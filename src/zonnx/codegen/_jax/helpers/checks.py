"""Compiled code cannot raise, so an index that is out of range spoils the model's outputs."""

from collections.abc import Callable
from contextvars import ContextVar
from functools import cache, wraps
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array


def checked(result: Array, indices: Any, size: int, lowest: int | None = None) -> Array:
    """JAX clamps an index that is out of range. This raises, or if compiled spoils the result."""
    indices = indices if isinstance(indices, jax.core.Tracer) else np.asarray(indices)
    is_valid = ((indices >= (-size if lowest is None else lowest)) & (indices < size)).all()
    _, may_be_skipped = noted_checks().get(([], False))
    if not (isinstance(is_valid, jax.core.Tracer) or is_valid or may_be_skipped):
        raise IndexError(f"an index is out of range for a size of {size}")
    note_check(is_valid)
    return spoiled_unless(is_valid, result)


def spoiled_unless(is_valid: Any, x: Array) -> Array:
    if not isinstance(is_valid, jax.core.Tracer) and is_valid:
        return x
    if jnp.issubdtype(x.dtype, jnp.inexact):
        return x * jnp.where(is_valid, 1, jnp.nan).astype(x.dtype)
    return jnp.where(is_valid, x, x.dtype.type(x.dtype != bool and jnp.iinfo(x.dtype).max))


def spoiled_by_bad_indices(function: Callable[..., Any]) -> Callable[..., Any]:
    """A NaN alone would not get past a comparison, an ArgMax or a quantizer."""

    @wraps(function)
    def run(*arguments: Any, **keywords: Any) -> Any:
        results, is_valid = with_validity(lambda: function(*arguments, **keywords), False)
        return jax.tree.map(lambda x: spoiled_unless(is_valid, x), results)

    return run


def with_validity(function: Callable[[], Any], may_be_skipped: bool = True) -> tuple[Any, Any]:
    """The function's results, and whether all the checks that it noted have passed."""
    earlier, _ = noted_checks().get(([], False))
    outer = noted_checks().set((list(earlier) if may_be_skipped else [], may_be_skipped))
    try:
        return function(), is_valid_so_far()
    finally:
        noted_checks().reset(outer)


def is_valid_so_far() -> Any:
    checks, _ = noted_checks().get(([], False))
    return jnp.stack(checks).all() if checks else True


def note_check(is_valid: Any) -> None:
    if isinstance(is_valid, jax.core.Tracer) or not is_valid:
        noted_checks().get(([], False))[0].append(is_valid)


@cache
def noted_checks() -> ContextVar[tuple[list[Any], bool]]:
    """The checks so far, and whether the code is a branch that is traced but may never run."""
    return ContextVar("checks")

"""Python's control flow where a condition is known, and JAX's where it is being traced."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax


def branch(condition: Array, if_true: Callable[[], Any], if_false: Callable[[], Any]) -> Any:
    if isinstance(condition, jax.core.Tracer):
        return lax.cond(condition.reshape(()), if_true, if_false)
    return if_true() if condition else if_false()


def repeat(step: Callable[..., Any], limit: Array | None, going: Any, *states: Any) -> Any:
    """`step` takes an index, True and the states, and gives whether to go on and the new states."""

    def goes_on(carry: Any) -> Array:
        return carry[1] if limit is None else carry[1] & (carry[0] < limit.reshape(()))

    def advance(carry: Any) -> Any:
        verdict, *results = step(*carry)
        return carry[0] + 1, jnp.reshape(verdict, ()), *results

    carry = jnp.zeros((), int), jnp.reshape(going, ()), *states
    while not isinstance(more := goes_on(carry), jax.core.Tracer):
        if not more:
            return carry[2:]
        carry = advance(carry)
    return lax.while_loop(goes_on, advance, carry)[2:]

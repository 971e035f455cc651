"""Python's control flow where a condition is known, and JAX's where it is being traced."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

from zonnx.codegen._jax.helpers.checks import is_valid_so_far, note_check, with_validity


def branch(condition: Array, if_true: Callable[[], Any], if_false: Callable[[], Any]) -> Any:
    if isinstance(condition, jax.core.Tracer):
        results, is_valid = lax.cond(
            condition.reshape(()), lambda: with_validity(if_true), lambda: with_validity(if_false)
        )
        note_check(is_valid)
        return results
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

    def advance_checked(pair: Any) -> Any:
        following, is_valid = with_validity(lambda: advance(pair[0]))
        return following, pair[1] & is_valid

    # With a value that a bad index has spoilt, the loop might never end.
    carry, is_valid = lax.while_loop(
        lambda pair: goes_on(pair[0]) & pair[1], advance_checked, (carry, is_valid_so_far())
    )
    note_check(is_valid)
    return carry[2:]

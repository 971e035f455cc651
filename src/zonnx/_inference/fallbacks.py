"""Reshape makes `seq or 768` of a computed `seq`. Where `seq` cannot be 0, that is just `seq`."""

from collections.abc import Callable

from zonnx import _dims
from zonnx._dims import Dim, Expr
from zonnx._graph.types import Type, dims_in, map_dims


def without_dead_fallbacks(type_: Type, is_never_zero: Callable[[Expr], bool]) -> Type:
    plain: dict[Expr, Dim] = {}
    for dim in dims_in(type_):
        if isinstance(dim, Expr) and (choices := _dims.alternatives(dim)):
            size, fallback = choices
            # A factor that the fallback shares makes both of them 0.
            own = (f for f in _dims.zero_factors(size) if _dims.divide_exactly(fallback, f) is None)
            if all(map(is_never_zero, own)):
                plain[dim] = size
    return map_dims(type_, lambda dim: _dims.substitute(dim, plain)) if plain else type_


def needs_an_empty_axis(size: Expr) -> bool:
    """Whether `size` is 0 only if one of its symbols is: true of `n + m`, and not of `n // 2`."""
    raised = {symbol: symbol + 1 for symbol in _dims.symbols_in(size) if symbol.bounds[0] == 0}
    return _dims.differ(_dims.substitute(size, raised), 0)

"""Compares the values that the runs of two models have in common."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from zonnx._graph.value import Value
from zonnx._runtime.values import describe
from zonnx._storage import element_types
from zonnx.cli._diff.changes import Comparison
from zonnx.cli._diff.stepping import Results
from zonnx.cli._diff.weights import largest_gap, unequal


class Tolerance(NamedTuple):
    rtol: float
    atol: float


def compare_runs(
    comparison: Comparison, old: Results, new: Results, tolerance: Tolerance
) -> dict[str, Any]:
    partners = dict(_shared_results(comparison)) | dict(comparison.outputs)
    # Several of the old outputs may have one partner.
    waiting = Counter(partners.values())
    ahead: dict[Value, Any] = {}
    gaps: dict[Value, str | None] = {}
    computed_in_order: list[Value] = []
    retyped: set[Value] = set()
    for value, result in old:
        computed_in_order.append(value)
        if (partner := partners.get(value)) is None or value in gaps:
            continue
        while partner not in ahead and (computed := next(new, None)):
            if waiting[computed[0]]:
                ahead[computed[0]] = computed[1]
        if partner in ahead:
            gaps[value] = divergence(result, ahead[partner], tolerance)
            if gaps[value] and describe(result) != describe(ahead[partner]):
                retyped.add(value)
            waiting[partner] -= 1
            if not waiting[partner]:
                del ahead[partner]
    felt = _felt(computed_in_order, gaps, (value for value, _ in comparison.outputs))
    for value in retyped - felt:
        # Such as a Shape that now gives only the sizes that are read: it is another value.
        del gaps[value]
    diverging = (
        {"value": value.name, "node": value.producer and str(value.producer), "detail": gap}
        for value, gap in gaps.items()
        if gap
    )
    return {
        "compared": len(gaps),
        "first_divergence": next(diverging, None),
        "outputs": {value.name: gaps[value] for value, _ in comparison.outputs},
    }


def _felt(
    in_order: list[Value], gaps: Mapping[Value, str | None], outputs: Iterable[Value]
) -> set[Value]:
    """The outputs, and what leads to a divergence through no value that agrees."""
    felt = set(outputs)
    for value in reversed(in_order):
        passes_it_on = bool(gaps[value]) if value in gaps else value in felt
        if passes_it_on and value.producer:
            felt.update(value.producer.reads())
    return felt


def _shared_results(comparison: Comparison) -> Iterator[tuple[Value, Value]]:
    """Paired results that a paired node reads alike. A Conv that took in its bias has none."""
    for old, new in comparison.matching.values.items():
        if old.producer is None or new.producer is None:
            continue
        for reader in old.consumers:
            partner = comparison.matching.nodes.get(reader)
            if partner and partner.input(reader.inputs.index(old)) is new:
                yield old, new
                break


def divergence(old: Any, new: Any, tolerance: Tolerance) -> str | None:
    """Floats may differ by the tolerance, and NaN equals NaN. All else must be equal."""
    if isinstance(old, dict) and isinstance(new, dict):
        if old.keys() != new.keys():
            return "their keys differ"
        old, new = np.array([*old.values()]), np.array([new[key] for key in old])
    if (before := describe(old)) != (after := describe(new)):
        return f"{before} -> {after}"
    if isinstance(old, list):
        gaps = (divergence(a, b, tolerance) for a, b in zip(old, new, strict=True))
        return next((f"item {index}: {gap}" for index, gap in enumerate(gaps) if gap), None)
    if old is None or np.array_equal(old, new):
        return None
    kind = element_types.of_dtype(old.dtype).kind
    if kind in ("float", "complex"):
        wide = old.dtype if old.dtype.itemsize >= 4 else np.float32
        a, b = old.astype(wide, copy=False), new.astype(wide, copy=False)
        with np.errstate(all="ignore"):
            apart = ~np.isclose(b, a, *tolerance, equal_nan=True)
    else:
        apart = old != new
    if not (count := int(np.count_nonzero(apart))):
        return None
    return unequal(count, old.size, 0 if kind == "string" else largest_gap(old[apart], new[apart]))

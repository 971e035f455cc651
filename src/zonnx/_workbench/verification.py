"""Whether two models compute the same, on random inputs."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from zonnx._graph.graph import Model
from zonnx._graph.importer import from_proto
from zonnx._messages import ModelProto
from zonnx._runtime.errors import RUN_ERRORS
from zonnx._runtime.plan import Plan
from zonnx._runtime.random_inputs import Shapes, random_inputs
from zonnx._workbench.comparison import difference
from zonnx.ops._arrays import is_float

# What the open sizes are set to. The larger ones are for models whose strides need them.
_SIZES = 2, 5, 32, 64


def first_difference(
    before: ModelProto, after: ModelProto, shapes: Shapes | None = None
) -> str | None:
    """The first output that differs by more than float rounding, and how."""
    original = _seeded(from_proto(before))
    changed = Plan(_seeded(from_proto(after)).graph)
    for feeds, results in _two_runs(original, shapes):
        try:
            new_results = changed.run(feeds)
        except RUN_ERRORS as error:
            return f"the model fails: {error}"
        for output, wanted, got in zip(original.graph.outputs, results, new_results, strict=True):
            if found := difference(*_in_typical_units(got, wanted)) and difference(got, wanted):
                return f"output {output.name!r} is {found}"
    return None


def _two_runs(model: Model, shapes: Shapes | None) -> Iterator[tuple[dict[str, Any], list[Any]]]:
    """Inputs and results at the first two sizes that the model accepts."""
    plan, runs = Plan(model.graph), 0
    for seed, size in enumerate(_SIZES):
        feeds = random_inputs(model, size=size, shapes=shapes, seed=seed)
        try:
            results = plan.run(feeds)
        except RUN_ERRORS:
            if runs + len(_SIZES[seed + 1 :]) < 2:
                raise
            continue
        yield feeds, results
        if (runs := runs + 1) == 2:
            return


def _seeded(model: Model) -> Model:
    for node in model.walk():
        if node.schema and "seed" in node.schema.attributes:
            node.attributes.setdefault("seed", 0)
    return model


def _in_typical_units(got: Any, wanted: Any) -> tuple[Any, Any]:
    """The rounding of a sum is in proportion to its terms, even where they cancel."""
    if not isinstance(wanted, np.ndarray) or not is_float(wanted) or wanted.itemsize < 2:
        return got, wanted
    magnitudes = np.abs(wanted[np.isfinite(wanted)])
    # The median, since a mask's -3e38 must not hide every other difference.
    unit = max(float(np.median(magnitudes)), 1) if magnitudes.size else 1
    return (got / unit).astype(got.dtype), (wanted / unit).astype(wanted.dtype)

from collections.abc import Iterator

import numpy as np

from zonnx.ops._families.reduction import ARG_FAMILY, FAMILY
from zonnx.ops._registry import samples
from zonnx.ops._sample import Sample, floats, ints


@samples(*FAMILY)
def reduce_samples(rng: np.random.Generator) -> Iterator[Sample]:
    x = np.abs(floats(rng, 2, 3, 4))
    axes = rng.choice(3, rng.integers(1, 3), replace=False) - 3 * rng.integers(2)
    keeping = {"keepdims": int(rng.integers(2))}
    yield Sample("all_axes", [x], keeping)
    yield Sample("constant_axes", [x, axes], keeping, constants=[1])
    yield Sample("computed_axes", [x, axes], keeping, opset=18)
    yield Sample("no_axes", [x, ints()], {"noop_with_empty_axes": 1}, constants=[1], opset=18)
    yield Sample("attribute", [x], {"axes": axes.tolist(), **keeping}, opset=11)
    yield Sample("integers", [rng.integers(1, 9, (2, 3), np.int32)], {"axes": [1]}, opset=11)


@samples(*(name for name in FAMILY if name != "ReduceMean"))
def empty_set_samples(rng: np.random.Generator) -> Iterator[Sample]:
    yield Sample("empty_set", [floats(rng, 2, 0), ints(1)], constants=[1], opset=18)


@samples("ReduceMax", "ReduceMin")
def boolean_samples(rng: np.random.Generator) -> Iterator[Sample]:
    yield Sample("booleans", [rng.random((4, 2)) < 0.5, ints(1)], constants=[1])


@samples("ReduceLogSumExp")
def log_sum_exp_samples(rng: np.random.Generator) -> Iterator[Sample]:
    yield Sample("large_numbers", [floats(rng, 2, 3) + 10_000, ints(1)], opset=18)


@samples(*ARG_FAMILY)
def arg_samples(rng: np.random.Generator) -> Iterator[Sample]:
    ties = rng.integers(0, 2, (2, 3, 4)).astype(np.float32)
    attributes = {"axis": int(rng.integers(-3, 3)), "keepdims": int(rng.integers(2))}
    yield Sample("defaults", [floats(rng, 3, 2)])
    yield Sample("first_of_ties", [ties], attributes)
    yield Sample("last_of_ties", [ties], {**attributes, "select_last_index": 1})
    yield Sample("vector", [rng.integers(0, 9, 5, np.int32)], {"keepdims": 0}, opset=1)

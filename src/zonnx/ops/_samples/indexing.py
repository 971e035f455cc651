from collections.abc import Iterator

import numpy as np

from zonnx.ops._registry import samples
from zonnx.ops._sample import Sample, floats, ints


@samples("Gather")
def gather_samples(rng: np.random.Generator) -> Iterator[Sample]:
    x, indices = floats(rng, 3, 4, 5), rng.integers(-3, 3, (2, 2))
    yield Sample("listed", [x, indices], {"axis": int(rng.integers(-3, 3))}, constants=[1])
    yield Sample("computed", [x, indices.astype(np.int32)], {"axis": -1})
    yield Sample("one_string", [np.array(["a", "b"], object), np.int64(-1)], constants=[1])
    yield Sample("none", [x, ints()])


@samples("GatherElements")
def gather_elements_samples(rng: np.random.Generator) -> Iterator[Sample]:
    x = floats(rng, 3, 4, 3)
    axis = int(rng.integers(-3, 3))
    yield Sample("smaller_indices", [x, rng.integers(-3, 3, (2, 1, 3))], {"axis": axis})
    yield Sample("int32", [x, rng.integers(0, 3, (5, 4, 3), np.int32)], constants=[1])


@samples("GatherND")
def gather_nd_samples(rng: np.random.Generator) -> Iterator[Sample]:
    x = floats(rng, 2, 3, 4)
    yield Sample("slices", [x, rng.integers(-2, 2, (3, 2, 2))], opset=13)
    yield Sample("element", [x, ints(1, -1, 2)], constants=[1], opset=13)
    yield Sample("batched", [x, rng.integers(-3, 3, (2, 5, 1), np.int32)], {"batch_dims": 1})
    yield Sample("twice_batched", [x, rng.integers(0, 4, (2, 3, 1))], {"batch_dims": 2})


@samples("Scatter")
def scatter_samples(rng: np.random.Generator) -> Iterator[Sample]:
    indices = rng.permutation(4)[None, :2]
    yield Sample("row", [floats(rng, 2, 4), indices, floats(rng, 1, 2)], {"axis": 1})


@samples("ScatterElements")
def scatter_elements_samples(rng: np.random.Generator) -> Iterator[Sample]:
    x, updates = floats(rng, 3, 4), floats(rng, 2, 3)
    distinct = np.stack([rng.permutation(4)[:3], rng.permutation(4)[:3] - 4])
    yield Sample("replace", [x, distinct, updates], {"axis": -1})
    yield Sample("mean", [x, rng.integers(-1, 2, (2, 3)), updates], {"reduction": "mean"})
    for reduction in "add", "mul", "max", "min":
        repeated = rng.integers(-1, 2, (2, 3))
        yield Sample(reduction, [x, repeated, updates], {"reduction": reduction}, opset=18)


@samples("ScatterND")
def scatter_nd_samples(rng: np.random.Generator) -> Iterator[Sample]:
    x = floats(rng, 3, 4, 2)
    yield Sample("slices", [x, np.array([[0, -1], [2, 1]], np.int32), floats(rng, 2, 2)])
    yield Sample("element", [x, ints(1, 2, 0), floats(rng)], constants=[1], opset=13)
    for reduction in "add", "mul", "max", "min":
        inputs = [x, rng.integers(-1, 2, (4, 1)), floats(rng, 4, 4, 2)]
        yield Sample(reduction, inputs, {"reduction": reduction}, opset=18)


@samples("TensorScatter")
def tensor_scatter_samples(rng: np.random.Generator) -> Iterator[Sample]:
    cache, update = floats(rng, 2, 3, 5, 2), floats(rng, 2, 3, 2, 2)
    yield Sample("prefill", [cache, update])
    yield Sample("linear", [cache, update, rng.integers(0, 4, 2)])
    yield Sample("circular", [cache, update, ints(4, 7)], {"mode": "circular"})
    yield Sample("last_axis", [cache, floats(rng, 2, 3, 5, 1), ints(1, 0)], {"axis": 3})


@samples("NonZero")
def non_zero_samples(rng: np.random.Generator) -> Iterator[Sample]:
    yield Sample("mask", [floats(rng, 2, 3, 2) > 0])
    yield Sample("none", [np.zeros((2, 2), np.float32)])


@samples("Compress")
def compress_samples(rng: np.random.Generator) -> Iterator[Sample]:
    x, condition = floats(rng, 3, 4), floats(rng, 3) > 0
    yield Sample("flattened", [x, condition])
    yield Sample("along_axis", [x, condition], {"axis": int(rng.integers(-2, 2))}, constants=[1])


@samples("Unique")
def unique_samples(rng: np.random.Generator) -> Iterator[Sample]:
    x = rng.integers(0, 2, (6, 2)).astype(np.float32)
    words = np.array([["b", "a"], ["a", "c"], ["b", "a"]], object)
    yield Sample("flattened", [rng.integers(-3, 3, (3, 3))], outputs=4)
    yield Sample("in_order_of_appearance", [rng.integers(-3, 3, 8)], {"sorted": 0}, outputs=4)
    yield Sample("rows", [x], {"axis": -2, "sorted": int(rng.integers(2))}, outputs=4)
    yield Sample("rows_of_strings", [words], {"axis": 0}, outputs=2)


@samples("TopK")
def top_k_samples(rng: np.random.Generator) -> Iterator[Sample]:
    x, tied = floats(rng, 4, 20), rng.integers(-2, 3, (2, 24))
    yield Sample("largest", [x, ints(3)], outputs=2, constants=[1])
    yield Sample("smallest", [x, ints(2)], {"axis": -2, "largest": 0}, outputs=2, constants=[1])
    yield Sample("ties", [tied, ints(5)], {"largest": int(rng.integers(2))}, outputs=2)
    yield Sample("attribute", [x], {"k": 2}, outputs=2, opset=1)


@samples("OneHot")
def one_hot_samples(rng: np.random.Generator) -> Iterator[Sample]:
    indices, values = rng.integers(-6, 6, (2, 3)), np.array([-1, 2], np.float32)
    axis = int(rng.integers(-3, 3))
    yield Sample("any_axis", [indices, np.int64(4), values], {"axis": axis}, constants=[1, 2])
    yield Sample("floats", [indices.astype(np.float32), np.array([3], np.float32), values])
    yield Sample("only_from_front", [abs(indices), np.int64(4), values], constants=[1], opset=9)


@samples("Trilu")
def trilu_samples(rng: np.random.Generator) -> Iterator[Sample]:
    x, k = floats(rng, 2, 3, 4), np.int64(rng.integers(-4, 5))
    yield Sample("upper", [x])
    yield Sample("shifted", [x, k], {"upper": int(rng.integers(2))})
    yield Sample("mask", [x > 0, k], {"upper": 0}, constants=[1])


@samples("ReverseSequence")
def reverse_sequence_samples(rng: np.random.Generator) -> Iterator[Sample]:
    x = floats(rng, 4, 3, 2)
    yield Sample("time_first", [x, rng.integers(1, 5, 3)])
    yield Sample("batch_first", [x, rng.integers(1, 4, 4)], {"batch_axis": 0, "time_axis": 1})

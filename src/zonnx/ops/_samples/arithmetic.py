from collections.abc import Iterator

import numpy as np

from zonnx.ops._registry import samples
from zonnx.ops._sample import Sample, floats, ints


@samples("Add", "Sub", "Mul", "Div", "Pow", "Less", "Greater", "Equal")
def broadcasting_samples(rng: np.random.Generator) -> Iterator[Sample]:
    x = np.abs(floats(rng, 2, 3, 4))
    yield Sample("same_shape", [x, np.where(x > 1, x, floats(rng, 2, 3, 4))])
    yield Sample("both_broadcast", [x[:, :1], floats(rng, 3, 1)])
    yield Sample("per_channel", [x, floats(rng, 3, 1)], opset=13)
    yield Sample("scalars", [x[0, 0, 0], floats(rng)], opset=13)
    yield Sample("empty", [x[:0], floats(rng, 1, 4)], opset=13)


@samples("Add", "Sub", "Mul", "Div", "Pow", "Less", "Greater")
def one_sided_samples(rng: np.random.Generator) -> Iterator[Sample]:
    x, axis = np.abs(floats(rng, 2, 3, 4)), int(rng.integers(2))
    part = floats(rng, *x.shape[axis : axis + 2])
    yield Sample("old_axis", [x, part], {"broadcast": 1, "axis": axis}, opset=6)
    yield Sample("old_suffix", [x, floats(rng, 4)], {"broadcast": 1}, opset=1)


@samples("Add", "Sub", "Mul", "Div", "Mod", "Min", "Max")
def integer_samples(rng: np.random.Generator) -> Iterator[Sample]:
    a, b = rng.integers(-99, 99, (2, 3)), rng.choice([-7, -2, 3, 5], 3)
    yield Sample("int64", [a, b])
    yield Sample("constant_operand", [a, b], constants=[1], opset=13)
    yield Sample("int8", [a.astype(np.int8), b.astype(np.int8)], opset=14)
    yield Sample("uint8", [a.astype(np.uint8), b.astype(np.uint8)], opset=14)


@samples("Pow")
def pow_samples(rng: np.random.Generator) -> Iterator[Sample]:
    x = floats(rng, 5)
    yield Sample("square", [x, np.float32(2)], constants=[1])
    yield Sample("cube", [x.astype(np.float16), ints(3)], constants=[1])
    yield Sample("exponent_of_higher_rank", [x, np.full((1, 1), 2, np.float32)])
    yield Sample("integer_exponent", [x, rng.integers(-3, 4, 5)])
    yield Sample("integers", [np.array([-3, -1, 1, 2], np.int32), rng.integers(-3, 5, (3, 1))])
    yield Sample("integer_base", [ints(2, 9, 20), np.float32(0.5)])


@samples("Mod")
def mod_samples(rng: np.random.Generator) -> Iterator[Sample]:
    a, b = floats(rng, 2, 4) * 5, floats(rng, 4)
    yield Sample("floored_floats", [a, b])
    yield Sample("truncated_floats", [a, b], {"fmod": 1}, opset=13)
    yield Sample("truncated_integers", [rng.integers(-9, 9, 4), ints(2, -3, 4, -5)], {"fmod": 1})


@samples("Sum", "Mean", "Min", "Max")
def variadic_samples(rng: np.random.Generator) -> Iterator[Sample]:
    yield Sample("one", [floats(rng, 3)])
    yield Sample("same_shape", list(floats(rng, 3, 2, 2)), opset=6)
    yield Sample("broadcast", [floats(rng, 2, 1), floats(rng, 3), floats(rng)])
    yield Sample("float16", list(floats(rng, 3, 4, dtype=np.float16)))


@samples("Clip")
def clip_samples(rng: np.random.Generator) -> Iterator[Sample]:
    x, low, high = floats(rng, 2, 4), np.float32(-rng.random()), np.float32(rng.random())
    yield Sample("both_bounds", [x, low, high])
    yield Sample("constant_bounds", [x, low, high], constants=[1, 2])
    yield Sample("crossed_bounds", [x, high, low])
    yield Sample("only_max", [np.append(x, np.float32(-np.inf)), None, high], constants=[2])
    yield Sample("huge_doubles", [x.astype(np.float64) * 1e100, np.float64(0)], constants=[1])
    yield Sample("integers", [rng.integers(-9, 9, 6), np.int64(-2), np.int64(3)], constants=[1, 2])
    yield Sample("attributes", [x], {"min": float(low)}, opset=6)
    yield Sample("float16_attributes", [x.astype(np.float16)], {"max": float(high)}, opset=6)

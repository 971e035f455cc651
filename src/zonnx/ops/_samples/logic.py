from collections.abc import Iterator

import numpy as np

from zonnx.ops._registry import samples
from zonnx.ops._sample import Sample, floats

_SPECIAL = np.array([0, -1.5, np.nan, np.inf, -np.inf, 3e38], np.float32)


@samples("Equal", "Less", "Greater", "LessOrEqual", "GreaterOrEqual")
def comparison_samples(rng: np.random.Generator) -> Iterator[Sample]:
    a, b = rng.integers(-2, 3, (2, 3)), rng.integers(-2, 3, 3)
    yield Sample("int64", [a, b], constants=[1])
    yield Sample("int16", [a.astype(np.int16), b.astype(np.int16)])
    yield Sample("special_floats", [_SPECIAL[:, None], _SPECIAL])


@samples("Equal")
def equal_samples(rng: np.random.Generator) -> Iterator[Sample]:
    words = np.array(["a", "b", ""], object)
    yield Sample("strings", [words, rng.permutation(words)])
    a = rng.integers(0, 2, (2, 3))
    yield Sample("old_axis", [a, a[:, 0]], {"broadcast": 1, "axis": 0}, opset=1)


@samples("And", "Or", "Xor")
def boolean_samples(rng: np.random.Generator) -> Iterator[Sample]:
    a, b = rng.random((2, 3)) < 0.5, rng.random(2) < 0.5
    yield Sample("broadcast", [a, b[:, None]])
    yield Sample("old_axis", [a, b], {"broadcast": 1, "axis": 0}, opset=1)


@samples("Not")
def not_samples(rng: np.random.Generator) -> Iterator[Sample]:
    yield Sample("matrix", [rng.random((2, 3)) < 0.5])
    yield Sample("scalar", [np.True_])


@samples("Where")
def where_samples(rng: np.random.Generator) -> Iterator[Sample]:
    condition = rng.random((2, 1)) < 0.5
    yield Sample("broadcast", [condition, floats(rng, 3), floats(rng)])
    special = np.array([[np.nan, -0.0, np.inf], [1, -np.inf, 2]], np.float32)
    yield Sample("infinities", [condition, special, special[::-1, :1].copy()])
    yield Sample("empty", [condition, floats(rng, 0), floats(rng, 2, 1)])
    yield Sample("integers", [condition, *rng.integers(0, 9, (2, 3))], constants=[0, 2])
    yield Sample("strings", [condition, np.array(["a"], object), np.array(["b", "c"], object)])


@samples("BitwiseAnd", "BitwiseOr", "BitwiseXor")
def bitwise_samples(rng: np.random.Generator) -> Iterator[Sample]:
    a, b = rng.integers(-99, 99, (2, 3)), rng.integers(-99, 99, 3)
    yield Sample("int64", [a, b])
    yield Sample("uint8", [a.astype(np.uint8), b.astype(np.uint8)])


@samples("BitwiseNot")
def bitwise_not_samples(rng: np.random.Generator) -> Iterator[Sample]:
    yield Sample("int32", [rng.integers(-99, 99, 4, np.int32)])
    yield Sample("uint8", [rng.integers(0, 255, 4, np.uint8)])


@samples("BitShift")
def bit_shift_samples(rng: np.random.Generator) -> Iterator[Sample]:
    x = rng.integers(-99, 99, (2, 4), np.int8)
    for direction in "LEFT", "RIGHT":
        name, attributes = direction.lower(), {"direction": direction}
        yield Sample(
            name, [x.view(np.uint8), rng.integers(0, 8, 4, np.uint8)], attributes, opset=11
        )
        yield Sample(
            f"{name}_far", [x.view(np.uint8), np.array([1, 8, 33, 255], np.uint8)], attributes
        )
        yield Sample(f"{name}_signed", [x, np.array([-1, 0, 3, 8], np.int8)], attributes)


@samples("IsNaN", "IsInf")
def classification_samples(rng: np.random.Generator) -> Iterator[Sample]:
    yield Sample("float", [rng.permutation(_SPECIAL)])
    yield Sample("float16", [_SPECIAL[:-1].astype(np.float16)])


@samples("IsInf")
def is_inf_samples(rng: np.random.Generator) -> Iterator[Sample]:
    yield Sample("positive", [_SPECIAL], {"detect_negative": 0})
    yield Sample("negative", [_SPECIAL.astype(np.float64)], {"detect_positive": 0})
    yield Sample("neither", [_SPECIAL], {"detect_negative": 0, "detect_positive": 0})

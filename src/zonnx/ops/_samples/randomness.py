from collections.abc import Iterator

import numpy as np

from zonnx._messages import TensorProto
from zonnx.ops._registry import samples
from zonnx.ops._sample import Sample, floats


@samples("RandomNormal", "RandomUniform")
def random_samples(rng: np.random.Generator) -> Iterator[Sample]:
    attributes = {"shape": rng.integers(1, 4, 2).tolist(), "seed": float(rng.integers(99))}
    yield Sample("float", [], attributes)
    yield Sample("double", [], {**attributes, "dtype": TensorProto.DOUBLE})


@samples("RandomNormalLike", "RandomUniformLike", "Bernoulli")
def random_like_samples(rng: np.random.Generator) -> Iterator[Sample]:
    x = rng.random((2, 3), np.float32)
    yield Sample("same_type", [x], {"seed": float(rng.integers(99))})
    yield Sample("double", [x], {"seed": 1.0, "dtype": TensorProto.DOUBLE})


@samples("Multinomial")
def multinomial_samples(rng: np.random.Generator) -> Iterator[Sample]:
    x = floats(rng, 2, 4)
    yield Sample("one", [x], {"seed": float(rng.integers(99))})
    yield Sample("many", [x], {"seed": 1.0, "sample_size": 5, "dtype": TensorProto.INT64})


@samples("Dropout")
def dropout_samples(rng: np.random.Generator) -> Iterator[Sample]:
    x, ratio = floats(rng, 2, 3), np.float32(rng.random())
    yield Sample("inference", [x])
    yield Sample("mask", [x, ratio, np.False_], outputs=2, constants=[1, 2])
    yield Sample("training", [x, ratio, np.True_], {"seed": 3}, outputs=2)
    yield Sample("attribute", [x], {"ratio": float(ratio)}, opset=10)
    yield Sample("float_mask", [x], outputs=2, opset=7)
    yield Sample("old_test_mode", [x], {"is_test": 1}, opset=6)
    yield Sample("old_training", [x], outputs=2, opset=6)

from collections.abc import Callable, Iterator

import numpy as np

from zonnx.ops._registry import samples
from zonnx.ops._sample import Sample, floats

_FLOAT_ATTRIBUTES = {
    "LeakyRelu": ["alpha"],
    "ThresholdedRelu": ["alpha"],
    "Elu": ["alpha"],
    "Celu": ["alpha"],
    "Swish": ["alpha"],
    "Selu": ["alpha", "gamma"],
    "HardSigmoid": ["alpha", "beta"],
    "Shrink": ["bias", "lambd"],
}


@samples(*_FLOAT_ATTRIBUTES, "Relu", "Sigmoid", "HardSwish", "Softplus", "Softsign", "Mish", "Gelu")
def activation_samples(rng: np.random.Generator) -> Iterator[Sample]:
    yield Sample("defaults", [floats(rng, 3, 4) * 3])
    yield Sample("large_numbers", [floats(rng, 6) * 200])
    yield Sample("float16", [floats(rng, 5, dtype=np.float16)])
    yield Sample("scalar", [floats(rng, dtype=np.float64)])
    yield Sample("empty", [floats(rng, 0, 2)])


def _with_random(names: list[str]) -> Callable[[np.random.Generator], Iterator[Sample]]:
    def attribute_samples(rng: np.random.Generator) -> Iterator[Sample]:
        for label, low, high in ("positive", 0.1, 2), ("negative", -2, -0.5):
            attributes = {name: rng.uniform(low, high) for name in names}
            yield Sample(f"{label}_attributes", [floats(rng, 8)], attributes)

    return attribute_samples


for _operator, _names in _FLOAT_ATTRIBUTES.items():
    samples(_operator)(_with_random(_names))


@samples("Relu", "Shrink")
def integer_samples(rng: np.random.Generator) -> Iterator[Sample]:
    yield Sample("integers", [rng.integers(-3, 4, 6, np.int32)])


@samples("Selu")
def selu_samples(rng: np.random.Generator) -> Iterator[Sample]:
    yield Sample("old_defaults", [floats(rng, 4)], opset=1)


@samples("Gelu")
def gelu_samples(rng: np.random.Generator) -> Iterator[Sample]:
    yield Sample("tanh", [floats(rng, 3, 4) * 3], {"approximate": "tanh"})


@samples("PRelu")
def prelu_samples(rng: np.random.Generator) -> Iterator[Sample]:
    x = floats(rng, 2, 3, 3)
    yield Sample("last_axis", [x, floats(rng, 3)])
    yield Sample("channels", [x, floats(rng, 3, 1)])
    yield Sample("shared", [x, floats(rng, 1)])
    yield Sample("integers", [rng.integers(-3, 4, 6), rng.integers(-3, 4, 6)])
    yield Sample("old_channels", [x, floats(rng, 3)], opset=6)


@samples("GeGLU", "SwiGLU")
def gated_samples(rng: np.random.Generator) -> Iterator[Sample]:
    yield Sample("float", list(floats(rng, 2, 3, 4)))
    yield Sample("float16", list(floats(rng, 2, 5, dtype=np.float16)))


@samples("GeGLU")
def geglu_samples(rng: np.random.Generator) -> Iterator[Sample]:
    yield Sample("tanh", list(floats(rng, 2, 6)), {"approximate": "tanh"})


@samples("SwiGLU")
def swiglu_samples(rng: np.random.Generator) -> Iterator[Sample]:
    yield Sample("alpha", list(floats(rng, 2, 6)), {"alpha": rng.uniform(0.5, 2)})

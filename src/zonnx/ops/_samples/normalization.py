from collections.abc import Iterator

import numpy as np

from zonnx.ops._registry import samples
from zonnx.ops._sample import Sample, floats


@samples("BatchNormalization")
def batch_normalization_samples(rng: np.random.Generator) -> Iterator[Sample]:
    x = floats(rng, 2, 3, 4, 2)
    parameters = [np.abs(floats(rng, 3)) for _ in range(4)]
    training = {"training_mode": 1, "momentum": 0.75}
    yield Sample("inference", [x, *parameters], {"epsilon": 0.01})
    yield Sample("matrix", [floats(rng, 4, 3), *parameters])
    yield Sample("training", [x, *parameters], training, outputs=3)
    yield Sample("is_test", [x, *parameters], {"is_test": 1}, opset=6)
    by_feature = [np.abs(floats(rng, 3, 4, 2)) for _ in range(4)]
    yield Sample("not_spatial", [x, *by_feature], {"spatial": 0}, opset=7)


@samples("InstanceNormalization")
def instance_normalization_samples(rng: np.random.Generator) -> Iterator[Sample]:
    parameters = floats(rng, 3), floats(rng, 3)
    yield Sample("image", [floats(rng, 2, 3, 4, 5), *parameters])
    yield Sample("epsilon", [floats(rng, 1, 3, 6), *parameters], {"epsilon": 0.1})


@samples("LayerNormalization", "RMSNormalization")
def trailing_axes_samples(rng: np.random.Generator) -> Iterator[Sample]:
    x, axis = floats(rng, 2, 3, 4), int(rng.integers(-3, 3))
    yield Sample("last_axis", [x, floats(rng, 4)])
    yield Sample("any_axis", [x, floats(rng, *x.shape[axis:])], {"axis": axis, "epsilon": 0.1})
    yield Sample("float16", [(x * 300).astype(np.float16), floats(rng, 4, dtype=np.float16)])
    yield Sample("double", [x.astype(np.float64), floats(rng, 4, dtype=np.float64)])


@samples("LayerNormalization")
def layer_normalization_samples(rng: np.random.Generator) -> Iterator[Sample]:
    inputs = [floats(rng, 2, 3, 4), floats(rng, 3, 4), floats(rng, 3, 4)]
    yield Sample("statistics", inputs, {"axis": 1}, outputs=3)


@samples("GroupNormalization")
def group_normalization_samples(rng: np.random.Generator) -> Iterator[Sample]:
    x = floats(rng, 2, 6, 2, 3)
    for groups in 1, 2, 6:
        yield Sample(
            f"{groups}_groups", [x, floats(rng, 6), floats(rng, 6)], {"num_groups": groups}
        )


@samples("MeanVarianceNormalization")
def mean_variance_normalization_samples(rng: np.random.Generator) -> Iterator[Sample]:
    x = floats(rng, 2, 3, 4, 2)
    yield Sample("by_channel", [x], opset=13)
    yield Sample("axes", [x], {"axes": [1, 2]}, opset=13)
    yield Sample("epsilon", [x], {"axes": [-2], "epsilon": 0.5})


@samples("LpNormalization")
def lp_normalization_samples(rng: np.random.Generator) -> Iterator[Sample]:
    for p in 1, 2:
        yield Sample(f"p{p}", [floats(rng, 2, 3, 4)], {"p": p, "axis": int(rng.integers(-3, 3))})
    yield Sample("zeros", [np.zeros((2, 3), np.float32)])


@samples("LRN")
def lrn_samples(rng: np.random.Generator) -> Iterator[Sample]:
    attributes = {"size": int(rng.choice([1, 3, 5, 9])), "alpha": 0.5, "beta": 0.6, "bias": 2.0}
    yield Sample("odd_size", [floats(rng, 2, 4, 3, 2)], attributes)

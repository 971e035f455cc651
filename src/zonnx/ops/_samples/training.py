from collections.abc import Iterator

import numpy as np

from zonnx.ops._registry import samples
from zonnx.ops._sample import Sample, floats


def _loss_samples(rng: np.random.Generator, outputs: int) -> Iterator[Sample]:
    scores, target = floats(rng, 3, 4, 2), rng.integers(0, 4, (3, 2))
    weight = np.abs(floats(rng, 4))
    for reduction in "none", "sum", "mean":
        options = {"reduction": reduction, "ignore_index": int(target[0, 0])}
        yield Sample(reduction, [scores, target, weight], options, outputs=outputs)
    yield Sample("defaults", [scores[..., 0], target[:, 0]])


@samples("NegativeLogLikelihoodLoss")
def negative_log_likelihood_samples(rng: np.random.Generator) -> Iterator[Sample]:
    return _loss_samples(rng, 1)


@samples("SoftmaxCrossEntropyLoss")
def softmax_cross_entropy_samples(rng: np.random.Generator) -> Iterator[Sample]:
    return _loss_samples(rng, 2)


def _step(rng: np.random.Generator, name: str, groups: int, **attributes: object) -> Sample:
    tensors = [np.abs(floats(rng, *shape)) for _ in range(groups) for shape in [(2,), (2, 3)]]
    inputs = [np.float32(0.1), np.int64(rng.integers(0, 3)), *tensors]
    return Sample(name, inputs, attributes | {"norm_coefficient": 0.01}, outputs=2 * (groups - 1))


@samples("ai.onnx.preview.training.Adagrad")
def adagrad_samples(rng: np.random.Generator) -> Iterator[Sample]:
    yield _step(rng, "decay", 3, decay_factor=0.1)


@samples("ai.onnx.preview.training.Adam")
def adam_samples(rng: np.random.Generator) -> Iterator[Sample]:
    yield _step(rng, "weight_decay", 4, norm_coefficient_post=0.01)


@samples("ai.onnx.preview.training.Momentum")
def momentum_samples(rng: np.random.Generator) -> Iterator[Sample]:
    for mode in "standard", "nesterov":
        yield _step(rng, mode, 3, mode=mode, alpha=0.9, beta=0.5)


@samples("ai.onnx.preview.training.Gradient")
def gradient_samples(rng: np.random.Generator) -> Iterator[Sample]:
    """A sample has one node, so the function can only be one of its own arguments."""
    inputs = [floats(rng, 2, 3), floats(rng, 2), floats(rng)]
    yield Sample("of_itself", inputs, {"xs": ["x0", "x1"], "zs": ["x2"], "y": "x0"}, outputs=2)

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from zonnx.ops._registry import samples
from zonnx.ops._sample import Sample, floats

_DIRECTIONS = "forward", "reverse", "bidirectional"
_ACTIVATIONS = (
    *("Relu", "Tanh", "Sigmoid", "Softsign", "Softplus"),
    *("LeakyRelu", "ThresholdedRelu", "Elu", "Affine", "ScaledTanh", "HardSigmoid"),
)


def _samples(
    rng: np.random.Generator, gates: int, functions: int, option: str | None
) -> Iterator[Sample]:
    states = 2 if gates == 4 else 1
    lengths = np.array([3, rng.integers(1, 3), 0], np.int32)

    def sample(name: str, direction: str, given: int, opset: int = 22, **attributes: Any) -> Sample:
        count = 2 if direction == "bidirectional" else 1
        state = (3, count, 2) if attributes.get("layout") else (count, 3, 2)
        x = floats(rng, *((3, 4) if attributes.get("layout") else (4, 3)), 5)
        weights = [floats(rng, count, gates * 2, *tail) / 3 for tail in ([5], [2])]
        inputs = [x, *weights, floats(rng, count, gates * 4) / 3, lengths, floats(rng, *state)]
        if states == 2:
            inputs += [floats(rng, *state), floats(rng, count, 6) / 3]
        attributes |= {"direction": direction, "hidden_size": 2}
        return Sample(name, inputs[:given], attributes, outputs=1 + states, opset=opset)

    any_direction = str(rng.choice(_DIRECTIONS))
    for direction in _DIRECTIONS:
        yield sample(direction, direction, 8)
    yield sample("weights_only", any_direction, 3, opset=7)
    yield sample("first_version", "forward", 4, opset=1)
    yield sample("batch_first", any_direction, 8, layout=1)
    yield sample("clip", any_direction, 8, clip=0.4)
    yield sample(
        "activations",
        "bidirectional",
        4,
        activations=rng.choice(_ACTIVATIONS, 2 * functions).tolist(),
        activation_alpha=rng.uniform(0.2, 0.8, 2 * functions).tolist(),
        activation_beta=rng.uniform(0.2, 0.8, 2 * functions).tolist(),
    )
    if option:
        yield sample(option, any_direction, 8, **{option: 1})


samples("RNN")(partial(_samples, gates=1, functions=1, option=None))
samples("GRU")(partial(_samples, gates=3, functions=2, option="linear_before_reset"))
samples("LSTM")(partial(_samples, gates=4, functions=3, option="input_forget"))

from collections.abc import Iterator

import numpy as np

from zonnx.ops._registry import samples
from zonnx.ops._sample import Sample, floats


@samples("LinearAttention")
def linear_attention_samples(rng: np.random.Generator) -> Iterator[Sample]:
    length = int(rng.integers(1, 4))

    def tokens(*widths: int) -> list[np.ndarray]:
        return [floats(rng, 2, length, width) / 2 for width in widths]

    qkv, past = tokens(12, 6, 4), floats(rng, 2, 2, 3, 2)
    heads = {"q_num_heads": 4, "kv_num_heads": 2}
    yield Sample("linear", qkv, {**heads, "update_rule": "linear", "scale": 0.5}, outputs=2)
    yield Sample(
        "gated", [*qkv, past, *tokens(6)], {**heads, "update_rule": "gated"}, outputs=2, opset=27
    )
    yield Sample(
        "delta", [*qkv, None, None, *tokens(1)], {**heads, "update_rule": "delta"}, outputs=2
    )
    yield Sample(
        "no_tokens", [x[:, :0] for x in qkv] + [past], {**heads, "update_rule": "linear"}, outputs=3
    )
    yield Sample(
        "value_heads",
        [*tokens(6, 6, 8), None, *tokens(4, 4)],
        {"q_num_heads": 2, "kv_num_heads": 2, "v_num_heads": 4},
        outputs=3,
    )


@samples("CausalConvWithState")
def causal_conv_samples(rng: np.random.Generator) -> Iterator[Sample]:
    taps = int(rng.integers(1, 4))
    x, weight, bias = floats(rng, 2, 3, 3), floats(rng, 3, 1, taps), floats(rng, 3)
    past = floats(rng, 2, 3, 2 * (taps - 1))
    yield Sample("first_chunk", [x, weight], outputs=2, opset=27)
    yield Sample(
        "dilated", [x, weight, bias, past], {"dilation": 2, "activation": "silu"}, outputs=2
    )
    yield Sample("no_samples", [x[..., :0], weight, None, past], {"dilation": 2}, outputs=2)

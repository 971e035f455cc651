from collections.abc import Iterator

import numpy as np

from zonnx import helper
from zonnx._messages import GraphProto, TensorProto
from zonnx._storage import arrays
from zonnx.ops._arrays import Array
from zonnx.ops._registry import samples
from zonnx.ops._sample import Sample, floats, ints


@samples("Attention")
def attention_samples(rng: np.random.Generator) -> Iterator[Sample]:
    shared, length = int(rng.choice([1, 2, 4])), int(rng.integers(1, 4))
    qkv = [floats(rng, 2, 4, length, 3), floats(rng, 2, shared, 4, 3), floats(rng, 2, shared, 4, 5)]
    joined = [x.swapaxes(1, 2).reshape(2, x.shape[2], -1) for x in qkv]
    heads = {"q_num_heads": 4, "kv_num_heads": shared}
    past = [floats(rng, 2, shared, 2, 3), floats(rng, 2, shared, 2, 5)]
    hides_a_row = rng.random((length, 4)) < 0.7
    hides_a_row[0] = False
    mode = {"qk_matmul_output_mode": int(rng.integers(4)), "softcap": 1.5}
    window = {"left_window_size": int(rng.integers(3)), "right_window_size": int(rng.integers(2))}
    yield Sample("plain", qkv)
    yield Sample("causal", joined, {**heads, "is_causal": 1, "scale": 0.3}, opset=23)
    yield Sample("boolean_mask", [*qkv, hides_a_row], opset=23)
    yield Sample("cache", [*joined, floats(rng, length, 6), *past], heads | mode, outputs=4)
    step = "one_query" if length == 1 else "causal_cache"
    yield Sample(step, [*qkv, None, *past], {"is_causal": 1}, outputs=3, opset=24)
    yield Sample("window", qkv, window)
    yield Sample("padding", [*qkv, None, None, None, ints(1, 4)], {"is_causal": 1}, opset=24)
    yield Sample("short_mask", [*qkv, floats(rng, length, 3)], opset=24)
    yield Sample("broadcast_mask", [*qkv, floats(rng, length, 1)], opset=23)
    yield Sample("float16", [x.astype(np.float16) for x in qkv], {"softmax_precision": 1})


@samples("RotaryEmbedding")
def rotary_samples(rng: np.random.Generator) -> Iterator[Sample]:
    positions = rng.integers(7, size=(2, 3))
    for interleaved in 0, 1:
        name, order = ("halves", "interleaved")[interleaved], {"interleaved": interleaved}
        yield Sample(name, [floats(rng, 2, 2, 3, 6), *floats(rng, 2, 7, 3), positions], order)
        yield Sample(
            f"{name}_in_part",
            [floats(rng, 2, 3, 12), *floats(rng, 2, 2, 3, 2)],
            {**order, "num_heads": 2, "rotary_embedding_dim": 4},
        )


def _modifier(op_type: str, operand: Array) -> GraphProto:
    before, after = (
        helper.make_tensor_value_info(f"{op_type}_{end}", TensorProto.FLOAT, [None] * 4)
        for end in ("in", "out")
    )
    weight = arrays.from_array(operand, f"{op_type}_operand")
    node = helper.make_node(op_type, [before.name, weight.name], [after.name])
    return helper.make_graph([node], op_type, [before], [after], [weight])


@samples("ai.onnx.preview.FlexAttention")
def flex_attention_samples(rng: np.random.Generator) -> Iterator[Sample]:
    shared = int(rng.choice([1, 2, 4]))
    qkv = [floats(rng, 2, 4, 2, 3), floats(rng, 2, shared, 4, 3), floats(rng, 2, shared, 4, 5)]
    bias, factor = _modifier("Add", floats(rng, 2, 4)), _modifier("Mul", floats(rng, 4))
    yield Sample("plain", qkv, {"scale": 0.4}, opset=1)
    yield Sample("modified", qkv, {"score_mod": bias, "prob_mod": factor}, opset=1)
    yield Sample("float16", [x.astype(np.float16) for x in qkv], {"score_mod": bias}, opset=1)

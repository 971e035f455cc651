"""Attention in terms of other operators, and of its own other versions."""

import math
from functools import reduce
from typing import Any

from zonnx import _dims
from zonnx._graph.value import Value
from zonnx._storage.element_types import BY_TYPE_STRING
from zonnx.ops._doubts import require_certain
from zonnx.ops._families import _heads as heads
from zonnx.ops._families._sizes_in_graphs import Size, minus, over, plus, repeated, size_of, vector
from zonnx.ops._families._wider_types import cast_back
from zonnx.ops._families.attention import PADS_MASK
from zonnx.ops._registry import downgrade, function_body, upgrade
from zonnx.ops._rewrite import Rewriter, known_shape

FLOAT, DOUBLE, BOOL = (BY_TYPE_STRING[name] for name in ("float", "double", "bool"))
SWAP_HEADS_AND_LENGTH = 0, 2, 1, 3


def for_each_query_head(op: Rewriter, x: Value, q: Value) -> Value:
    if x.shape and q.shape and x.shape[1] == q.shape[1]:
        return x
    count = size_of(op, q, 1)
    return repeated(op, x, 1, over(op, count, size_of(op, x, 1)), count)


def scaled_products(op: Rewriter, q: Value, k: Value, scale: float | None) -> Value:
    """Q and K each take the root of the scale, so that their product does not overflow."""
    if scale is None and isinstance(width := size_of(op, q, 3), int):
        scale = 1 / math.sqrt(max(width, 1))
    if scale is None:
        exact = op.Cast(width, to=(DOUBLE if q.element == DOUBLE else FLOAT).code)
        for_q = for_k = cast_back(op, op.Reciprocal(op.Sqrt(op.Sqrt(exact))), q)
    else:
        root = math.sqrt(abs(scale))
        for_q, for_k = op.constant(math.copysign(root, scale), q), op.constant(root, q)
    keys = for_each_query_head(op, op.Mul(k, for_k), q)
    return op.MatMul(op.Mul(q, for_q), op.Transpose(keys, perm=[0, 1, 3, 2]))


def _key_count(op: Rewriter, k: Value, past_key: Value | None) -> Size:
    return plus(op, size_of(op, k, -2), 0 if past_key is None else size_of(op, past_key, 2))


def _covers_all_keys(mask: Value, k: Value, past_key: Value | None) -> bool:
    shapes = [x.shape for x in (k, past_key) if x is not None]
    if not mask.shape or not all(shapes):
        return mask.rank == 0
    return mask.shape[-1] == sum(shape[-2] for shape in shapes if shape)


def _padded(op: Rewriter, mask: Value, q: Value, k: Value, past_key: Value | None) -> Value:
    if _covers_all_keys(mask, k, past_key):
        return mask
    missing = minus(op, _key_count(op, k, past_key), size_of(op, mask, -1))
    bias = _as_bias(op, mask, q)
    return op.Pad(bias, vector(op, 0, missing), op.constant(-math.inf, q), [-1])


def _as_bias(op: Rewriter, mask: Value, q: Value) -> Value:
    if mask.element == BOOL:
        return op.Where(mask, op.constant(0, q), op.constant(-math.inf, q))
    return cast_back(op, mask, q)


def _visible(
    op: Rewriter, q: Value, k: Value, cached: Size, lengths: Value | None, left: int, right: int
) -> list[Value]:
    """The conditions on positions under which a query sees a key."""
    keys, queries = op.Range(0, size_of(op, k, 2), 1), size_of(op, q, 2)
    conditions = []
    if lengths is not None:
        valid = op.Unsqueeze(lengths, [1, 2, 3])
        conditions.append(op.Less(keys, valid))
        cached = op.Sub(valid, queries)
    positions = plus(op, op.Unsqueeze(op.Range(0, queries, 1), [1]), cached)
    ahead = op.Sub(keys, positions)
    if left >= 0:
        conditions.append(op.GreaterOrEqual(ahead, -left))
    if right >= 0:
        conditions.append(op.LessOrEqual(ahead, right))
    return conditions


@function_body("Attention", since=23)
def attention_body(
    op: Rewriter,
    q: Value,
    k: Value,
    v: Value,
    mask: Value | None,
    past_key: Value | None,
    past_value: Value | None,
    lengths: Value | None,
    *,
    q_num_heads: int | None,
    kv_num_heads: int | None,
    is_causal: int,
    scale: float | None,
    softcap: float,
    softmax_precision: int | None,
    qk_matmul_output_mode: int,
    left_window_size: int = -1,
    right_window_size: int = -1,
    version: int,
) -> tuple[Value, ...]:
    is_joined = bool(q_num_heads) and (k.rank or v.rank or len(known_shape(q))) == 3
    if is_joined:
        q, k, v = (
            op.Transpose(heads.split_in_graph(op, x, count or 1), perm=SWAP_HEADS_AND_LENGTH)
            for x, count in ((q, q_num_heads), (k, kv_num_heads), (v, kv_num_heads))
        )
    cached: Size = 0
    if past_key is not None:
        cached = size_of(op, past_key, 2)
        k, v = op.Concat(past_key, k, axis=2), op.Concat(past_value, v, axis=2)

    biases = []
    if mask is not None:
        mask = _padded(op, mask, q, k, None) if version >= PADS_MASK else mask
        biases.append(_as_bias(op, mask, q))
    left, right = left_window_size, 0 if is_causal else right_window_size
    if lengths is not None or max(left, right) >= 0:
        visible = reduce(op.And, _visible(op, q, k, cached, lengths, left, right))
        biases.append(op.Where(visible, op.constant(0, q), op.constant(-math.inf, q)))
    bias = reduce(op.Add, biases) if biases else None

    capped = products = scaled_products(op, q, k, scale)
    if softcap > 0:
        cap = op.constant(softcap, q)
        capped = op.Mul(op.Tanh(op.Div(products, cap)), cap)
    masked = capped if bias is None else op.Add(capped, bias)
    precise = masked if softmax_precision is None else op.Cast(masked, to=softmax_precision)
    weights = op.Softmax(precise, axis=3)
    weights = weights if softmax_precision is None else cast_back(op, weights, q)
    if bias is not None and (mask is not None or lengths is not None or left >= 0):
        highest = bias if bias.rank == 0 else op.ReduceMax(bias, [-1])
        sees_nothing = op.Equal(highest, op.constant(-math.inf, q))
        weights = op.Where(sees_nothing, op.constant(0, q), weights)

    y = op.MatMul(weights, cast_back(op, for_each_query_head(op, v, q), q))
    if is_joined:
        y = heads.joined_in_graph(op, op.Transpose(y, perm=SWAP_HEADS_AND_LENGTH))
    if past_key is None and not is_joined:
        k, v = op.Identity(k), op.Identity(v)
    return y, k, v, (products, capped, masked, weights)[qk_matmul_output_mode]


@upgrade("Attention", to=PADS_MASK)
def broadcast_mask_explicitly(
    op: Rewriter,
    q: Value,
    k: Value,
    v: Value,
    mask: Value | None,
    past_key: Value | None,
    *rest: Value,
) -> Any:
    if mask is None or _covers_all_keys(mask, k, past_key):
        return None
    if mask.shape and _dims.differ(mask.shape[-1], 1):
        return None
    full = op.Expand(mask, vector(op, _key_count(op, k, past_key)))
    return op.same_outputs(q, k, v, full, past_key, *rest)


@downgrade("Attention", below=PADS_MASK)
def pad_mask_explicitly(
    op: Rewriter,
    q: Value,
    k: Value,
    v: Value,
    mask: Value | None,
    past_key: Value | None,
    *rest: Value,
) -> Any:
    """With `nonpad_kv_seqlen`, the generic adapter refuses and the body takes over."""
    if mask is None or any(rest[1:]):
        return None
    return op.same_outputs(q, k, v, _padded(op, mask, q, k, past_key), past_key, *rest)


@downgrade("Attention", below=25)
def suit_the_kernel(
    op: Rewriter, q: Value, k: Value, v: Value, mask: Value | None, *rest: Value | None
) -> Any:
    """onnxruntime runs version 25 as its body. Its kernel for the earlier ones departs from that,
    and needs a row of the mask for each query.
    """
    require_certain(op.node)
    if mask is None or (q.shape and (mask.shape or ())[-2:-1] == q.shape[-2:-1]):
        return None
    if mask.shape and len(mask.shape) > 1 and _dims.differ(mask.shape[-2], 1):
        return None
    return op.same_outputs(q, k, v, op.Expand(mask, vector(op, size_of(op, q, -2), 1)), *rest)


@upgrade("Attention", to=25)
def drop_what_is_refused(
    op: Rewriter, q: Value, *rest: Value | None, outputs: tuple[bool, ...]
) -> Any:
    """Version 25 takes head counts only with inputs of rank 3, and gives both caches or neither."""
    unused = {"q_num_heads": None, "kv_num_heads": None} if q.rank == 4 else {}
    is_paired = any(outputs[1:2]) == any(outputs[2:3])
    return op.same_outputs(q, *rest, outputs=None if is_paired else max(len(outputs), 3), **unused)

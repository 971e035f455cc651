"""Attention that a model spells out, as PyTorch's fused kernel.

The nodes before the last have been written by then. Nothing reads their results, so they go.
"""

import math

from zonnx import _dims
from zonnx._graph.node import Node
from zonnx._graph.value import Value
from zonnx.codegen._arrays.emitters.attention import one_for_each_value
from zonnx.codegen._arrays.emitters.layout import permuted
from zonnx.codegen._arrays.repeats import repetition_in
from zonnx.codegen._arrays.table import Declined, need
from zonnx.codegen._python.literals import call
from zonnx.codegen._torch.writer import TorchWriter, emits
from zonnx.ops._traits import Trait
from zonnx.passes._facts import has_range_of_single, is_plain, made_by
from zonnx.passes.pattern import op as p
from zonnx.passes.pattern import product

_SCORES = product("after", p.MatMul(product("on_q", "q"), product("on_k", "k")))
_WEIGHTS = p.Softmax(p.Add(_SCORES, "mask") | _SCORES, name="softmax")
_ATTENTION = p.MatMul(p.Where(p.IsNaN(_WEIGHTS), 0, _WEIGHTS) | _WEIGHTS, "v")


@emits("MatMul", wide=True)
def attention(w: TorchWriter, node: Node) -> str:
    found = next(_ATTENTION._matches(node, is_plain), None)
    if found is None:
        raise Declined("it is not attention")
    q, k, v, softmax = (found[name] for name in ("q", "k", "v", "softmax"))
    scale, mask = found["on_q"] * found["on_k"] * found["after"], found.get("mask")
    need(has_range_of_single(q) and 1e-12 < scale < 1e12, "its scores may overflow")
    need(node.output not in w.decisive, "its last bit matters")
    need(softmax.config.axis in (-1, 3) and _fit(w, q, k, v, softmax.output), "it broadcasts")
    need(mask is None or len(w.shape(mask)) >= 2, "its mask is a vector")
    key, value, copies = _keys_and_values(w, k, v)
    if w.shape(k)[3] != w.shape(v)[2] or _is_cached(k) or _is_cached(v):
        value, is_as_wide = w.let(value, "value"), w.shape(k)[2] == w.shape(v)[3]
        key = one_for_each_value(w, key, value, is_as_wide=is_as_wide)
    masks, zeroes_nan = [w.tensor(mask)] if mask else [], node.inputs[0] is not softmax.output
    if masks and not zeroes_nan:
        # Softmax gives NaN for a row that is masked out whole, and the kernel would give zeros.
        masks = [f"{masks[0]} + {masks[0]}.amax(dim=-1, keepdim=True) * 0"]
    width = w.shape(q)[-1]
    is_usual = isinstance(width, int) and math.isclose(scale, width**-0.5, rel_tol=3e-7)
    query = w.tensor(q)
    if not zeroes_nan:
        query, key = w.let(query, "query"), w.let(key, "key")
    result = call(
        "F.scaled_dot_product_attention",
        query,
        key,
        value,
        *masks,
        scale=None if is_usual else scale,
        enable_gqa=copies > 1 or None,
    )
    if zeroes_nan:
        return call("without_nan_rows", w.let(result, "attention"), value)
    return w.with_nan_rows(result, query, key)


def _fit(w: TorchWriter, *values: Value) -> bool:
    """The kernel raises if sizes of one name turn out to differ, as a cache's parts could."""
    q, k, v, weights = (tuple(map(_dims.by_name, w.shape(value))) for value in values)
    if not len(q) == len(k) == len(v) == len(weights) == 4 or 0 in (*q, *k, *v):
        return False
    return q[:2] == k[:2] == v[:2] and q[:3] == weights[:3] and k[3] == v[2]


def _is_cached(value: Value) -> bool:
    """Inference takes such a length to fit because of the very MatMul that the kernel replaces."""
    while maker := made_by(value, Trait.REARRANGES):
        value = maker.inputs[0]
    return value.producer is None or value.producer.op_type == "Concat"


def _keys_and_values(w: TorchWriter, transposed: Value, v: Value) -> tuple[str, str, int]:
    """Their expressions, and by how many heads of the queries each of their heads is shared."""
    k, order = transposed, [0, 1, 3, 2]
    if transpose := made_by(transposed, "Transpose"):
        stated = transpose.config.perm or range(4)[::-1]
        k, order = transpose.inputs[0], [stated[axis] for axis in order]
    keys, values = repetition_in(k), repetition_in(v)
    if keys and values and keys[1:3] == values[1:3] and order == sorted(order):
        # Keys that are stretched to the values' length are so by `one_for_each_value` too.
        is_fit = keys.stretched is None or (keys.stretched == 2 and _is_cached(k))
        if keys.axis == 1 and is_fit and values.stretched is None:
            return w.tensor(keys.source), w.tensor(values.source), keys.copies
    return w.let(permuted(w, w.tensor(k), order), "key"), w.tensor(v), 1

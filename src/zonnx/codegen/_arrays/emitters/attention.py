"""Attention without a cache or a window. The rest is left to its function body."""

import math

from zonnx._graph.node import Node
from zonnx.codegen._arrays.table import common, need
from zonnx.codegen._arrays.writer import Writer
from zonnx.codegen._python.literals import call


def one_for_each_value(w: Writer, keys: str, values: str, *, is_as_wide: bool) -> str:
    """PyTorch's kernel does not compare their lengths, and would read past the end of the keys."""
    keys = w.let(keys, "key")
    shape = f"(*{keys}.shape[:2], {values}.shape[2], {keys}.shape[3])"
    return w.let(w.spell("expand", keys, f"{values}.shape" if is_as_wide else shape), "key")


@common("Attention", wide=True)
def attention(w: Writer, node: Node) -> str:
    config, mask = node.config, node.input(3)
    need(not any(map(node.input, (4, 5, 6))), "it has a cache")
    need(max(config.left_window_size, config.right_window_size) < 0, "it has a window")
    need(not config.softcap and config.softmax_precision is None, "it changes the softmax")
    need(not any(value.is_used for value in node.outputs[1:]), "it shows its scores")
    need(node.inputs[0].element == node.inputs[2].element, "its types differ")
    (q, k, v), shapes = map(w.tensor, node.inputs[:3]), list(map(w.shape, node.inputs[:3]))
    is_joined = len(shapes[0]) == 3
    heads = (config.q_num_heads, config.kv_num_heads) if is_joined else (shapes[0][1], shapes[1][1])
    if is_joined:
        q = w.let(call("split_heads", q, heads[0]), "query")
        k = w.let(call("split_heads", k, heads[1]), "key")
        v = w.let(call("split_heads", v, heads[1]), "value")
    for source, name in zip((q, k, v), ("query", "key", "value"), strict=True):
        w.suggest(source, name)
    if shapes[1][-2] != shapes[2][-2]:
        k = one_for_each_value(w, k, v, is_as_wide=shapes[1][-1] == shapes[2][-1])
    hidden = None
    if mask is not None:
        need(not config.is_causal, "it has two masks")
        fits = mask.element == node.output.element or w.element(mask).kind == "bool"
        need(fits, "its mask has another type")
        need(len(w.shape(mask)) >= 2, "its mask is a vector")
        hidden = w.tensor(mask)
        w.suggest(hidden, "mask")
        if w.shape(mask)[-1] != shapes[1][-2]:
            hidden = call("pad_mask", hidden, w.size(node.inputs[1], -2))
    width = shapes[0][-1]
    usual_scale = width**-0.5 if isinstance(width, int) and width and not is_joined else math.nan
    is_usual = math.isclose(config.scale or 0, usual_scale, rel_tol=3e-7)
    result = call(
        w.spellings["attention"],
        q,
        k,
        v,
        *([hidden] if hidden else []),
        is_causal=bool(config.is_causal) or None,
        scale=None if is_usual else config.scale,
        enable_gqa=heads[0] != heads[1] or None,
    )
    if hidden is None:
        result = w.with_nan_rows(result, q, k)
    return call("join_heads", result) if is_joined else result

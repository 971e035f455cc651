"""Brings a model into the form that the modes work on, without changing its results."""

import math
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from functools import partial

from zonnx._graph.graph import Model
from zonnx._graph.importer import from_proto, opsets_of
from zonnx._graph.node import Node
from zonnx._graph.scopes import scope_of
from zonnx._graph.value import Value
from zonnx._messages import ModelProto
from zonnx._text.display import counted, text
from zonnx._text.spelling import no_such
from zonnx.ops._registry import Trait
from zonnx.passes._convert.converter import converted
from zonnx.passes._declarations import settle_declarations
from zonnx.passes._facts import is_a, made_by
from zonnx.passes._inline.inliner import inlined
from zonnx.passes._simplify.pipeline import pipeline, simplify_in_place
from zonnx.passes._warnings import warn

# They bring weights to the nodes that use them, and leave every layer its name.
_CLEANING = {
    "fold_constants",
    "inline_branches",
    "lift_constants",
    "merge_duplicates",
    "remove_dead_code",
    "remove_no_ops",
    "share_weights",
}
_LEAST_WEIGHT_ELEMENTS = 1024


def prepared(proto: ModelProto, opset: int, keep: Iterable[str]) -> tuple[Model, set[Node]]:
    """The model, and the nodes that `keep` names.

    Functions are inlined, since each call may need its own precision.
    """
    if proto.training_info:
        raise ValueError("a model with training_info cannot be quantized: its weights change")
    if proto.functions:
        proto = inlined(proto)
    if opsets_of(proto.opset_import).get("", 0) < opset:
        proto = converted(proto, {"": opset})
    model = from_proto(proto)
    for value in model.graph.values():
        if value.weight is not None and not value.weight.is_loaded:
            raise ValueError(f"the data of {value.name!r} is not loaded: pass the model's path")
    kept = _matching(model, [keep] if isinstance(keep, str) else list(keep))
    _freeze_weights(model)
    skipped = [pass_.__name__ for pass_ in pipeline() if pass_.__name__ not in _CLEANING]
    simplify_in_place(model, skip=skipped, max_growth=0)
    settle_declarations(model)
    return model, kept


def _freeze_weights(model: Model) -> None:
    """Some exporters list every weight as an input, which would leave nothing to quantize."""
    graph = model.graph
    matrices = [
        value
        for value in graph.inputs
        if (weight := value.weight) and graph.is_overridable(value) and len(weight.shape) > 1
        if math.prod(weight.shape) >= _LEAST_WEIGHT_ELEMENTS
    ]
    if matrices:
        frozen = dict.fromkeys([*matrices, *filter(_is_part_of_convolution, graph.inputs)])
        for value in frozen:
            graph.remove_input(value)
        which = f"{counted(len(frozen), 'weight')}, such as {matrices[0].name!r}"
        warn(f"{which}, can no longer be overridden as inputs")


def _is_part_of_convolution(value: Value) -> bool:
    """An integer kernel needs its bias in integers too."""
    layers = (n for n in value.consumers if is_a(n, "Conv", "ConvTranspose", "BatchNormalization"))
    return value.weight is not None and any(value in layer.inputs[1:] for layer in layers)


def _matching(model: Model, patterns: list[str]) -> set[Node]:
    """A pattern that is no whole name matches any part of one."""
    named: dict[str, list[Node]] = {}
    for node in model.walk() if patterns else ():
        for name in _names_of(node):
            named.setdefault(text(name), []).append(node)
    kept: set[Node] = set()
    for pattern in patterns:
        fits = partial(fnmatchcase, pat=f"*{pattern}*")
        names = [pattern] if pattern in named else [n for n in named if pattern in n or fits(n)]
        if not pattern or not names:
            raise no_such("there is nothing to keep: no node, weight or module", pattern, named)
        kept.update(node for name in names for node in named[name])
    return kept


def _names_of(node: Node) -> Iterator[str]:
    yield node.op_type
    yield from filter(None, [node.name, *(value.name for value in node.outputs)])
    scope = scope_of(node)
    yield from (".".join(scope[: depth + 1]) for depth in range(len(scope)))
    for value in node.inputs:
        while mover := made_by(value, Trait.VIEW, "Transpose"):
            value = mover.inputs[0]
        if value.is_constant or value.weight is not None:
            yield value.name

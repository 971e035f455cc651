"""What the edits of a model's interface share: the way in and out, and putting nodes at a port."""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeAlias

from zonnx._graph.builder import Builder
from zonnx._graph.collector import collector_paused
from zonnx._graph.declarations import keep_declarations
from zonnx._graph.exporter import to_proto
from zonnx._graph.graph import Graph, Model
from zonnx._graph.importer import from_proto
from zonnx._graph.nesting import has_subgraphs
from zonnx._graph.node import Node
from zonnx._graph.types import Shape, TensorType, to_type_proto
from zonnx._graph.value import Value
from zonnx._inference.engine import infer, type_node
from zonnx._messages import ModelProto, ValueInfoProto
from zonnx._storage.element_types import ElementType
from zonnx._storage.files import ModelOrPath
from zonnx._text.spelling import listed, no_such
from zonnx.ops._registry import DIALECT
from zonnx.ops._rewrite import NotExpressible
from zonnx.passes._convert.adapt import convert_node
from zonnx.passes._declarations import free_initializers, proved_declaration
from zonnx.passes._failing_branches import with_failures_hidden
from zonnx.passes._gradients import is_gradient
from zonnx.passes._mend import mended
from zonnx.passes._warnings import drop_training_info

Build: TypeAlias = Callable[[Builder, Value], Value]
"""Makes nodes in the opset `DIALECT`, from a value to their result."""

# For a model that has only operators of other domains. Every runtime that has those has this.
_FIRST_STANDARD_OPSET = 13


def edited(
    model: ModelOrPath, change: Callable[[Model], object], *, affects_sizes: bool = True
) -> ModelProto:
    """`change` gets a typed copy. What it does not touch is declared as it was."""
    with collector_paused():
        typed = from_proto(mended(model))
        for node in filter(is_gradient, typed.graph.walk()):
            raise ValueError(f"{node} names values in its attributes, which an edit would lose")
        drop_training_info(typed.source)
        free_initializers(typed)
        typed.graph.sort()
        infer(typed)
        for root in typed.graph, *typed.functions.values():
            keep_declarations(root)
        outputs = set(typed.graph.outputs)
        change(typed)
        for value in outputs.difference(typed.graph.outputs, typed.graph.inputs):
            value.info = proved_declaration(value)
        result = to_proto(typed)
        return with_failures_hidden(result) if affects_sizes and has_subgraphs(typed) else result


def port_named(name: str | None, ports: Sequence[Value], role: str) -> Value:
    """Without a name, the only one."""
    by_name = {value.name: value for value in ports}
    if name is None:
        if len(by_name) != 1:
            raise ValueError(f"name the {role}: the model has {listed(by_name) or 'none'}")
        return ports[0]
    if name not in by_name:
        raise no_such(f"the model has no {role}", name, by_name)
    return by_name[name]


def tensor_of(port: Value) -> tuple[ElementType, Shape | None]:
    """A port's element type and shape, with the names by which callers know its sizes."""
    declared = port.declared if isinstance(port.declared, TensorType) else TensorType(None, None)
    if not isinstance(port.type, TensorType) or not (element := port.element or declared.element):
        raise ValueError(f"{port.name!r} is {port.type}, and not a tensor of a known type")
    is_stated = declared.rank is not None and port.rank in (None, declared.rank)
    return element, declared.shape if is_stated else port.shape


def shape_of(port: Value) -> Shape:
    if (shape := tensor_of(port)[1]) is None:
        raise ValueError(f"the rank of {port.name!r} is not known: declare its shape")
    return shape


def put_in_front(graph: Graph, old: Value, type_: TensorType, build: Build) -> None:
    """The input gets this type, and `build` turns that into what the model took."""
    if old.weight is not None:
        raise ValueError(f"the input {old.name!r} has a default, which would no longer fit it")
    if old.is_output:
        raise ValueError(f"{old.name!r} is both an input and an output: drop the output first")
    new = Value(old.name, type_)
    _declare(new, type_, old.info)
    graph.inputs = [new if value is old else value for value in graph.inputs]
    result = built(graph, lambda op: build(op, new), before=next(iter(graph), None))
    graph.replace_uses(old, result)


def put_behind(graph: Graph, old: Value, type_: TensorType, build: Build) -> None:
    """The output becomes what `build` makes of it, which has this type, under the same name."""
    if old.is_input:
        raise ValueError(f"{old.name!r} is both an input and an output, and cannot be both after")
    new = built(graph, lambda op: build(op, old))
    new.name, old.name = old.name, f"{old.name}_inner"
    _declare(new, type_, old.info)
    graph.outputs = [new if value is old else value for value in graph.outputs]


def built(graph: Graph, build: Callable[[Builder], Value], before: Node | None = None) -> Value:
    """The result of `build`, whose nodes are then taken to the model's opset."""
    assert graph.model is not None
    opsets, made = graph.model.opsets, list[Node]()
    opsets.setdefault("", _FIRST_STANDARD_OPSET)

    def note(node: Node) -> None:
        type_node(node)
        made.append(node)

    op = Builder(graph, before, opset=DIALECT, on_node=note)
    # Converting replaces values, and this node's input follows.
    handle = op.Identity(build(op)).producer
    assert handle is not None
    try:
        for node in made[:-1]:
            if node.graph is not None:
                convert_node(node, opsets)
    except NotExpressible as error:
        advice = f": convert the model to {DIALECT} first" if opsets[""] < DIALECT else ""
        raise ValueError(f"opset {opsets['']} cannot express the edit ({error}){advice}") from None
    (result,) = handle.inputs
    graph.remove(handle)
    return result


def names_in_list(names: str | Iterable[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(dict.fromkeys(names))


def _declare(port: Value, type_: TensorType, like: ValueInfoProto | None) -> None:
    port.info = ValueInfoProto(name=port.name, type=to_type_proto(type_))
    if like is not None:
        port.info.metadata_props.extend(like.metadata_props)
        if like.doc_string:
            port.info.doc_string = like.doc_string
    port.keep_declaration()

"""Joins models, and prepares them for that. See docs/composing.md.

Results share their weights with the arguments, which a call that raises leaves as they were.
"""

import copy
from typing import TypeVar

from zonnx import _signatures
from zonnx._graph import exporter, importer
from zonnx._graph.collector import collector_paused
from zonnx._graph.nesting import has_subgraphs
from zonnx._messages import GraphProto, ModelProto
from zonnx._messages.foreign import accepts_onnx
from zonnx._storage.files import ModelOrPath, as_model
from zonnx._storage.system import releases_maps
from zonnx.passes._compose import merge_graphs as _merge_graphs
from zonnx.passes._compose.add_prefix import Prefix, prefix_graph, prefix_model
from zonnx.passes._compose.merge_models import merge_surroundings
from zonnx.passes._compose.size_names import keep_sizes_apart
from zonnx.passes._edit.expand_outputs import expand_outputs
from zonnx.passes._failing_branches import with_failures_hidden
from zonnx.passes._mend import mended

__all__ = [
    "add_prefix",
    "add_prefix_graph",
    "check_overlapping_names",
    "expand_out_dim",
    "expand_out_dim_graph",
    "merge_graphs",
    "merge_models",
]

_Proto = TypeVar("_Proto", GraphProto, ModelProto)


@accepts_onnx
def check_overlapping_names(
    g1: GraphProto, g2: GraphProto, io_map: list[tuple[str, str]] | None = None
) -> list[tuple[str, list[str]]]:
    """The names that both graphs use, apart from the inputs of `g2` that `io_map` connects.

    They are listed by kind: "edge", "value_info", "initializer" and "sparse_initializer".
    """
    connected = {"", *(name for _, name in io_map or ())}
    first, second = (
        _names_by_kind(_required(g1, GraphProto)),
        _names_by_kind(_required(g2, GraphProto)),
    )
    overlaps = []
    for kind, names in first.items():
        shared = set(second[kind]) - connected
        if common := [name for name in dict.fromkeys(names) if name in shared]:
            overlaps.append((kind, common))
    return overlaps


@accepts_onnx
def merge_graphs(
    g1: GraphProto,
    g2: GraphProto,
    io_map: list[tuple[str, str]],
    inputs: list[str] | None = None,
    outputs: list[str] | None = None,
    prefix1: str | None = None,
    prefix2: str | None = None,
    name: str | None = None,
    doc_string: str | None = None,
) -> GraphProto:
    """One graph in which outputs of `g1` feed inputs of `g2`. See `merge_models`."""
    m1, m2 = (ModelProto(graph=_required(graph, GraphProto)) for graph in (g1, g2))
    return merge_models(m1, m2, io_map, inputs, outputs, prefix1, prefix2, name, doc_string).graph


@accepts_onnx
@releases_maps
def merge_models(
    m1: ModelOrPath,
    m2: ModelOrPath,
    io_map: list[tuple[str, str]],
    inputs: list[str] | None = None,
    outputs: list[str] | None = None,
    prefix1: str | None = None,
    prefix2: str | None = None,
    name: str | None = None,
    doc_string: str | None = None,
    producer_name: str | None = "onnx.compose.merge_models",
    producer_version: str | None = "1.0",
    domain: str | None = "",
    model_version: int | None = 1,
) -> ModelProto:
    """One model in which outputs of `m1` feed inputs of `m2`.

    A size of `m2` that has the name of one in `m1` gets `prefix2` or a number, unless a connection
    shows that the two are equal.

    Args:
        m1: The model that runs first, or its path.
        m2: A model of the same IR version, and of the same opset in each domain that both import.
        io_map: Pairs of an output of `m1` and an input of `m2`, without their prefixes.
        inputs: The inputs to keep, with their prefixes. By default, all that are not connected.
        outputs: The same for outputs. What these do not need is dropped.
        prefix1: A prefix for every name in `m1`.
        prefix2: The same for `m2`.
        name: The graph's name. By default, the two names joined by an underscore.
        doc_string: The graph's description. By default, the two descriptions.
        producer_name: Goes into the model, as do `producer_version`, `domain`, `model_version`.

    Raises:
        ValueError: A name is unknown or is in both models, connected types clash, or the models
            disagree on a version, a function or an entry of metadata.
    """
    m1, m2 = as_model(m1), as_model(m2)
    if m1.ir_version != m2.ir_version:
        raise ValueError(
            f"the models have IR versions {m1.ir_version} and {m2.ir_version}: "
            "set ir_version to the higher in both, or use `zonnx.edit.merge`"
        )
    connections = [(f"{prefix1 or ''}{a}", f"{prefix2 or ''}{b}") for a, b in io_map]
    with collector_paused():
        ours, theirs = _prefixed(m1, prefix1), _prefixed(m2, prefix2)
        keep_sizes_apart(ours.graph, theirs.graph, connections, prefix2 or "")
        first, second = importer.from_proto(ours), importer.from_proto(theirs)
        merge_surroundings(first, second)
        _merge_graphs.merge_graphs(first.graph, second.graph, connections, inputs, outputs)
        merged = exporter.to_proto(first)
        if first.opsets and has_subgraphs(first):
            merged = with_failures_hidden(merged)
    graphs = m1.graph, m2.graph
    merged.graph.name = "_".join(graph.name for graph in graphs) if name is None else name
    if doc_string is None:
        doc_string = "\n\n".join(graph.doc_string for graph in graphs if graph.doc_string)
    merged.graph.doc_string = doc_string
    for field in "producer_name", "producer_version", "domain", "model_version":
        merged.ClearField(field)
    merged.MergeFrom(
        ModelProto(
            producer_name=producer_name,
            producer_version=producer_version,
            domain=domain,
            model_version=model_version,
        )
    )
    return merged


@accepts_onnx
def add_prefix_graph(
    graph: GraphProto,
    prefix: str,
    rename_nodes: bool | None = True,
    rename_edges: bool | None = True,
    rename_inputs: bool | None = True,
    rename_outputs: bool | None = True,
    rename_initializers: bool | None = True,
    rename_value_infos: bool | None = True,
    inplace: bool | None = False,
    name_map: dict[str, str] | None = None,
) -> GraphProto:
    """Puts `prefix` before the chosen kinds of name, in subgraphs too. Empty names stay empty.

    Args:
        graph: It is left as it was, unless `inplace` is set.
        prefix: The text to put first.
        rename_nodes: The names of nodes.
        rename_edges: The results of nodes and the inputs of subgraphs, but not the graph's outputs.
        rename_inputs: The graph's inputs.
        rename_outputs: The graph's outputs.
        rename_initializers: Initializers, dense and sparse.
        rename_value_infos: The values that `value_info` declares.
        inplace: Change `graph` and return it, instead of a copy.
        name_map: New names for values from outside the graph. It receives those made here.

    Raises:
        ValueError: A new name is that of a value which keeps its own.
    """
    graph = _to_edit(graph, GraphProto, inplace)
    kinds = rename_nodes, rename_edges, rename_inputs, rename_outputs, rename_initializers
    names = prefix_graph(graph, Prefix(prefix, *kinds, rename_value_infos), name_map or {})
    if name_map is not None:
        name_map.update(names)
    return graph


@accepts_onnx
@releases_maps
def add_prefix(
    model: ModelOrPath,
    prefix: str,
    rename_nodes: bool | None = True,
    rename_edges: bool | None = True,
    rename_inputs: bool | None = True,
    rename_outputs: bool | None = True,
    rename_initializers: bool | None = True,
    rename_value_infos: bool | None = True,
    rename_functions: bool | None = True,
    inplace: bool | None = False,
) -> ModelProto:
    """As `add_prefix_graph`, for a model or its path. Functions are renamed with their calls."""
    model = _to_edit(as_model(model), ModelProto, inplace)
    kinds = rename_nodes, rename_edges, rename_inputs, rename_outputs, rename_initializers
    prefix_model(model, Prefix(prefix, *kinds, rename_value_infos, rename_functions))
    return model


@accepts_onnx
def expand_out_dim_graph(
    graph: GraphProto, dim_idx: int, inplace: bool | None = False
) -> GraphProto:
    """As `expand_out_dim`, with nodes for opset 13 and later."""
    graph = _to_edit(graph, GraphProto, inplace)
    expand_outputs(graph, dim_idx, _signatures.latest_opset(""))
    return graph


@accepts_onnx
@releases_maps
def expand_out_dim(model: ModelOrPath, dim_idx: int, inplace: bool | None = False) -> ModelProto:
    """Gives every output a dimension of size 1 at `dim_idx`, which may count from the end.

    It takes a model or its path, and returns a copy unless `inplace` is set.

    Raises:
        ValueError: An output is not a tensor, is also an input, or has no such axis.
    """
    model = _to_edit(as_model(model), ModelProto, inplace)
    imported = importer.opsets_of(model.opset_import).get("")
    opset = imported or _signatures.latest_opset("")
    expand_outputs(model.graph, dim_idx, opset)
    if imported is None:
        model.opset_import.add(domain="", version=opset)
    return model


def _required(proto: _Proto, kind: type[_Proto]) -> _Proto:
    if not isinstance(proto, kind):
        raise TypeError(f"expected a {kind.__name__}, not {type(proto).__name__}")
    return proto


def _to_edit(proto: _Proto, kind: type[_Proto], inplace: bool | None) -> _Proto:
    proto = _required(proto, kind)
    return proto if inplace else copy.deepcopy(proto)


def _prefixed(model: ModelProto, prefix: str | None) -> ModelProto:
    model = mended(model, check=False)
    return add_prefix(model, prefix) if prefix else copy.deepcopy(model)


def _names_by_kind(graph: GraphProto) -> dict[str, list[str]]:
    edges = [name for node in graph.node for name in (*node.input, *node.output)]
    sparse = graph.sparse_initializer
    return {
        "edge": edges + [info.name for info in (*graph.input, *graph.output)],
        "value_info": [info.name for info in graph.value_info],
        "initializer": [tensor.name for tensor in graph.initializer],
        "sparse_initializer": [t.values.name for t in sparse] + [t.indices.name for t in sparse],
    }

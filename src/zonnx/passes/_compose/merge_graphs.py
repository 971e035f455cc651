"""Outputs of one graph feed inputs of another, and the two become one."""

import itertools
from collections import Counter
from collections.abc import Mapping, Sequence

from zonnx._graph.graph import Graph
from zonnx._graph.naming import fresh_name
from zonnx._graph.types import dims_in
from zonnx._graph.value import Value
from zonnx._inference.engine import infer
from zonnx._inference.merging import merge
from zonnx._messages import GraphProto
from zonnx._text.spelling import listed, no_such
from zonnx.ops._shapes import InferenceError
from zonnx.passes._compose.cut import find_cut, values_in
from zonnx.passes._declarations import correct_declarations
from zonnx.passes._gradients import is_gradient, rename_mentions


def merge_graphs(
    first: Graph,
    second: Graph,
    connections: Sequence[tuple[str, str]],
    inputs: Sequence[str] | None,
    outputs: Sequence[str] | None,
) -> None:
    """Moves `second` into `first`. With `inputs` or `outputs`, only what those need is kept."""
    sources = _sources_of_inputs(first, second, connections)
    may_mislead = any(map(_may_mislead, sources.items()))
    _connect(second, sources)
    all_outputs = dict.fromkeys(first.outputs + second.outputs)
    consumed = set(sources.values()).difference(second.outputs)
    first.absorb(second)
    second.outputs = ()
    first.inputs = [value for value in first.inputs + second.inputs if value not in sources]
    first.outputs = [value for value in all_outputs if value not in consumed]
    if outputs:
        first.outputs = _chosen(list(all_outputs), outputs, "output")
    if inputs or outputs:
        _prune(first, _chosen(first.inputs, inputs, "input") if inputs else first.inputs)
    first.sort()
    _require_distinct_names(first)
    _merge_notes(first, second)
    if may_mislead and first.model and first.model.opsets:
        infer(first.model)
        correct_declarations(first.model)


def _sources_of_inputs(
    first: Graph, second: Graph, connections: Sequence[tuple[str, str]]
) -> dict[Value, Value]:
    outputs = {value.name: value for value in first.outputs}
    inputs = {value.name: value for value in second.inputs}
    sources: dict[Value, Value] = {}
    for output_name, input_name in connections:
        source = _named(outputs, output_name, "the first graph has no output")
        target = _named(inputs, input_name, "the second graph has no input")
        if sources.setdefault(target, source) is not source:
            both = f"{sources[target].name!r} and {output_name!r}"
            raise ValueError(f"the input {input_name!r} is connected to both {both}")
        try:
            merge(source.type, target.type, input_name)
        except InferenceError:
            raise ValueError(
                f"the output {output_name!r} is {source.type}, so it cannot feed the input "
                f"{input_name!r}, which is {target.type}"
            ) from None
    return sources


def _may_mislead(connection: tuple[Value, Value]) -> bool:
    """Whether an output names a size, or declares a number for one that the input leaves open.

    A runtime overlooks a stale size on an output, but believes it once nodes read the value.
    """
    target, source = connection
    given = dims_in(source.type)
    taken = itertools.chain(dims_in(target.type), itertools.repeat(None))
    return any(a != b if isinstance(a, int) else a.name for a, b in zip(given, taken, strict=False))


def _named(values: Mapping[str, Value], name: str, complaint: str) -> Value:
    if name not in values:
        raise no_such(complaint, name, values)
    return values[name]


def _connect(graph: Graph, sources: Mapping[Value, Value]) -> None:
    # An input that is also an output needs an Identity to keep its name, unless both ends share it.
    graph.outputs = [
        sources[value] if value in sources and sources[value].name == value.name else value
        for value in graph.outputs
    ]
    for node in {node: None for target in sources for node in target.consumers}:
        node.inputs = [sources.get(value, value) for value in node.inputs]
    for gradient in filter(is_gradient, graph.walk()):
        rename_mentions(gradient, {target.name: source.name for target, source in sources.items()})
    for target, source in sources.items():
        graph.replace_uses(target, source)
        if target.weight is not None:
            graph.remove_initializer(target)


def _chosen(values: Sequence[Value], names: Sequence[str], role: str) -> list[Value]:
    known = {value.name: value for value in values}
    wanted = {_named(known, name, f"the merged graph has no {role}").name for name in names}
    return [value for value in values if value.name in wanted]


def _prune(graph: Graph, inputs: Sequence[Value]) -> None:
    cut = find_cut(graph, inputs, graph.outputs)
    for node in reversed(graph.in_order()):
        if node not in cut.nodes:
            graph.remove(node)
    graph.inputs = inputs
    # A weight that goes takes its quantization annotation along, which may free a scale.
    while unused := [v for v in graph.initializers if not (v.is_used or v in cut.initializers)]:
        for value in unused:
            graph.remove_initializer(value)
    if graph.model is not None and 0 < graph.model.ir_version < 4:
        graph.inputs = [*inputs, *graph.initializers]


def _require_distinct_names(graph: Graph) -> None:
    counts = Counter(value.name for value in values_in(graph))
    if repeated := [name for name, count in counts.items() if count > 1]:
        raise ValueError(f"both graphs define {listed(repeated)}: give one of them a prefix")


def _merge_notes(first: Graph, second: Graph) -> None:
    """Metadata, and declarations of values that neither graph defined."""
    ours, theirs = first.source, second.source
    assert isinstance(ours, GraphProto) and isinstance(theirs, GraphProto)
    metadata = {entry.key: entry.value for entry in ours.metadata_props}
    keys = set(metadata)
    for entry in theirs.metadata_props:
        if metadata.get(entry.key) != entry.value:
            ours.metadata_props.add(key=fresh_name(entry.key, keys), value=entry.value)
    defined = {value.name for value in values_in(first)}
    strays = [info for info in (*ours.value_info, *theirs.value_info) if info.name not in defined]
    del ours.value_info[:]
    ours.value_info.extend(strays)

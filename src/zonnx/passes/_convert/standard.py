"""Rewrites the operators that are not the standard's by their function bodies."""

from collections.abc import Hashable, Iterable

from zonnx import _signatures
from zonnx._graph.collector import collector_paused
from zonnx._graph.exporter import to_proto
from zonnx._graph.graph import Graph, Model
from zonnx._graph.importer import from_proto, read_only
from zonnx._graph.node import Node
from zonnx._inference.engine import Inference
from zonnx._inference.signature_checks import misfit
from zonnx._messages import ModelProto
from zonnx._signatures import vendor
from zonnx._storage.files import ModelOrPath
from zonnx._text.display import counted
from zonnx._text.spelling import nearest
from zonnx.ops._doubts import require_certain, require_known_form
from zonnx.ops._registry import DIALECT, Trait, has_trait, operator_of
from zonnx.ops._rewrite import NotExpressible
from zonnx.passes._convert.adapt import expand
from zonnx.passes._convert.converter import convert_in_place, situation_of
from zonnx.passes._convert.obstacles import ConvertError, Snapshot
from zonnx.passes._inline.inliner import inlined
from zonnx.passes._mend import mended
from zonnx.passes._removal import release
from zonnx.passes._validity import signature_fault, unknown_operator, unsupported_type

# A body that calls its own operator would otherwise never end.
_MAX_DEPTH = 32


def standardized(source: ModelOrPath, opset: int | None = None) -> ModelProto:
    """A copy of the model with standard operators alone, in `opset` or the lowest that will do."""
    proto = mended(source, check=False, prune=True)
    if proto.functions and _has_function_to_rewrite(read_only(proto)):
        # A body needs the types and attributes of the call.
        proto = inlined(proto)
    with collector_paused():
        model = from_proto(proto)
        made = expand_all(model.graph, (n for n in model.graph.walk() if not is_standard(n)))
        own = model.opsets.setdefault("", DIALECT)
        convert_in_place(model, {"": _lowest_opset(made, own) if opset is None else opset})
        _drop_unused_imports(model)
        return to_proto(model)


def is_standard(node: Node) -> bool:
    """Whether it is of an operator that onnx defines, or a call to one of the model's functions."""
    schema, model = node.schema, node.graph and node.graph.model
    if schema is None:
        return bool(model and model.function_called_by(node))
    return schema._standard is schema and not schema._is_vendors


def _has_function_to_rewrite(model: Model) -> bool:
    return any(not is_standard(node) for body in model.functions.values() for node in body.walk())


def expand_all(graph: Graph, nodes: Iterable[Node]) -> list[Node]:
    """Replaces these nodes of the graph by standard ones, each in its own opset, and returns those.

    ConvertError lists every node that cannot be replaced.
    """
    pending = [(node, node, 0) for node in reversed(list(nodes))]
    inference = Inference()
    if pending:
        inference.whole(graph)
    finished: list[Node] = []
    refusals: dict[str, None] = {}
    while pending:
        node, origin, depth = pending.pop()
        if node.graph is None:
            continue
        if depth and is_standard(node):
            finished.append(node)
            continue
        inputs, label = node.inputs, str(origin)
        try:
            if depth > _MAX_DEPTH:
                raise NotExpressible("its function body does not end")
            _check(node)
            if problem := inference.problems.get(node):
                raise NotExpressible(problem.removeprefix(f"{node}: "))
            pending += [(new, origin, depth + 1) for new in reversed(expand(node))]
        except NotExpressible as error:
            refusals[f"  {label}: {error}"] = None
        release(inputs)
    if refusals:
        heading = f"{counted(len(refusals), 'node')} cannot be expressed in standard operators:"
        raise ConvertError("\n".join([heading, *refusals]))
    return [node for node in finished if node.graph is not None]


def _check(node: Node) -> None:
    """Refuses a node whose body would fail, or would have to pick one of several meanings."""
    if operator_of(node).body is None:
        raise NotExpressible(_lack_of_body(node))
    require_known_form(node)
    if node.schema and (fault := misfit(node, node.schema)):
        raise NotExpressible(fault)
    if not has_trait(node, Trait.CONVOLUTION):  # The Conv in its body is open to the same readings.
        require_certain(node)


def _lack_of_body(node: Node) -> str:
    known = vendor.op_types(node.domain)
    if node.op_type in known:
        return "zonnx does not cover this operator of onnxruntime's"
    if node.domain == vendor.DOMAIN and (meant := nearest(node.op_type, known)):
        return f"onnxruntime has no such operator: did you mean {meant}?"
    advice = "it has no function body, which `zonnx.ops.function_body` can give it"
    return unknown_operator(node.op_type, node.domain) or advice


def _lowest_opset(nodes: Iterable[Node], least: int) -> int:
    seen: set[Hashable] = set()
    for node in nodes:
        # Spelled out as arithmetic, it would widen its weights, and lose a runtime's kernels.
        while has_trait(node, Trait.QUANTIZER) and least < node.opset and not _fits(node, least):
            least += 1
        is_newer = node.opset > least and node.schema is not _signatures.find(node.op_type, least)
        if is_newer and (situation := situation_of(node)) not in seen:
            seen.add(situation)
            least = Snapshot(node).lowest_opset(least)
    return least


def _fits(node: Node, opset: int) -> bool:
    schema = _signatures.find(node.op_type, opset)
    if schema is None:
        return False
    return not (signature_fault(node, schema) or unsupported_type(node, schema))


def _drop_unused_imports(model: Model) -> None:
    """A runtime may refuse a domain that it does not know, even if no node is of it."""
    for imports, nodes in (
        (model.opsets, model.walk()),
        *((function.opsets, function.walk()) for function in model.functions.values()),
    ):
        used = {"", *(node.domain for node in nodes)}
        for domain in imports.keys() - used:
            del imports[domain]

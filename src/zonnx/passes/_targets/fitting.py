"""Rewrites a model so that a release loads it: another opset, wider types, function bodies."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial

from zonnx import _signatures
from zonnx._graph.collector import collector_paused
from zonnx._graph.exporter import to_proto
from zonnx._graph.graph import Model, all_opsets
from zonnx._graph.importer import from_proto, read_only
from zonnx._graph.node import Node
from zonnx._inference.engine import Inference
from zonnx._messages import ModelProto
from zonnx._storage.files import ModelOrPath
from zonnx._text.display import counted
from zonnx.ops._doubts import doubt_about
from zonnx.ops._registry import DIALECT
from zonnx.ops._rewrite import NotExpressible
from zonnx.passes._convert.adapt import convert_node, expand
from zonnx.passes._convert.converter import converted
from zonnx.passes._convert.ir_version import fit_ir_version
from zonnx.passes._convert.obstacles import ConvertError, Snapshot
from zonnx.passes._declarations import correct_declarations
from zonnx.passes._inline.inliner import inlined
from zonnx.passes._mend import mended
from zonnx.passes._removal import release as release_unused
from zonnx.passes._targets.admission import refusal, version_refusals
from zonnx.passes._targets.releases import Release
from zonnx.passes._targets.survey import Site, is_planned, survey
from zonnx.passes._targets.widening import widen
from zonnx.passes._validity import unsupported_type

_LOWEST_OPSET = 7  # No release has kernels for the arithmetic of earlier ones.
_MAX_DEPTH = 16
_MOST_LISTED = 20

Opsets = Mapping[str, int]


def fitted(source: ModelOrPath, release: Release, opset: int | None = None) -> ModelProto:
    """A copy that the release loads. ConvertError lists the nodes for which there is no way."""
    proto = mended(source, check=False, prune=True)
    model = read_only(proto)
    if opset is not None and opset > (highest := release.highest_opset("") or opset):
        raise ConvertError(f"{release} loads no opset above {highest}")
    groups = survey(model)
    choices = (
        opset_choices(model, release) if opset is None else [_with_opset(model, release, opset)]
    )
    failure = None
    for opsets in workable(choices, groups, release):
        try:
            return _fitted_in(proto, groups, opsets, release)
        except ConvertError as error:  # It may turn on a constant, which a group does not share.
            failure = failure or error
    raise failure or _dead_end(groups, choices, release)


def loads(proto: ModelProto, release: Release) -> bool:
    model = read_only(proto)
    return not any(version_refusals(model, release)) and not _refused(model, release)


def opset_choices(model: Model, release: Release) -> list[Opsets]:
    """The opsets that the release admits, those nearest to the model's own first."""
    highest = min(release.highest_opset("") or DIALECT, _signatures.latest_opset())
    own = min(all_opsets(model).get("", DIALECT), highest)
    in_order = sorted(range(_LOWEST_OPSET, highest + 1), key=lambda opset: abs(opset - own))
    return [_with_opset(model, release, opset) for opset in in_order]


def workable(
    choices: Sequence[Opsets], groups: Sequence[Sequence[Site]], release: Release
) -> Iterator[Opsets]:
    """The choices in which every node has a remedy."""
    nodes = [group[0].node for group in groups]
    for opsets in choices:
        stuck = next((node for node in nodes if remedy(node, opsets, release) is None), None)
        if stuck is None:
            yield opsets
        else:  # It is the likeliest to rule out the next choice too.
            nodes.sort(key=lambda node: node is not stuck)


def remedy(node: Node, opsets: Opsets, release: Release) -> str | None:
    """What makes the node load in these opsets, in words. "" if the opsets do; None if nothing."""
    if opsets.get(node.domain, node.opset) == node.opset and not refusal(node, release):
        return ""
    with Snapshot(node).twin() as twin:
        scratch = twin.graph
        assert scratch is not None
        try:
            widened = _widen_for_opset(twin, opsets)
            parts = [part for each in list(scratch) for part in convert_node(each, opsets)]
            steps = [_repair(part, opsets, release) for part in parts if is_planned(part)]
        except NotExpressible:
            return None
    if any(part.op_type == node.op_type for part in parts):
        return next(filter(None, [widened, *steps]), "")
    return "decomposes it"


def _with_opset(model: Model, release: Release, opset: int) -> Opsets:
    lowered = {
        domain: highest
        for domain, own in all_opsets(model).items()
        if own > (highest := release.highest_opset(domain) or own)
    }
    return lowered | {"": opset}


def _type_fault(node: Node, opsets: Opsets) -> str | None:
    opset = opsets.get(node.domain, node.opset)
    older = _signatures.find(node.op_type, opset, node.domain) if opset < node.opset else None
    return unsupported_type(node, older) if older else None


def _widen_for_opset(node: Node, opsets: Opsets) -> str:
    """An older version of an operator takes fewer types, so this comes before the conversion."""
    wide = _type_fault(node, opsets) and widen(node, partial(_type_fault, opsets=opsets))
    return f"computes it in {wide.type_string}" if wide else ""


def _repair(node: Node, opsets: Opsets, release: Release, depth: int = 0) -> str:
    """Raises NotExpressible, which may leave the node half rewritten."""
    if node.graph is None or not (why := refusal(node, release)):
        return ""
    if wide := widen(node, partial(refusal, release=release)):
        return f"computes it in {wide.type_string}"
    if depth > _MAX_DEPTH or doubt_about(node):
        raise NotExpressible(why)
    inputs = node.inputs
    for made in expand(node):
        for part in convert_node(made, opsets):
            if is_planned(part):
                _repair(part, opsets, release, depth + 1)
    release_unused(inputs)
    return "decomposes it"


def _fitted_in(
    proto: ModelProto, groups: Sequence[Sequence[Site]], opsets: Opsets, release: Release
) -> ModelProto:
    in_functions = (group[0].node for group in groups if any(site.functions for site in group))
    if any(remedy(node, opsets, release) for node in in_functions):
        # A remedy needs the types and attributes of the call.
        proto = inlined(proto)
    if any(_type_fault(group[0].node, opsets) for group in groups):
        proto = _edited(proto, partial(_widen_for_opset, opsets=opsets), release)
    proto = converted(proto, opsets)
    refused = _refused(read_only(proto), release)
    if refused or proto.ir_version > release.ir_version:
        proto = _edited(proto, partial(_repair, opsets=opsets, release=release), release)
    result = read_only(proto)
    if left := [*version_refusals(result, release)]:
        raise _refusal(f"the model holds what {release} cannot read", left)
    if refused and (left := [f"{site}: {why}" for site, why in _refused(result, release)]):
        raise _refusal(f"{counted(len(left), 'node')} cannot be made to load in {release}", left)
    return proto


def _edited(proto: ModelProto, edit: Callable[[Node], str], release: Release) -> ModelProto:
    with collector_paused():
        model = from_proto(proto)
        Inference().whole(model.graph)
        for node in list(filter(is_planned, model.graph.walk())):
            label = str(node)
            try:
                edit(node)
            except NotExpressible as error:
                raise ConvertError(
                    f"{label} cannot be made to load in {release}: {error}"
                ) from error
        fit_ir_version(model, lower=model.ir_version > release.ir_version)
        correct_declarations(model)
        return to_proto(model)


def _refused(model: Model, release: Release) -> list[tuple[Site, str]]:
    judged = ((group, refusal(group[0].node, release)) for group in survey(model))
    return [(site, why) for group, why in judged if why for site in group]


def _dead_end(
    groups: Sequence[Sequence[Site]], choices: Sequence[Opsets], release: Release
) -> ConvertError:
    """Names the nodes without a remedy in any choice, or else those without one in the first."""
    stuck = [group for group in groups if remedy(group[0].node, choices[0], release) is None]
    hopeless = [group for group in stuck if not any(workable(choices, [group], release))]
    lines = [
        f"{site}: {why}"
        for group in hopeless or stuck
        if (why := refusal(group[0].node, release) or _inexpressible(group[0].node, choices[0]))
        for site in group
    ]
    where = "" if hopeless else ", in an opset that suits the others"
    heading = f"{counted(len(lines), 'node')} cannot be made to load in {release}{where}"
    return _refusal(heading, lines)


def _inexpressible(node: Node, opsets: Opsets) -> str:
    with Snapshot(node).twin() as twin:
        try:
            convert_node(twin, opsets)
        except NotExpressible as error:
            return f"opset {opsets['']} cannot express it: {error}"
    return f"what it becomes in opset {opsets['']} has no kernel"


def _refusal(heading: str, lines: Sequence[str]) -> ConvertError:
    rest = [f"and {len(lines) - _MOST_LISTED:,} more"] * (len(lines) > _MOST_LISTED)
    return ConvertError("\n  ".join([f"{heading}:", *lines[:_MOST_LISTED], *rest]))

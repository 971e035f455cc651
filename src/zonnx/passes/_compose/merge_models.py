"""What two models have besides their graphs becomes one: opsets, functions and metadata."""

import copy

from zonnx._graph.calls import callees_first
from zonnx._graph.exporter import function_to_proto
from zonnx._graph.graph import Model
from zonnx._graph.importer import opsets_of
from zonnx._messages import GraphProto, ModelProto
from zonnx._storage.external import origins_in
from zonnx._text.spelling import listed
from zonnx.passes._convert.converter import converted
from zonnx.passes._declarations import free_initializers
from zonnx.passes._mend import mended
from zonnx.passes._mend.messages import unlist_initializers
from zonnx.passes._warnings import drop_training_info

_CONVERTIBLE = "", "ai.onnx.ml"


def in_common_versions(first: ModelProto, second: ModelProto) -> tuple[ModelProto, ModelProto]:
    """Copies in the higher of their IR versions, and of the opsets that can be converted."""

    def raised(model: ModelProto, other: ModelProto) -> ModelProto:
        own, theirs = opsets_of(model.opset_import), opsets_of(other.opset_import)
        higher = {d: theirs[d] for d in _CONVERTIBLE if d in own and theirs.get(d, 0) > own[d]}
        return converted(mended(model, check=False), higher) if higher else copy.deepcopy(model)

    pair = raised(first, second), raised(second, first)
    highest = max(model.ir_version for model in pair)
    for model in pair:
        if model.ir_version < 4 <= highest:
            unlist_initializers(model)
        model.ir_version = highest
    return pair


def evident_connections(first: GraphProto, second: GraphProto) -> list[tuple[str, str]]:
    """The outputs and inputs of the same name, or else the only ones."""
    defaults = {tensor.name for tensor in second.initializer}
    inputs = dict.fromkeys(info.name for info in second.input if info.name not in defaults)
    outputs = [info.name for info in first.output]
    if shared := [(name, name) for name in outputs if name in inputs]:
        return shared
    if len(outputs) == len(inputs) == 1:
        return list(zip(outputs, inputs, strict=True))
    raise ValueError(
        f"say which output to connect to which input: the first model gives {listed(outputs)}, "
        f"and the second takes {listed(inputs) or 'nothing'}"
    )


def merge_surroundings(first: Model, second: Model) -> None:
    """Adds to `first` what `second` has, or raises ValueError where they disagree."""
    if first.ir_version != second.ir_version:  # mending has raised one of them
        free_initializers(first)
        free_initializers(second)
        first.ir_version = max(first.ir_version, second.ir_version)
    for domain, version in second.opsets.items():
        if first.opsets.setdefault(domain, version) != version:
            advice = ": `zonnx.edit.merge` converts to the higher" * (domain in _CONVERTIBLE)
            raise ValueError(
                f"the models import opsets {first.opsets[domain]} and {version} of "
                f"{domain or 'ai.onnx'}{advice}"
            )
    for key, function in second.functions.items():
        known = first.functions.setdefault(key, function)
        if known is function:
            continue
        ours, theirs = function_to_proto(known), function_to_proto(function)
        if ours != theirs or origins_in(ours) != origins_in(theirs):
            raise ValueError(
                f"the models have different functions named {function.name!r}: "
                "give one of them a prefix"
            )
    callees_first(first)
    _merge_descriptions(first, second)


def _merge_descriptions(first: Model, second: Model) -> None:
    ours, theirs = first.source, second.source
    metadata = {entry.key: entry.value for entry in ours.metadata_props}
    for entry in theirs.metadata_props:
        if entry.key not in metadata:
            ours.metadata_props.append(entry)
        elif metadata[entry.key] != entry.value:
            raise ValueError(f"the models have different values for the metadata {entry.key!r}")
    configurations = {entry.name: entry for entry in ours.configuration}
    for configuration in theirs.configuration:
        if configuration.name not in configurations:
            ours.configuration.append(configuration)
        elif configurations[configuration.name] != configuration:
            raise ValueError(
                f"the models have different device configurations named {configuration.name!r}"
            )
    if theirs.doc_string not in ("", ours.doc_string):
        ours.doc_string = f"{ours.doc_string}\n\n{theirs.doc_string}".lstrip()
    drop_training_info(ours)
    drop_training_info(theirs)

"""Mends the harmless faults of exporters, for every tool that transforms or runs a model.

Only the checker enforces the letter of the standard. docs/converting.md lists what is mended.
"""

import copy
from collections.abc import Iterable

from zonnx import _core
from zonnx._core import ValidationError
from zonnx._graph.builder import Builder
from zonnx._graph.calls import uncalled_functions
from zonnx._graph.exporter import to_proto
from zonnx._graph.graph import Graph
from zonnx._graph.importer import canonical_domain, from_proto, opsets_of, read_only
from zonnx._graph.nesting import graphs_of
from zonnx._messages import ModelProto, NodeProto, ValueInfoProto
from zonnx._messages.problems import Problem, validation_error
from zonnx._messages.subgraphs import bodies_of
from zonnx._storage.files import ModelOrPath, as_model
from zonnx.passes._mend.messages import mend_messages, unlist_initializers
from zonnx.passes._warnings import report_dropped, report_unknown

_UNKNOWN_OPERATOR = "operator-not-registered"
# Faults that need no mending, since every tool can work with them.
_TOLERATED = {_UNKNOWN_OPERATOR, "operator-deprecated"}
_NEEDS_NEWER_IR = {"initializer-not-input", "data-type-requires-newer-ir-version"}
_MENDED_BY_THE_IR = {"input-not-defined", "graph-output-not-produced"}


def mended(model: ModelOrPath, *, check: bool = True, prune: bool = False) -> ModelProto:
    """The model without the faults that runtimes overlook. The argument is never changed.

    A sound model is returned as it is; any other is a copy that shares the weights. What may
    remain is what no tool minds: an input or output of unknown rank, an output without a type,
    weights that are not loaded, and deprecated or unknown operators.

    Args:
        model: A model, or the path of its file.
        check: Refuse a model with other faults, and warn of unknown operators. Otherwise those
            faults are left in the result.
        prune: Even without `check`, drop the functions that nothing calls if they hold all faults.

    Raises:
        ValidationError: It lists the faults that cannot be mended.
    """
    model = as_model(model)
    problems = _problems(model)
    # In IR version 1, attributes need not state their types.
    if problems or model.ir_version == 1 or _repeats_itself(model) or _spells_out_domain(model):
        model = copy.deepcopy(model)
        mend_messages(model)
        model, problems = _with_nodes_in_order(model, _raise_ir_version(model))
    if (check or prune) and model.functions and _faults(problems):
        model, problems = _without_uncalled_functions(model, problems)
    if check and (faults := _faults(problems)):
        raise validation_error(faults)
    if check and any(each.code == _UNKNOWN_OPERATOR for each in problems):
        report_unknown(read_only(model).walk())
    return model


def _problems(model: ModelProto) -> list[Problem]:
    """Weights need not be loaded, and a function may import another opset than the model."""
    found = map(Problem._make, _core.model_problems(model, None, True, False, False))
    return [each for each in found if each.code != "external-data-not-loaded"]


def _faults(problems: Iterable[Problem]) -> list[Problem]:
    return [each for each in problems if each.code not in _TOLERATED and not _is_vague_port(each)]


def _is_vague_port(problem: Problem) -> bool:
    """Whether it is about an input of the model with no rank, or an output with no rank or type."""
    if problem.code != "required-field-missing" or len(problem.place) != 1:
        return False
    return problem.place[0].startswith("output ") or "has no shape" in problem.cause


def _repeats_itself(model: ModelProto) -> bool:
    """The checker accepts these repeats, but tools and runtimes would each read them their way."""
    imports = model.opset_import, *(function.opset_import for function in model.functions)
    return any(len(opsets_of(listed)) < len(listed) for listed in imports) or any(
        _has_repeated_name(body.node) or _has_repeated_name(body.value_info)
        for body in bodies_of(model)
    )


def _spells_out_domain(model: ModelProto) -> bool:
    """onnxruntime takes `ai.onnx` among a model's imports, but not among a function's."""
    return any(entry.domain == "ai.onnx" for f in model.functions for entry in f.opset_import)


def _has_repeated_name(named: Iterable[NodeProto | ValueInfoProto]) -> bool:
    names = [name for each in named if (name := each.name)]
    return len(set(names)) < len(names)


def _with_nodes_in_order(
    model: ModelProto, problems: list[Problem]
) -> tuple[ModelProto, list[Problem]]:
    """The model with sorted and distinctly named nodes, and the problems that it still has."""
    codes = {fault.code for fault in _faults(problems)}
    # The IR would hide a value that is defined twice, by renaming one of the two.
    if "not-ssa" in codes or not (codes & _MENDED_BY_THE_IR or _repeats_itself(model)):
        return model, problems
    try:
        linked = from_proto(model)
        for graph in graphs_of(linked):
            _return_own_values(graph)
        in_order = to_proto(linked)
    except (ValidationError, ValueError, TypeError):  # `problems` has the cause, and its place
        return model, problems
    return in_order, _problems(in_order)


def _without_uncalled_functions(
    model: ModelProto, problems: list[Problem]
) -> tuple[ModelProto, list[Problem]]:
    """They go only if they hold all the faults."""
    try:
        uncalled = uncalled_functions(read_only(model))
    except (ValidationError, ValueError, TypeError):
        return model, problems
    ids, trial = {function.id for function in uncalled}, copy.deepcopy(model)
    del trial.functions[:]
    trial.functions.extend(
        f for f in model.functions if (canonical_domain(f.domain), f.name, f.overload) not in ids
    )
    if _faults(remaining := _problems(trial)):
        return model, problems
    report_dropped(uncalled)
    return trial, remaining


def _return_own_values(graph: Graph) -> None:
    """A subgraph may not return a value of an enclosing graph, but it may return a copy."""
    op = Builder(graph)
    graph.outputs = [v if v.graph in (graph, None) else op.Identity(v) for v in graph.outputs]


def _raise_ir_version(model: ModelProto) -> list[Problem]:
    """To the first that allows what the model holds. Returns the problems that remain."""
    if 0 < model.ir_version < 3 and model.opset_import:
        model.ir_version = 3
    while True:
        problems = _problems(model)
        if _NEEDS_NEWER_IR.isdisjoint(each.code for each in problems):
            return problems
        if model.ir_version == 3:
            unlist_initializers(model)
        model.ir_version += 1

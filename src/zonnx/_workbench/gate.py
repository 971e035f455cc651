"""Finds the parts that an operator lacks, and those that disagree."""

from collections.abc import Iterator
from typing import Any

from zonnx import _dims, _signatures
from zonnx._dims import Dim, Expr
from zonnx._graph.exporter import to_proto
from zonnx._graph.graph import Model
from zonnx._graph.importer import from_proto
from zonnx._graph.types import TensorType, map_dims
from zonnx._inference.engine import infer
from zonnx._workbench.cases import Case, cases_of
from zonnx._workbench.comparison import contradiction, difference
from zonnx.ops._binding import parameters_of
from zonnx.ops._registry import find, operator_of, samples_of, split_name, step_to
from zonnx.ops._rewrite import NotExpressible
from zonnx.passes._adapt import convert_node, expand


def missing_parts(operator: str) -> Iterator[str]:
    domain, op_type = split_name(operator)
    if not samples_of(operator):
        yield "no samples"
    for index, schema in enumerate(_signatures.history(op_type, domain)):
        version = schema.since_version
        parts = find(op_type, version, domain)
        if parts.shape_rule is None:
            yield f"no shape rule for version {version}"
        if parts.kernel is None:
            yield f"no kernel for version {version}"
        elif not (parameters := parameters_of(parts.kernel.function)).takes_all_attributes:
            known = {*parameters.keywords, *(m.attribute for m in parts.moves), "consumed_inputs"}
            for name in sorted(schema.attributes.keys() - known):
                yield f"the kernel for version {version} ignores the attribute {name}"
        if parts.body is None and (schema.has_function or schema.has_context_dependent_function):
            yield f"no function body for version {version}"
        if index and not step_to(op_type, version, domain).reviewed:
            yield f"the step to version {version} has neither an adapter nor same_meaning"


def disagreements(operator: str, seed: int = 0) -> Iterator[str]:
    for case in cases_of(operator, seed):
        for problem in _check(case):
            yield f"{case.name}: {problem}"


def converted(case: Case) -> Iterator[Case]:
    """The case at each other version of its operator, and below the first, where expressible."""
    node = case.model.graph.node[0]
    versions = [schema.since_version for schema in _signatures.history(node.op_type, node.domain)]
    for version in [versions[0] - 1, *versions] if versions else ():
        model = _typed(case)
        if version in (0, model.opsets[node.domain]):
            continue
        try:
            yield _finished(case, f"at opset {version}", model, {node.domain: version})
        except NotExpressible:
            continue


def expanded(case: Case) -> Iterator[Case]:
    """The case with its node replaced by the operator's function body, if it has one."""
    model = _typed(case)
    (node,) = model.graph
    if operator_of(node).body:
        opsets = {new.domain: new.opset for new in expand(node)}
        yield _finished(
            case, "expanded", model, {d: max(v, model.opsets.get(d, 0)) for d, v in opsets.items()}
        )


def _finished(case: Case, how: str, model: Model, opsets: dict[str, int]) -> Case:
    model.opsets |= opsets
    for node in list(model.walk()):
        convert_node(node, model.opsets)
    return Case(f"{case.name} {how}", to_proto(model), case.feeds)


def _typed(case: Case) -> Model:
    model = from_proto(case.model)
    infer(model, strict=True)
    return model


def _check(case: Case) -> Iterator[str]:
    wanted = case.run()
    (node,) = from_proto(case.model).graph
    random = (kernel := operator_of(node).kernel) and kernel.random
    yield from _wrong_types(case, wanted)
    for variant in (*expanded(case), *converted(case)):
        got = variant.run()
        label = variant.name.removeprefix(case.name).strip()
        if not random and (found := difference(got, wanted)):
            yield f"{label}: {found}"
        yield from (f"{label}: {problem}" for problem in _wrong_types(variant, got))


def _wrong_types(case: Case, results: tuple[Any, ...]) -> Iterator[str]:
    """Infers from the inputs' sizes, from symbols for them, and from unknown ranks."""
    for knowledge in "sizes", "symbols", "nothing":
        model = from_proto(case.model)
        sizes: dict[Expr, Dim] = {}
        for value in model.graph.inputs:
            if isinstance(value.type, TensorType) and knowledge == "nothing":
                value.type = value.type.with_shape(None)
            elif isinstance(value.type, TensorType) and knowledge == "symbols":
                value.type = map_dims(value.type, lambda size, known=sizes: _symbol(size, known))  # type: ignore[misc]
        for value in model.graph.outputs:
            value.info = None
        infer(model, strict=True)
        for value, result in zip(model.graph.outputs, results, strict=True):
            if problem := contradiction(value.type, result, sizes):
                yield f"from {knowledge}: {problem}"


def _symbol(size: Dim, sizes: dict[Expr, Dim]) -> Dim:
    symbol = _dims.symbol(f"d{len(sizes)}")
    assert isinstance(symbol, Expr)
    sizes[symbol] = size
    return symbol

"""Calls of functions become their bodies."""

from collections.abc import Callable

from zonnx import _signatures
from zonnx._graph.calls import callees_first
from zonnx._graph.collector import collector_paused
from zonnx._graph.graph import Function, Model
from zonnx._graph.node import Node
from zonnx.ops._registry import operator_of
from zonnx.passes._convert import convert_model
from zonnx.passes._gradients import is_gradient
from zonnx.passes._splicing import splice_calls


def inline_functions(
    model: Model,
    is_chosen: Callable[[str, str], bool] = lambda domain, name: True,
    *,
    convert: bool = True,
    schema_functions: bool = False,
) -> None:
    """Inlines the chosen local functions and, if asked, the chosen operators that have a body.

    A function stays if it uses an operator that differs in the model's opset, unless `convert` is
    set and the operator is known. ConvertError and ValidationError leave `model` half done.
    """
    opsets = model.all_opsets()

    def agrees(node: Node) -> bool:
        opset = opsets.get(node.domain, node.opset)
        if node.opset == opset or model.function_called_by(node):
            return True
        return node.schema is not None and node.schema is _signatures.find(
            node.op_type, opset, node.domain
        )

    def can_inline(function: Function) -> bool:
        # A Gradient tells its function's inputs apart, even if a call passes one value twice.
        return all(
            (agrees(node) or (convert and node.schema)) and not is_gradient(node)
            for node in function.walk()
        )

    def expands(node: Node) -> bool:
        return _has_body(node) and is_chosen(node.domain, node.op_type)

    with collector_paused():
        chosen = {f for f in callees_first(model) if is_chosen(*f.id[:2]) and can_inline(f)}
        domains = {function.id[0] for function in chosen}
        splice_calls(model, chosen.__contains__)
        if schema_functions or (chosen and _has_stray_versions(model)):
            convert_model(model, {}, expands if schema_functions else None)
        _settle_imports(model, domains)


def _has_body(node: Node) -> bool:
    """Of a standard operator, only one that the standard gives it counts."""
    schema = node.schema
    if schema is None or operator_of(node).body is None:
        return False
    opsets = schema.all_function_opset_versions
    return schema._standard is None or any(opset <= node.opset for opset in opsets)


def _has_stray_versions(model: Model) -> bool:
    """Whether a spliced node would be another operator in the opset of its new place."""
    return any(
        node.schema is not _signatures.find(node.op_type, opset, node.domain)
        for root in (model.graph, *model.functions.values())
        for node in root.walk()
        if node.opset != (opset := root.opset_of(node.domain))
    )


def _settle_imports(model: Model, inlined_domains: set[str]) -> None:
    """Spliced nodes join their graph's opsets, and the domains that nothing calls any more go."""
    unused = inlined_domains - {"", *(domain for domain, _, _ in model.functions)}
    for root in model.graph, *model.functions.values():
        for node in root.walk():
            node.opset = root.opset_of(node.domain)
            unused.discard(node.domain)
    for imports in model.opsets, *(function.opsets for function in model.functions.values()):
        for domain in unused if len(imports) > len(unused) else ():
            imports.pop(domain, None)

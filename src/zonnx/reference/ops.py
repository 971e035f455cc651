"""The standard operators as `OpRun` classes."""

from collections.abc import Callable
from functools import cache
from typing import Any

from zonnx import _signatures
from zonnx._graph.importer import canonical_domain
from zonnx._messages import NodeProto, TypeProto
from zonnx.ops._registry import find, join_name
from zonnx.reference.op_run import OpRun, OpRunExpand, RuntimeImplementationError
from zonnx.reference.reference_evaluator import ReferenceEvaluator

__all__ = ["load_op"]


def load_op(
    domain: str,
    op_type: str,
    version: int | None = None,
    custom: Any = None,
    node: NodeProto | None = None,
    input_types: list[TypeProto] | None = None,
    expand: bool = False,
    evaluator_cls: Callable[..., Any] | None = None,
) -> Any:
    """The class that runs an operator at an opset, by default the latest.

    `custom` maps (domain, op_type) to classes that come first. With `expand`, the function body
    runs in place of the kernel. Bodies are built for the inputs that they meet, so `node`,
    `input_types` and `evaluator_cls` are not needed.
    """
    if custom and (domain, op_type) in custom:
        return custom[domain, op_type]
    domain = canonical_domain(domain)
    opset = version or _signatures.latest_opset(domain) or 1
    operator = find(op_type, opset, domain)
    if not (operator.body or (operator.kernel and not expand)):
        missing = "function body" if expand else "implementation"
        raise RuntimeImplementationError(
            f"{join_name(domain, op_type)} has no {missing} at opset {opset}"
        )
    return _class_of(domain, op_type, operator.version, expand)


class _Standard(OpRun):
    _new_ops: tuple[type[OpRun], ...] = ()

    def _run(self, *inputs: Any, **attributes: Any) -> tuple[Any, ...]:
        node = NodeProto(op_type=self.op_type, domain=self.domain, output=self.output)
        node.input.extend("" if x is None else f"x{i}" for i, x in enumerate(inputs))
        node.attribute.extend(a for a in self.onnx_node.attribute if not a.ref_attr_name)
        linked = {a.name: attributes[a.name] for a in self.onnx_node.attribute if a.ref_attr_name}
        node.attribute.extend(self.make_node(**linked).attribute)
        opsets = {self.op_domain: self.infer_name()[1]}
        evaluator = ReferenceEvaluator(node, opsets, new_ops=list(self._new_ops))
        return tuple(evaluator.run(None, dict(zip(node.input, inputs, strict=True))))


@cache
def _class_of(domain: str, op_type: str, version: int, expand: bool) -> type[OpRun]:
    new_ops = (type(op_type, (OpRunExpand,), {"op_domain": domain}),) if expand else ()
    return type(f"{op_type}_{version}", (_Standard,), {"op_domain": domain, "_new_ops": new_ops})

"""Adds a user's operators to the engine, and lets the evaluator watch each step."""

import copy
from collections.abc import Callable, Iterable
from typing import Any

from zonnx._graph import attributes as attribute_values
from zonnx._graph.graph import Graph
from zonnx._graph.importer import canonical_domain
from zonnx._graph.node import Node
from zonnx._graph.value import Value
from zonnx._messages import NodeProto
from zonnx._runtime.compiler import PRECOMPUTED_BYTES, Compiler
from zonnx._runtime.feeds import normalized
from zonnx._runtime.schedule import captured
from zonnx._runtime.steps import Step
from zonnx._runtime.values import read_only
from zonnx.model_container import ModelContainer
from zonnx.reference.op_run import OpRun, OpRunExpand

Watcher = Callable[[Node, Step], Step]
NewOps = dict[tuple[str, str], type[OpRun]]


def by_name(new_ops: Iterable[type[OpRun]]) -> NewOps:
    """A class is named after its operator. Of two for one operator, the first counts."""
    found: NewOps = {}
    for kind in new_ops:
        if not (isinstance(kind, type) and issubclass(kind, OpRun)):
            raise TypeError(f"new_ops has {kind!r}, which is not a subclass of OpRun")
        found.setdefault((canonical_domain(kind.op_domain), kind.infer_name()[0]), kind)
    return found


class EvaluatorCompiler(Compiler):
    def __init__(
        self,
        new_ops: NewOps,
        run_params: dict[str, Any],
        watchers: list[Watcher],
        container: ModelContainer | None,
    ) -> None:
        # Those who watch want to see every node, in every run.
        super().__init__(0 if watchers else PRECOMPUTED_BYTES)
        self._new_ops = new_ops
        self._run_params = run_params
        self._watchers = watchers
        self._large = container.large_initializers if container else {}

    def weight(self, value: Value) -> Any:
        for entry in getattr(value.initializer, "external_data", ()):
            if entry.key == "location" and entry.value in self._large:
                return read_only(self._large[entry.value])
        return super().weight(value)

    def can_run(self, node: Node) -> bool:
        return (node.domain, node.op_type) in self._new_ops or super().can_run(node)

    def is_repeatable(self, node: Node) -> bool:
        return (node.domain, node.op_type) not in self._new_ops and super().is_repeatable(node)

    def compile(self, node: Node) -> Step:
        kind = self._new_ops.get((node.domain, node.op_type))
        if kind is None:
            step = super().compile(node)
        elif issubclass(kind, OpRunExpand):
            step = self.by_body(node)
        else:
            step = _user_step(kind(_proto_of(node), self._run_params), node)
        for watch in self._watchers:
            step = watch(node, step)
        return step


def _user_step(operator: OpRun, node: Node) -> Step:
    count, names = len(node.inputs), [value.name for value in captured(node)]

    def step(inputs: list[Any]) -> list[Any]:
        context = {"context": dict(zip(names, inputs[count:], strict=True))}
        results = operator.run(*inputs[:count], **(context if operator.need_context() else {}))
        return [normalized(result) for result in results]

    return step


def _proto_of(node: Node) -> NodeProto:
    """The node as the model has it, but with the attributes that a function's caller gave."""
    proto = copy.deepcopy(node.source)
    proto.op_type, proto.domain = node.op_type, node.domain
    proto.input[:] = [value.name for value in node.inputs]
    proto.output[:] = [value.name for value in node.outputs]
    stated = {attribute.name: attribute for attribute in node.source.attribute}
    del proto.attribute[:]
    for name, value in node.attributes.items():
        if name in stated and not stated[name].ref_attr_name:
            proto.attribute.append(stated[name])
        else:
            kind = stated[name].type if name in stated else None
            plain = value.source if isinstance(value, Graph) else value
            proto.attribute.append(attribute_values.encode(name, plain, kind))
    return proto

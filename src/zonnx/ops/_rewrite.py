"""What bodies and adapters build with."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from zonnx import _signatures
from zonnx._graph.attributes import defaults
from zonnx._graph.builder import Builder
from zonnx._graph.node import Node
from zonnx._graph.types import NotKnown, Shape, TensorType
from zonnx._graph.value import Value
from zonnx._storage.element_types import ElementType


class NotExpressible(Exception):
    """No nodes of the wanted opset mean the same. The message says why: "its mode is cubic"."""


class Rewriter(Builder):
    """The builder that a body or an adapter gets. It adds nodes just before `node`.

    The values that the body returns then take the place of that node's outputs.
    """

    def __init__(
        self, node: Node, opset: int, target_version: int, on_node: Callable[[Node], None]
    ) -> None:
        assert node.graph is not None
        super().__init__(node.graph, node, opset=opset, on_node=on_node)
        self.node = node
        self._target_version = target_version

    def same(self, *inputs: Any, **changes: Any) -> Value:
        """The node at the version being converted to, with these inputs and changed attributes.

        An attribute set to None is removed.
        """
        if len(self.node.outputs) != 1:
            raise TypeError(f"{self.node} does not have one output: use same_outputs")
        return self.same_outputs(*inputs, **changes)[0]

    def same_outputs(
        self, *inputs: Any, outputs: int | None = None, **changes: Any
    ) -> tuple[Value, ...]:
        """Like `same`, for a node with any number of outputs, which `outputs` may change."""
        node = self.node
        count = len(node.outputs) if outputs is None else outputs
        attributes = node.attributes | {"consumed_inputs": None} | changes
        source = node.schema
        target = _signatures.find(node.op_type, self._target_version, node.domain)
        if source and target:
            lost = source.attributes.keys() - target.attributes.keys() - changes.keys()
            for name in sorted(lost - {"consumed_inputs"}):
                require_default(node, name)
                attributes[name] = None
        made: tuple[Value, ...] = self.call(
            node.op_type,
            *inputs,
            outputs=count,
            domain=node.domain,
            opset=self._target_version,
            **attributes,
        )
        twin = made[0].producer
        assert twin is not None
        twin.source.CopyFrom(node.source)
        if outputs is None:
            for new, old in zip(made, node.outputs, strict=True):
                new.name = new.name if old.name else ""
        return made


def require_default(node: Node, name: str) -> None:
    """For an attribute that the version being converted to lacks."""
    assert node.schema is not None
    if (value := node.attribute(name)) not in (None, defaults(node.schema).get(name)):
        raise NotExpressible(f"its attribute {name} is {value!r}")


def known_shape(value: Value) -> Shape:
    if value.shape is None:
        raise NotExpressible(f"the rank of {value.name!r} is not known")
    return value.shape


def known_element(value: Value) -> ElementType:
    if value.element is None:
        raise NotExpressible(f"the element type of {value.name!r} is not known")
    return value.element


def known_array(value: Value) -> NDArray[Any]:
    """The contents of a constant, or of a small tensor that inference worked out."""
    array, type_ = value.array, value.type
    if array is not None:
        return array
    if isinstance(type_, TensorType) and type_.element:
        with suppress(NotKnown):
            return np.array(type_.constants(), type_.element.dtype).reshape(type_.dims)  # type: ignore[arg-type]
    raise NotExpressible(f"{value.name!r} is not a constant")


def known_values(value: Value) -> tuple[Any, ...] | None:
    """The elements of a small tensor, as numbers or symbolic sizes, if inference has them."""
    return value.type.values if isinstance(value.type, TensorType) else None

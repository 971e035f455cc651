"""Whether a node fits its operator's signature."""

from collections.abc import Sequence
from functools import cache

from zonnx._graph.attributes import AttributeRef
from zonnx._graph.node import Node
from zonnx._graph.types import Type, type_string
from zonnx._messages import AttributeProto
from zonnx._signatures import OpSchema
from zonnx.ops._shapes import InferenceError

_PYTHON_TYPES: dict[int, type | tuple[type, ...]] = {
    AttributeProto.INT: int,
    AttributeProto.FLOAT: (float, int),
    AttributeProto.STRING: str,
    AttributeProto.INTS: tuple,
    AttributeProto.FLOATS: tuple,
    AttributeProto.STRINGS: tuple,
}


class TypeMismatch(InferenceError):
    """An input or output has a type that the signature does not allow."""


def missing_input(node: Node, schema: OpSchema) -> str | None:
    for index, formal in enumerate(schema.inputs[: schema.min_input]):
        if node.input(index) is None and formal.option.name != "Optional":
            return f"its input {formal.name} is missing"
    return None


def misfit(node: Node, schema: OpSchema) -> str | None:
    """What is wrong with the node's inputs or attributes, whatever their types."""
    if len(node.inputs) > schema.max_input:
        return f"it takes at most {schema.max_input} inputs, not {len(node.inputs)}"
    if problem := missing_input(node, schema):
        return problem
    for name, attribute in schema.attributes.items():
        value = node.attributes.get(name)
        if value is None and attribute.required:
            return f"its attribute {name} is missing"
        if not isinstance(value, AttributeRef | None) and not isinstance(
            value, _PYTHON_TYPES.get(int(attribute.type), object)
        ):
            return f"its attribute {name} must be of type {attribute.type.name}"
    return None


def check_types(node: Node, schema: OpSchema, outputs: Sequence[Type]) -> None:
    if len(node.inputs) > schema.max_input or len(node.outputs) > schema.max_output:
        raise TypeMismatch("it has more inputs or outputs than its operator")
    bound: dict[str, str] = {}
    for values, types, formals in (
        (node.inputs, [value.type for value in node.inputs], schema.inputs),
        (node.outputs, outputs, schema.outputs),
    ):
        for index, (value, type_) in enumerate(zip(values, types, strict=True)):
            if not (value.name and (actual := type_string(type_))):
                continue
            formal = formals[min(index, len(formals) - 1)]
            parameter = formal.type_str
            if not takes(schema, parameter, actual):
                raise TypeMismatch(f"{formal.name} has the unsupported type {actual}")
            if formal.is_homogeneous and bound.setdefault(parameter, actual) != actual:
                raise TypeMismatch(f"{parameter} stands for both {bound[parameter]} and {actual}")


def takes(schema: OpSchema, parameter: str, actual: str) -> bool:
    """Whether the type parameter may stand for the type that is spelled `actual`."""
    return _plain(actual) in _allowed(schema)[parameter]


@cache
def _allowed(schema: OpSchema) -> dict[str, set[str]]:
    listed = {formal.type_str: [formal.type_str] for formal in (*schema.inputs, *schema.outputs)}
    listed |= {c.type_param_str: list(c.allowed_type_strs) for c in schema.type_constraints}
    return {parameter: set(map(_plain, names)) for parameter, names in listed.items()}


def _plain(name: str) -> str:
    """Signatures spell a type in several ways: `map(int64, float)`, `map(int64,tensor(float))`"""
    return name.replace(" ", "").replace("tensor(", "").replace(")", "")

"""One-line summaries of messages, for people. `zonnx.printer` writes text that parses back."""

import warnings
from collections.abc import Callable, Iterable
from typing import Any

from zonnx._messages import (
    AttributeProto,
    GraphProto,
    NodeProto,
    TensorProto,
    TensorShapeProto,
    TypeProto,
    ValueInfoProto,
)
from zonnx._messages.foreign import accepts_onnx
from zonnx._storage import element_types

_SHOWN_CHARACTERS = 64


def printable_dim(dim: TensorShapeProto.Dimension) -> str:
    """The size, its name, or '?'."""
    field = dim.WhichOneof("value")
    return str(getattr(dim, field)) if field else "?"


def printable_type(t: TypeProto) -> str:
    """A tensor type such as 'FLOAT, Nx3'."""
    kind = t.WhichOneof("value")
    if kind != "tensor_type":
        return f"Unknown type {kind}" if kind else ""
    if not t.tensor_type.HasField("shape"):
        return TensorProto.DataType.Name(t.tensor_type.elem_type)
    return _shaped(t.tensor_type.elem_type, map(printable_dim, t.tensor_type.shape.dim))


def printable_value_info(v: ValueInfoProto) -> str:
    """A value such as '%x[FLOAT, Nx3]'."""
    return f"%{v.name}[{printable_type(v.type)}]"


def printable_tensor_proto(t: TensorProto) -> str:
    """A tensor's name and type, such as '%w[FLOAT, 3x4]'."""
    return f"%{t.name}[{_shaped(t.data_type, map(str, t.dims))}]"


def printable_attribute(
    attr: AttributeProto, subgraphs: bool = False
) -> str | tuple[str, list[GraphProto]]:
    """'name = value'; with `subgraphs`, that and the graphs that the attribute holds."""
    text = _attribute(attr)
    return (text, _graphs_in([attr])) if subgraphs else text


def printable_node(
    node: NodeProto, prefix: str = "", subgraphs: bool = False
) -> str | tuple[str, list[GraphProto]]:
    """'%y = Op[attributes](%x)'; with `subgraphs`, that and the graphs that the node holds."""
    text = prefix + _node(node)
    return (text, _graphs_in(node.attribute)) if subgraphs else text


@accepts_onnx
def printable_graph(graph: GraphProto, prefix: str = "") -> str:
    """A graph, a node to a line, followed by its subgraphs. Deprecated."""
    warnings.warn(
        "printable_graph is deprecated: use printer.to_text", DeprecationWarning, stacklevel=3
    )
    blocks = []
    pending = [graph]
    while pending:
        current = pending.pop()
        blocks.append("\n".join(prefix + line for line in _graph_lines(current)))
        prefix = ""
        pending += reversed(_graphs_in(a for node in current.node for a in node.attribute))
    return "\n\n".join(blocks)


def _graph_lines(graph: GraphProto) -> list[str]:
    lines = [f"graph {graph.name}"]

    def section(title: str, entries: list[str]) -> None:
        lines[-1] += f" {title}("
        if entries:
            lines.extend([*(f"  {entry}" for entry in entries), ")"])
        else:
            lines[-1] += " )"

    if graph.input:
        inputs = {value.name for value in graph.input}
        stored = {tensor.name for tensor in graph.initializer}
        section("", [printable_value_info(v) for v in graph.input if v.name not in stored])
        if optional := [printable_value_info(v) for v in graph.input if v.name in stored]:
            section("optional inputs with matching initializers ", optional)
        if fixed := [printable_tensor_proto(t) for t in graph.initializer if t.name not in inputs]:
            section("initializers ", fixed)
    lines[-1] += " {"
    lines += [f"  {_node(node)}" for node in graph.node]
    outputs = _references(value.name for value in graph.output)
    return [*lines, f"  return {outputs}" if outputs else "  return", "}"]


def _node(node: NodeProto) -> str:
    outputs = f"{_references(node.output)} = " if node.output else ""
    attributes = f"[{', '.join(sorted(map(_attribute, node.attribute)))}]" if node.attribute else ""
    return f"{outputs}{node.op_type}{attributes}({_references(node.input)})"


def _attribute(attr: AttributeProto) -> str:
    for field, show in _SINGLE_FORMS.items():
        if attr.HasField(field):
            return f"{attr.name} = {show(getattr(attr, field))}"
    for field, show in _LIST_FORMS.items():
        if values := getattr(attr, field):
            return f"{attr.name} = {show(values)}"
    return f"{attr.name} = <Unknown>"


def _graphs_in(attributes: Iterable[AttributeProto]) -> list[GraphProto]:
    return [g for attr in attributes for g in ([attr.g] if attr.HasField("g") else attr.graphs)]


def _references(names: Iterable[str]) -> str:
    return ", ".join(f"%{name}" for name in names)


def _shaped(elem_type: int, dims: Iterable[str]) -> str:
    return f"{TensorProto.DataType.Name(elem_type)}, {'x'.join(dims) or 'scalar'}"


def _float(value: float) -> str:
    return f"{value:.15g}"


def _string(data: bytes) -> str:
    text = data.decode(errors="ignore")
    hidden = len(text) - _SHOWN_CHARACTERS
    return repr(text if hidden < 0 else f"{text[:_SHOWN_CHARACTERS]}...<+len={hidden}>")


def _tensor(tensor: TensorProto) -> str:
    if tensor.dims:
        return "<Tensor>"
    field = element_types.of_tensor(tensor.name, tensor.data_type).field
    return f"<Scalar Tensor {list(getattr(tensor, field))}>"


def _graph(graph: GraphProto) -> str:
    return f"<graph {graph.name}>"


def _type(type_proto: TypeProto) -> str:
    return f"<Type Proto {type_proto}>"


_SINGLE_FORMS: dict[Any, Callable[[Any], str]] = {
    "f": _float,
    "i": str,
    "s": _string,
    "t": _tensor,
    "sparse_tensor": lambda _: "<Sparse Tensor>",
    "g": _graph,
    "tp": _type,
}
_LIST_FORMS: dict[str, Callable[[Any], str]] = {
    "floats": lambda values: f"[{', '.join(map(_float, values))}]",
    "ints": lambda values: str(list(values)),
    "strings": lambda values: f"[{', '.join(map(_string, values))}]",
    "tensors": lambda _: "[<Tensor>, ...]",
    "sparse_tensors": lambda _: "[<Sparse Tensor>, ...]",
    "type_protos": lambda values: f"[ {', '.join(map(_type, values))} ]",
    "graphs": lambda values: f"[ {', '.join(map(_graph, values))} ]",
}

"""Reads the ONNX syntax. Each rule fills a message in place, so nothing is copied."""

from collections.abc import Callable, Collection
from typing import Any, TypeVar

from zonnx._core import MAX_DEPTH, EncodeError, Message, RepeatedCompositeContainer
from zonnx._messages import (
    AttributeProto,
    FunctionProto,
    GraphProto,
    ModelProto,
    NodeProto,
    StringStringEntryProto,
    TensorProto,
    TypeProto,
    ValueInfoProto,
)
from zonnx._messages.attribute_kinds import FIELD_OF, KINDS, LIST_OF, SINGLE_OF
from zonnx._storage.element_types import BY_CODE
from zonnx._text.errors import TOO_DEEP
from zonnx._text.syntax_literals import (
    ELEMENT_CODES,
    INTEGER,
    NUMBER,
    TYPE_WORDS,
    Literals,
    is_name,
)
from zonnx._text.tokens import END, decode

_M = TypeVar("_M", bound=Message)

MODEL_HEADER = (
    *("ir_version", "opset_import", "producer_name", "producer_version"),
    *("domain", "model_version", "doc_string", "metadata_props"),
)
FUNCTION_HEADER = ("domain", "overload", "opset_import", "doc_string")


def parse(source: str | bytes, message: _M) -> _M:
    """Fills an empty model, graph, function or node from the whole of `source`."""
    if type(message) not in _ROOTS:
        raise ValueError(f"the ONNX syntax has no form for a {type(message).__name__}")
    parser = _Parser(decode(source))
    _ROOTS[type(message)](parser, message)
    parser.expect(END, "the end of the text")
    if parser.deepest > MAX_DEPTH // 2:  # it counts graphs and types only: the codec knows exactly
        try:
            message.ByteSize()
        except EncodeError:
            parser.fail(TOO_DEEP, parser.deepest_at)
    return message


class _Parser(Literals):
    depth = deepest = deepest_at = 0

    def model(self, model: ModelProto) -> None:
        self._header(model, MODEL_HEADER)
        self.graph(model.graph)
        while self.peek() != END:
            self.function(model.functions.add())

    def function(self, function: FunctionProto) -> None:
        self._header(function, FUNCTION_HEADER)
        function.name = self.name("a function's name")
        if self.accept("<"):
            for _ in self.items(">"):
                if self.tokens[self.at + 1] in (":", "="):
                    self._attribute(function.attribute_proto.add())
                else:
                    function.attribute.append(self.name("an attribute's name"))
        function.input.extend(self._parameters(function))
        self.expect("=>")
        function.output.extend(self._parameters(function))
        if self.accept("<"):
            for _ in self.items(">"):
                self._value_info(function.value_info.add())
        self._nodes(function.node)

    def graph(self, graph: GraphProto) -> None:
        graph.name = self.name("a graph's name")
        if self.accept("("):
            for _ in self.items(")"):
                declared = self._value_info(graph.input.add())
                if self.accept("="):
                    self._tensor(graph.initializer.add(), declared.type, declared.name)
            self.expect("=>")
        else:
            self.expect("=>", "'(' and the graph's inputs")
        self.expect("(")
        for _ in self.items(")"):
            self._value_info(graph.output.add())
        if self.accept("<"):
            for _ in self.items(">"):
                declared = self._value_info(graph.value_info.add())
                if self.accept("="):
                    self._tensor(graph.initializer.add(), declared.type, declared.name)
                    del graph.value_info[-1]
        self._nodes(graph.node)

    def node(self, node: NodeProto) -> None:
        # Most of the time goes here, so this looks at the tokens without calling `accept`.
        tokens = self.tokens
        if tokens[self.at] == "[":
            self.at += 1
            node.name = self.name("a node's name")
            self.expect("]")
        node.output.extend(self._names("="))
        if tokens[self.at] == ".":  # after the empty name of the default domain
            self.at += 1
        domain, operator = "", self.name("an operator")
        if tokens[self.at] == ".":
            self.at -= 1
            *parts, operator = self.qualified_name("an operator")
            domain = ".".join(parts)
        node.domain = domain
        node.op_type = operator
        if tokens[self.at] == ":":
            self.at += 1
            node.overload = self.name("an overload")
        if attributes_come_first := tokens[self.at] == "<":
            self._attributes(node)
        self.expect("(", "'(' and the node's inputs")
        node.input.extend(self._names(")"))
        if tokens[self.at] == "<" and not attributes_come_first:
            self._attributes(node)

    def _header(self, message: ModelProto | FunctionProto, keys: Collection[str]) -> None:
        if not self.accept("<"):
            return
        for _ in self.items(">"):
            key = self.peek()
            if key not in keys:
                self.expected(f"one of {', '.join(keys)}")
            self.at += 1
            self.expect(":")
            if key == "opset_import":
                self.expect("[")
                for _ in self.items("]"):
                    domain = self.string("a domain in quotes")
                    self.expect(":")
                    message.opset_import.add(domain=domain, version=self.integer())
            elif key == "metadata_props":
                self._entries(message.metadata_props)
            else:
                is_integer = key in ("ir_version", "model_version")
                setattr(message, key, self.integer() if is_integer else self.string())

    def _entries(self, entries: "RepeatedCompositeContainer[StringStringEntryProto]") -> None:
        self.expect("[")
        for _ in self.items("]"):
            key = self.string()
            self.expect(":")
            entries.add(key=key, value=self.string())

    def _parameters(self, function: FunctionProto) -> list[str]:
        self.expect("(")
        declared = [self._value_info(ValueInfoProto()) for _ in self.items(")")]
        function.value_info.extend(value for value in declared if value.HasField("type"))
        return [value.name for value in declared]

    def _nodes(self, nodes: "RepeatedCompositeContainer[NodeProto]") -> None:
        self.expect("{", "'{' and a list of nodes")
        tokens, add = self.tokens, nodes.add
        while tokens[self.at] not in ("}", END):
            self.node(add())
        self.expect("}", "a node or '}'")

    def _names(self, closing: str) -> list[str]:
        """A node's inputs or outputs. A comma with no name before it stands for an empty one."""
        names = []
        tokens, at = self.tokens, self.at
        while (token := tokens[at]) != closing:
            if token.isidentifier() and token.isascii():
                names.append(token)
                at += 1
            elif token == ",":
                names.append("")
            else:
                self.at = at
                names.append(self.name())
                at += 1
            if tokens[at] == ",":
                at += 1
            elif tokens[at] != closing:
                self.at = at
                self.expected(f"',' or '{closing}'")
        self.at = at + 1
        return names

    def _value_info(self, value: ValueInfoProto) -> ValueInfoProto:
        if self.peek() in TYPE_WORDS:
            self._type(value.type)
        value.name = self.name()
        if is_name(self.peek()) and not value.HasField("type"):
            self.at -= 1
            self.expected("a type")
        return value

    def _type(self, into: TypeProto) -> None:
        word = self.peek()
        if word in ELEMENT_CODES:
            self._tensor_type(into.tensor_type)
            return
        if word not in TYPE_WORDS:
            self.expected("a type")
        self._descend(2)
        self.at += 1
        self.expect("(")
        if word == "seq":
            self._type(into.sequence_type.elem_type)
        elif word == "optional":
            self._type(into.optional_type.elem_type)
        elif word == "map":
            into.map_type.key_type = self._element_code()
            self.expect(",")
            self._type(into.map_type.value_type)
        elif word == "sparse_tensor":
            self._tensor_type(into.sparse_tensor_type)
        else:
            self._opaque_type(into.opaque_type)
        self.expect(")")
        self.depth -= 2

    def _tensor_type(self, into: TypeProto.Tensor | TypeProto.SparseTensor) -> None:
        if code := self._element_code():
            into.elem_type = code
        into.SetInParent()
        # Without brackets it is a scalar, and with empty ones of unknown rank.
        if self.peek() != "[" or self._at_external_data():
            into.shape.SetInParent()
            return
        self.at += 1
        dims = into.shape.dim
        for _ in self.items("]"):
            if self.accept("?"):
                dims.add()
            elif INTEGER.match(self.peek()):
                dims.add(dim_value=self.integer())
            else:
                dims.add(dim_param=self.name("a dimension"))

    def _opaque_type(self, into: TypeProto.Opaque) -> None:
        into.SetInParent()
        if self.peek() == ")":
            return
        first = ".".join(self.qualified_name("a name"))
        if self.accept(","):
            into.domain, into.name = first, self.name()
        else:
            into.name = first

    def _element_code(self) -> int:
        if self.peek() not in ELEMENT_CODES:
            self.expected("an element type")
        self.at += 1
        return ELEMENT_CODES[self.tokens[self.at - 1]]

    def _at_external_data(self) -> bool:
        return self.peek() == "[" and self.tokens[self.at + 2 : self.at + 3] == [":"]

    def _tensor(self, tensor: TensorProto, declared: TypeProto, name: str) -> None:
        of = declared.tensor_type
        is_sized = of.HasField("shape") and all(dim.HasField("dim_value") for dim in of.shape.dim)
        if not is_sized or not of.elem_type:
            self.fail("a tensor's values need an element type, and a number for each dimension")
        tensor.name = name
        tensor.data_type = of.elem_type
        tensor.dims.extend([dim.dim_value for dim in of.shape.dim])
        if self.peek() == "[":
            tensor.data_location = TensorProto.EXTERNAL
            self._entries(tensor.external_data)
        else:
            field = BY_CODE[of.elem_type].field
            for batch in self.elements(field):
                getattr(tensor, field).extend(batch)

    def _attributes(self, node: NodeProto) -> None:
        while True:
            self.at += 1  # past the opening bracket, or a comma
            self._attribute(node.attribute.add())
            if self.tokens[self.at] != ",":
                return self.expect(">", "',' or '>'")

    def _attribute(self, attribute: AttributeProto) -> None:
        tokens = self.tokens
        attribute.name = self.name("an attribute's name")
        kind = 0
        if tokens[self.at] == ":":
            self.at += 1
            kind = KINDS.get(tokens[self.at]) or self.expected(f"one of {', '.join(KINDS)}")
            self.at += 1
        self.expect("=")
        if tokens[self.at] == "@":
            self.at += 1
            attribute.ref_attr_name = self.name("an attribute's name")
        elif kind in SINGLE_OF or (not kind and tokens[self.at] == "["):
            kind = self._list(attribute, SINGLE_OF.get(kind, 0))
        else:
            kind = kind or self._kind_ahead()
            self._value(attribute, kind, in_list=False)
        if kind:
            attribute.type = kind

    def _list(self, attribute: AttributeProto, single: int) -> int:
        """Stores values of the kind `single`, or else of the first one's. Returns the list's."""
        self.expect("[")
        if not single and self.peek() == "]":
            self.fail("an empty list needs a type, as in `axes: ints = []`")
        single = single or self._kind_ahead()
        if single == AttributeProto.INT:
            attribute.ints.extend(self.number_list("int64_data"))
        elif single == AttributeProto.FLOAT:
            attribute.floats.extend(self.number_list("float_data"))
        else:
            for _ in self.items("]"):
                self._value(attribute, single, in_list=True)
        return LIST_OF[single]

    def _value(self, attribute: AttributeProto, kind: int, *, in_list: bool) -> None:
        field = FIELD_OF[LIST_OF[kind] if in_list else kind]
        if read := _SCALARS.get(kind):
            if in_list:
                getattr(attribute, field).append(read(self))
            else:
                setattr(attribute, field, read(self))
            return
        if kind == AttributeProto.SPARSE_TENSOR:
            self.fail("the ONNX syntax has no form for a sparse tensor")
        target = getattr(attribute, field).add() if in_list else getattr(attribute, field)
        if kind == AttributeProto.GRAPH:
            self._descend(3)
            self.graph(target)
            self.depth -= 3
        elif kind == AttributeProto.TYPE_PROTO:
            self._type(target)
        else:
            declared = TypeProto()
            self._type(declared)
            name = self.name() if is_name(self.peek()) else ""
            self.accept("=")
            self._tensor(target, declared, name)

    def _kind_ahead(self) -> int:
        token = self.peek()
        if token in TYPE_WORDS:
            start = self.at
            self._type(TypeProto())
            stands_alone = self.peek() in (",", ">", "]")
            self.at = start
            return AttributeProto.TYPE_PROTO if stands_alone else AttributeProto.TENSOR
        if is_name(token) and self.tokens[self.at + 1] in ("(", "=>"):
            return AttributeProto.GRAPH
        if token[:1] == '"':
            return AttributeProto.STRING
        if not NUMBER.fullmatch(token):
            self.expected("a number, string, tensor, type or graph")
        return AttributeProto.INT if INTEGER.fullmatch(token) else AttributeProto.FLOAT

    def _descend(self, messages: int) -> None:
        self.depth += messages
        if self.depth > MAX_DEPTH + 2:
            self.fail(TOO_DEEP)
        if self.depth > self.deepest:
            self.deepest, self.deepest_at = self.depth, self.at


_SCALARS: dict[int, Callable[[_Parser], object]] = {
    AttributeProto.INT: _Parser.integer,
    AttributeProto.FLOAT: lambda parser: parser.number("float_data"),
    AttributeProto.STRING: _Parser.binary_string,
}
_ROOTS: dict[type[Message], Callable[[_Parser, Any], None]] = {
    ModelProto: _Parser.model,
    GraphProto: _Parser.graph,
    FunctionProto: _Parser.function,
    NodeProto: _Parser.node,
}

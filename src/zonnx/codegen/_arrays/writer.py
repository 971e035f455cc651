"""What emitters write with: statements, and each value as a tensor or as Python numbers."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any, ClassVar

from zonnx._dims import Dim, Expr
from zonnx._graph.node import Node
from zonnx._graph.types import Shape
from zonnx._graph.value import Value
from zonnx._graph.weights import Weight
from zonnx._storage.element_types import ElementType
from zonnx.codegen._arrays.accumulation import needs_float32
from zonnx.codegen._arrays.holdings import Holdings
from zonnx.codegen._arrays.naming import attention_roles, hint_for
from zonnx.codegen._arrays.preparation import Prepared
from zonnx.codegen._arrays.repeats import repetition_in
from zonnx.codegen._arrays.sizes import Sizes
from zonnx.codegen._arrays.table import Declined, Emitted, Table, need
from zonnx.codegen._python.literals import as_list, literal
from zonnx.codegen._python.names import identifier
from zonnx.codegen._python.statements import VARIABLE, Hint, Statement
from zonnx.ops._rewrite import known_values
from zonnx.passes._facts import is_a
from zonnx.passes._rounding import ahead_of_steps

# A constant with more elements than this goes into the weights file.
_MAX_LITERAL_SIZE = 16


def is_ordinary(element: ElementType) -> bool:
    """Whether both the frameworks and safetensors have the type."""
    is_standard = not element.needs_ml_dtypes and element.kind not in ("string", "complex")
    return is_standard or element.name == "BFLOAT16"


def _forms(node: Node | None, size: Expr) -> bool:
    """Whether the size may get another formula here in each layer, and is best read off anew."""
    if node is None or not is_a(node, "Concat", "MatMul", "Reshape"):
        return False
    if node.op_type == "Concat":
        return True
    if node.op_type == "Reshape":
        return size not in (*(node.inputs[0].shape or ()), *(known_values(node.inputs[-1]) or ()))
    return not node.inputs[1].is_constant


class Writer(ABC):
    """Collects a function's statements. Expressions that it returns need no more parentheses."""

    target: ClassVar[str]
    table: ClassVar[Table]
    spellings: ClassVar[Mapping[str, str]]
    """Templates for what the common emitters need."""
    library: ClassVar[str]
    """What generated code calls the module that has the element types."""
    can_tie: ClassVar[bool]
    """Whether one tensor can have two keys."""

    def __init__(self, model: Prepared) -> None:
        graph, inside = model.graph, self.spellings["inside"]
        self.model, self.sizes = model, Sizes()
        self.holdings = Holdings(model, self.variable, inside, can_tie=self.can_tie)
        self.hints: dict[str, Hint] = {}
        self.statements: list[Statement] = []
        self.expressions: dict[Value, str] = {}
        self.values: dict[str, Value] = {}
        """What each variable was first defined as."""
        self._roles = attention_roles(graph)
        self.absorbed: dict[Node, Value] = {}
        """Nodes whose work an earlier emitter did, with the value that holds their result."""
        assert graph.model is not None
        self.decisive = ahead_of_steps(graph.model, poles=False)
        """The floats that must be right to the last bit, since they decide a step."""
        self.data_reads = 0
        """How often a tensor's contents have been turned into Python numbers."""

    @cached_property
    def stretches_repetitions(self) -> bool:
        found = (repetition_in(value) for node in self.model.graph for value in node.outputs[:1])
        return any(each and each.stretched is not None for each in found)

    def store(self, value: Value, weight: Weight) -> str:
        """Puts a constant among the weights, and returns the expression for it."""
        return self.holdings.tensor(value, weight)

    def emit(self, node: Node) -> Emitted:
        """The result of the first emitter that takes the node, or the last one's Declined."""
        reason = Declined("there is no emitter for it")
        for emitter in self.table.of(node.op_type, only_wide=needs_float32(node)):
            try:
                return emitter(self, node)
            except Declined as declined:
                reason = declined
        raise reason

    # Statements

    def variable(self, hint: Hint | str) -> str:
        variable = f"§{len(self.hints)}§"
        self.hints[variable] = Hint(hint, is_telling=True) if isinstance(hint, str) else hint
        return variable

    def hint(self, value: Value) -> Hint:
        if value in self._roles and not value.is_output:
            return Hint(self._roles[value], is_telling=True)
        return hint_for(value, self.model.scopes.get(value.producer, ()) if value.producer else ())

    def suggest(self, source: str, name: str) -> None:
        """Names a variable for what a reader takes it as, unless the model's outputs name it."""
        hint = self.hints.get(source)
        if hint and (hint.is_activation or not hint.is_telling):
            self.hints[source] = Hint(name, is_telling=True)

    def let(self, source: str, hint: Hint | str) -> str:
        if VARIABLE.fullmatch(source):
            return source
        variable = self.variable(hint)
        self.statements.append(Statement(source, [variable]))
        return variable

    def unpack(self, source: str, *hints: Hint | str) -> list[str]:
        variables = list(map(self.variable, hints))
        self.statements.append(Statement(f"({source})", variables, is_unpacking=True))
        return variables

    def assign(self, variables: Sequence[str], sources: Sequence[str]) -> None:
        """Gives all the variables new values at once."""
        changed = {v: source for v, source in zip(variables, sources, strict=True) if v != source}
        if any(v in source for v in changed for other, source in changed.items() if other != v):
            self.statements.append(Statement(", ".join(changed.values()), list(changed)))
        else:
            self.statements += [Statement(source, [v]) for v, source in changed.items()]

    def line(self, source: str) -> None:
        self.statements.append(Statement(source))

    @contextmanager
    def block(self, header: str, *binds: str) -> Iterator[Statement]:
        outer, self.statements = self.statements, []
        statement = Statement(header, list(binds), self.statements)
        try:
            with self.sizes.scope():
                yield statement
            outer.append(statement)
        finally:
            self.statements = outer

    def define(self, value: Value, source: str) -> None:
        """Says what `value` is from here on, and reads the sizes that are new with it."""
        variable = self.expressions[value] = self.let(source, self.hint(value))
        self.values.setdefault(variable, value)
        targets = []
        for dim in value.shape or ():
            name = identifier(dim.name or "", "size") if isinstance(dim, Expr) else "size"
            targets.append(self.variable(Hint(name, is_fixed=True)))
            if isinstance(dim, Expr) and self.sizes.is_worth_reading(
                dim, again=_forms(value.producer, dim)
            ):
                self.sizes.bind(dim, targets[-1])
        if targets:
            self.statements.append(Statement(f"{variable}.shape", targets, is_unpacking=True))

    # What each framework spells in its own way

    def spell(self, word: str, *arguments: object) -> str:
        parts = (part if isinstance(part, str) else literal(part) for part in arguments)
        return f"({self.spellings[word].format(*parts)})"

    def with_nan_rows(self, attention: str, query: str, key: str) -> str:
        """For a framework whose attention hides a row that has no finite score."""
        return attention

    def dtype(self, element: ElementType) -> str:
        """The type in which to compute, which a user of the generated code may have changed."""
        return self.stated_dtype(element)

    def stated_dtype(self, element: ElementType) -> str:
        """The type as the model has it, or Declined if the framework lacks it."""
        need(is_ordinary(element), f"there is no type for {element.type_string}")
        return f"{self.library}.{element.dtype.name}"

    def cast(self, source: str, element: ElementType) -> str:
        return self.spell("cast", f"({source})", self.dtype(element))

    def divide(self, dividend: str, divisor: str) -> str:
        """The correctly rounded quotient of floats, of which one may be a Python number."""
        return self.spell("divide", dividend, divisor)

    def checked(self, source: str, indices: Value, into: Value, axis: int) -> str:
        """What was selected by these indices, unless one of them is out of range."""
        return source

    def setting(self, size: Dim, name: str) -> str:
        """A size which, if it is fixed, may become an argument of a constructor."""
        return self.sizes.spell(size)

    def index(self, indices: Value) -> str:
        is_number = indices.rank == 0 and self.items(indices)
        return self.number(indices) if is_number else self.tensor(indices)

    @abstractmethod
    def create(self, function: str, element: ElementType, *arguments: object) -> str:
        """A call of `full`, `arange` or the like."""

    # Types

    def element(self, value: Value) -> ElementType:
        if value.element is None:
            raise Declined(f"the element type of {value.name!r} is not known")
        return value.element

    def is_float(self, value: Value) -> bool:
        return self.element(value).kind == "float"

    def shape(self, value: Value) -> Shape:
        if value.shape is None:
            raise Declined(f"the rank of {value.name!r} is not known")
        return value.shape

    def fixed_shape(self, value: Value) -> tuple[int, ...]:
        sizes = tuple(size for size in self.shape(value) if isinstance(size, int))
        need(sizes == value.shape, f"the shape of {value.name!r} is not fixed")
        return sizes

    def axis(self, value: Value, axis: int) -> int:
        """`axis`, counted from the front."""
        if axis >= 0 and value.rank is None:
            return axis
        rank = len(self.shape(value))
        need(-rank <= axis < rank, f"{value.name!r} has no axis {axis}")
        return axis % rank

    def size(self, value: Value, axis: int) -> str:
        if value.shape is not None and self.sizes.can_spell(dim := value.shape[axis]):
            return self.sizes.spell(dim)
        return f"{self.tensor(value)}.shape[{axis}]"

    # Values

    def elements(self, value: Value) -> tuple[Any, ...] | None:
        """A small tensor's elements, as numbers and sizes, if Python can have them without it."""
        values = None if value in self.model.parameters else known_values(value)
        return values if values is not None and all(map(self.sizes.can_spell, values)) else None

    def needs_no_tensor(self, value: Value) -> bool:
        """A list of floats stays a tensor, because it may be a weight."""
        elements = self.elements(value)
        return elements is not None and (len(elements) <= 1 or not self.is_float(value))

    def constants(self, value: Value) -> tuple[Any, ...] | None:
        elements = self.elements(value)
        return None if elements is None or any(isinstance(e, Expr) for e in elements) else elements

    def items(self, value: Value) -> list[str] | None:
        """The source of each element, if Python can have them without the tensor."""
        elements = self.elements(value)
        return None if elements is None else [self.scalar(e, value) for e in elements]

    def scalar(self, element: Dim | float, of: Value) -> str:
        if isinstance(element, Expr):
            return self.sizes.spell(element)
        return f"({literal(element, exact=self.element(of).bits == 64)})"

    def number(self, value: Value) -> str:
        """A tensor of one element as a Python number."""
        if items := self.items(value):
            return items[0]
        self.data_reads += 1
        return f"{self.tensor(value)}.item()"

    def exact_number(self, value: Value) -> str:
        """As `number`, with all the digits that arithmetic on Python's doubles would miss."""
        constants = self.constants(value)
        return f"({literal(constants[0], exact=True)})" if constants else self.number(value)

    def numbers(self, value: Value) -> str:
        """A vector as a Python list."""
        if (items := self.items(value)) is not None:
            return as_list(items)
        self.data_reads += 1
        return f"{self.tensor(value)}{'' if value.rank == 1 else '.flatten()'}.tolist()"

    def operand(self, value: Value, beside: Value) -> str:
        """A Python number if the tensor `beside` gives the result its type and shape."""
        fits = value.rank is not None and value.rank <= (beside.rank or 0)
        # The frameworks take a Python int as an int64, which cannot hold every uint64.
        is_plain = self.element(value).name not in ("BOOL", "UINT64")
        items = self.items(value) if fits and is_plain else None
        return items[0] if items and len(items) == 1 else self.tensor(value)

    def operands(self, left: Value, right: Value) -> tuple[str, str]:
        if self.needs_no_tensor(left) and not self.needs_no_tensor(right):
            return self.operand(left, right), self.tensor(right)
        return self.tensor(left), self.operand(right, left)

    def tensor(self, value: Value) -> str:
        """The value itself, which may also be a list of tensors or None."""
        if value.is_omitted:
            return "None"
        if value in self.expressions:
            return self.expressions[value]
        items, weight = self.items(value), value.constant
        if weight is not None and (
            not self.needs_no_tensor(value) or math.prod(weight.shape) > _MAX_LITERAL_SIZE
        ):
            self.stated_dtype(self.element(value))
            self.expressions[value] = self.store(value, weight)
            return self.expressions[value]
        if items is None:
            raise Declined(f"{value.name!r} has no contents")
        shape, element = self.fixed_shape(value), self.element(value)
        made = self.create(self.spellings["array"], element, as_list(items) if shape else items[0])
        return made if len(shape) < 2 else f"{made}.reshape({literal(shape)})"

    def optional(self, node: Node, index: int) -> str | None:
        value = node.input(index)
        return None if value is None else self.tensor(value)

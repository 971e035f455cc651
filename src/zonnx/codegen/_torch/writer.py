"""How PyTorch spells things, and where a module keeps its weights."""

from collections.abc import Mapping, Sequence

from zonnx._dims import Dim
from zonnx._graph.node import Node
from zonnx._graph.scopes import Scope
from zonnx._graph.value import Value
from zonnx._messages import TensorProto
from zonnx._storage.element_types import BY_CODE, ElementType
from zonnx.codegen._arrays.functions import ModuleWriter
from zonnx.codegen._arrays.preparation import Prepared
from zonnx.codegen._arrays.table import Emitted, Table, common, need
from zonnx.codegen._modules.members import Tree
from zonnx.codegen._python.literals import FLOAT32_MAX, call
from zonnx.codegen._python.statements import Hint, Statement
from zonnx.codegen._torch.classes import attribute
from zonnx.codegen._torch.positions import position_arithmetic
from zonnx.ops._registry import has_trait
from zonnx.ops._traits import Trait

emits = Table(common)

_SPELLINGS = {
    "array": "tensor",
    "inside": "{0}.{1}",
    "attention": "F.scaled_dot_product_attention",
    "keep": ", keepdim=True",
    "argmax": "{0}.argmax(dim={1}{2})",
    "argmin": "{0}.argmin(dim={1}{2})",
    "broadcast": "torch.broadcast_shapes({0}, {1})",
    "cast": "{0}.to({1})",
    "clip": "{0}.clamp({1}, {2})",
    "concat": "torch.cat({0}, dim={1})",
    "divide": "{0} / {1}",
    "einsum": "torch.einsum({0}, {1})",
    "expand": "{0}.expand({1})",
    "flip": "{0}.flip({1})",
    "fmod": "fmod({0}, {1})",
    "logsumexp": "{0}.logsumexp(dim={1}{2})",
    "max": "{0}.amax(dim={1}{2})",
    "maximum": "torch.maximum({0}, {1})",
    "mean": "{0}.mean(dim={1}{2})",
    "min": "{0}.amin(dim={1}{2})",
    "minimum": "torch.minimum({0}, {1})",
    "nonzero": "{0}.nonzero().T",
    "permute": "{0}.permute({1})",
    "prod": "product({0}, dim={1}{2})",
    "repeat": "{0}.repeat_interleave({1}, dim={2})",
    "split": "{0}.split({1}, dim={2})",
    "stack": "torch.stack({0}, dim={1})",
    "sum": "{0}.sum(dim={1}{2})",
    "swap": "{0}.transpose({1}, {2})",
    "tile": "{0}.tile({1})",
    "triangle": "{1}.{0}({2})",
    "unstack": "{0}.unbind({1})",
    "variance": "{0}.var(dim={1}, correction=0{2})",
    "where": "torch.where({0}, {1}, {2})",
}
_SHORT_CASTS = {"DOUBLE": "double", "INT64": "long", "BOOL": "bool"}

# PyTorch stores and converts unsigned integers of 16 bits and more, but has few kernels for them.
# So they are computed as int64, which for uint64 is right only where signs do not matter.
_STORAGE_ONLY = "UINT16", "UINT32", "UINT64"
_TAKE_THEM_AS_THEY_ARE = """BitCast Cast CastLike ConcatFromSequence ConstantOfShape
    DequantizeLinear Identity If Loop Optional OptionalGetElement OptionalHasElement QuantizeLinear
    Scan SequenceAt SequenceConstruct SequenceErase SequenceInsert Shape Size SplitToSequence"""
_MODULAR_ARITHMETIC = """Add BitwiseAnd BitwiseNot BitwiseOr BitwiseXor CumProd CumSum Equal MatMul
    Mul NonZero Sub"""
_INT64, _FLOAT = BY_CODE[TensorProto.INT64], BY_CODE[TensorProto.FLOAT]


class TorchWriter(ModuleWriter):
    target, table, spellings, library = "torch", emits, _SPELLINGS, "torch"
    tensor_type, can_tie = "Tensor", True

    def __init__(self, model: Prepared) -> None:
        super().__init__(model)
        self._device = self.variable(Hint("device", is_fixed=True))
        self._float_types: dict[ElementType, str] = {}
        """The variable that holds each of the model's float types as the module now has it."""
        self._widened: set[Value] = set()
        self._positions = position_arithmetic(model.graph)
        self._is_on_positions = False

    def opening(self, parameters: list[str], tree: Tree) -> list[Statement]:
        """Reads the types from weights or inputs, so that they follow `module.double()`."""
        inputs = [(variable, self.values[variable].element) for variable in parameters]
        weights = [
            (".".join([variable, *inner]), weight.type.element)
            for variable, member in self.holdings.members.items()
            if variable in tree.paths
            for inner, weight in member.tensors.items()
        ]
        held = {element: f"{holder}.dtype" for holder, element in reversed([*weights, *inputs])}
        halves = [held[e] for e in held if e and e.kind == "float" and e.bits == 16]
        if halves:
            held.setdefault(_FLOAT, call("torch.promote_types", halves[0], "torch.float32"))
        devices = (f"{holder}.device" for holder, element in (*inputs, *weights) if element)
        return [
            Statement(next(devices, "torch.get_default_device()"), [self._device]),
            *(
                Statement(held.get(element) or self.stated_dtype(element), [variable])
                for element, variable in self._float_types.items()
            ),
        ]

    def derived(self, variables: Sequence[str]) -> list[Statement]:
        values = ((variable, self.values.get(variable)) for variable in reversed(variables))
        holders = {value.element: variable for variable, value in values if value and value.element}
        sources = {
            variable: f"{holders[element]}.dtype"
            for element, variable in self._float_types.items()
            if element in holders
        }
        if tensor := next((v for v in variables if v in holders.values()), None):
            sources[self._device] = f"{tensor}.device"
        found = (Statement(sources[v], [v]) for v in variables if v in sources)
        return [*super().derived(variables), *found]

    def annotation(self, variable: str) -> str:
        if variable in self._float_types.values():
            return ": torch.dtype"
        return ": torch.device" if variable == self._device else super().annotation(variable)

    def member(self, tree: Tree, module: Scope, path: Scope) -> str:
        return attribute(tree, module, path)

    def items_of(self, tree: Tree, path: Scope, source: str, span: str) -> str:
        """A slice of the model itself would be another `Model`."""
        return f"{source}[{span}]" if path else f"list({source})[{span}]"

    def scalar(self, element: Dim | float, of: Value) -> str:
        """A mask's lowest float32 would overflow once the module has 16-bit floats."""
        if isinstance(element, float) and abs(element) == FLOAT32_MAX and of.element == _FLOAT:
            return f"torch.finfo({self.dtype(_FLOAT)}).{'min' if element < 0 else 'max'}"
        return super().scalar(element, of)

    def setting(self, size: Dim, name: str) -> str:
        return f"¦{name}:{size}¦" if isinstance(size, int) else super().setting(size, name)

    def emit(self, node: Node) -> Emitted:
        outer, self._is_on_positions = self._is_on_positions, node in self._positions
        try:
            return self._emit_in_ordinary_types(node)
        finally:
            self._is_on_positions = outer

    def _emit_in_ordinary_types(self, node: Node) -> Emitted:
        values = (*node.inputs, *node.outputs)
        awkward = {v for v in values if v.element and v.element.name in _STORAGE_ONLY}
        if not awkward or node.op_type in _TAKE_THEM_AS_THEY_ARE.split():
            return super().emit(node)
        is_narrow = all(self.element(value).bits < 64 for value in awkward)
        only_moves = has_trait(node, Trait.MOVES) and node.config.get("reduction", "none") == "none"
        ignores_signs = only_moves or node.op_type in _MODULAR_ARITHMETIC.split()
        need(is_narrow or ignores_signs, "PyTorch lacks it for uint64")
        self._widened = awkward
        try:
            emitted = super().emit(node)
        finally:
            self._widened = set()
        sources = [emitted] if isinstance(emitted, str) else emitted
        return [
            self.cast(source, self.element(value)) if value in awkward else source
            for value, source in zip(node.outputs, sources, strict=False)
        ]

    def operand(self, value: Value, beside: Value) -> str:
        return self.tensor(value) if value in self._widened else super().operand(value, beside)

    def tensor(self, value: Value) -> str:
        source = super().tensor(value)
        is_position = value.producer in self._positions and value in self.expressions
        if value.element == _FLOAT and is_position != self._is_on_positions:
            return source if self.needs_no_tensor(value) else self.cast(source, _FLOAT)
        return self.cast(source, _INT64) if value in self._widened else source

    def with_nan_rows(self, attention: str, query: str, key: str) -> str:
        return call("with_nan_rows", self.let(attention, "attention"), query, key)

    def dtype(self, element: ElementType) -> str:
        stated = self.stated_dtype(element)
        if element.kind != "float" or element.bits == 64 or self._is_on_positions:
            return stated
        if element not in self._float_types:
            name = "dtype" if element == _FLOAT else "half_dtype"
            self._float_types[element] = self.variable(Hint(name, is_fixed=True))
        return self._float_types[element]

    def cast(self, source: str, element: ElementType) -> str:
        if element == _FLOAT and self._is_on_positions:
            return f"({source}).float()"
        if element.name in _SHORT_CASTS:
            return f"({source}).{_SHORT_CASTS[element.name]}()"
        return super().cast(source, element)

    def create(self, function: str, element: ElementType, *arguments: object) -> str:
        is_implied = function == "arange" and element == _INT64
        dtype = None if is_implied else self.dtype(element)
        return call(f"torch.{function}", *arguments, dtype=dtype, device=self._device)

    def layer(
        self,
        node: Node,
        constructor: str,
        state: Mapping[str, Value | None],
        *,
        transposed: bool = False,
        **settings: object,
    ) -> str:
        """A submodule that holds these parameters, or Declined. Later readers find them there."""
        need(not self._is_on_positions, "it computes in another type than the module has")
        values = {role: value for role, value in state.items() if value is not None}
        need(all(v.element == node.output.element for v in values.values()), "its types differ")
        layer, held = self.holdings.layer(
            node, values, constructor, settings, transposed=transposed
        )
        self.expressions |= held
        return layer

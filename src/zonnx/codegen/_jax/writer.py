"""How JAX spells things, and where the weights go."""

from collections.abc import Sequence

from zonnx import _dims
from zonnx._graph.node import Node
from zonnx._graph.scopes import Scope
from zonnx._graph.value import Value
from zonnx._graph.weights import Weight
from zonnx._storage.element_types import ElementType
from zonnx.codegen._arrays.functions import ModuleWriter
from zonnx.codegen._arrays.naming import weight_name
from zonnx.codegen._arrays.preparation import Prepared, is_quantized
from zonnx.codegen._arrays.table import Emitted, Table, common, need
from zonnx.codegen._arrays.writer import is_ordinary
from zonnx.codegen._modules.members import Tree
from zonnx.codegen._modules.outlining import Definition
from zonnx.codegen._modules.steps import Step
from zonnx.codegen._python.literals import call, literal
from zonnx.codegen._python.names import Namespace
from zonnx.codegen._python.statements import Statement
from zonnx.passes._facts import is_float

emits = Table(common)

# So few steps read better in place than as a function, and so few items than as a loop.
_FEW = 3

_SPELLINGS = {
    "array": "array",
    "inside": '{0}["{1}"]',
    "attention": "attend",
    "keep": ", keepdims=True",
    "argmax": "index_of(lax.argmax, {0}, axis={1}{2})",
    "argmin": "index_of(lax.argmin, {0}, axis={1}{2})",
    "broadcast": "jnp.broadcast_shapes({0}, tuple({1}))",
    "cast": "{0}.astype({1})",
    "clip": "{0}.clip({1}, {2})",
    "concat": "jnp.concatenate({0}, axis={1})",
    "divide": "divide({0}, {1})",
    "einsum": "jnp.einsum({0}, {1})",
    "expand": "jnp.broadcast_to({0}, {1})",
    "flip": "jnp.flip({0}, {1})",
    "fmod": "jnp.fmod({0}, {1})",
    "logsumexp": "jax.nn.logsumexp({0}, axis={1}{2})",
    "max": "{0}.max(axis={1}{2})",
    "maximum": "jnp.maximum({0}, {1})",
    "mean": "average({0}, axis={1}{2})",
    "min": "{0}.min(axis={1}{2})",
    "minimum": "jnp.minimum({0}, {1})",
    "nonzero": "jnp.stack({0}.nonzero())",
    "permute": "{0}.transpose({1})",
    "prod": "{0}.prod(axis={1}{2})",
    "repeat": "{0}.repeat({1}, axis={2})",
    "split": "split({0}, {1}, axis={2})",
    "stack": "jnp.stack({0}, axis={1})",
    "sum": "{0}.sum(axis={1}{2})",
    "swap": "{0}.swapaxes({1}, {2})",
    "tile": "jnp.tile({0}, {1})",
    "triangle": "jnp.{0}({1}, {2})",
    "unstack": "jnp.unstack({0}, axis={1})",
    "variance": "{0}.var(axis={1}{2})",
    "where": "jnp.where({0}, {1}, {2})",
}


class JaxWriter(ModuleWriter):
    target, table, spellings, library = "jax", emits, _SPELLINGS, "jnp"
    tensor_type, can_tie, item_suffix = "Array", False, "_params"

    def __init__(self, model: Prepared) -> None:
        super().__init__(model)
        self.constants_by_name: dict[str, Weight] = {}
        self.spelled_wide_type = False
        self._constant_names = Namespace()
        self._keys: list[str] = []
        self._loop_depth = 0

    @property
    def is_random(self) -> bool:
        return bool(self._keys)

    def new_key(self) -> str:
        need(not self._loop_depth, "every step of the loop around it would draw the same numbers")
        self._keys.append(self.variable("subkey"))
        return self._keys[-1]

    def emit(self, node: Node) -> Emitted:
        if node.op_type.startswith(("Gather", "Scatter")) and not is_float(node.output):
            self.data_reads += 1  # There is no NaN to give, so `checked` should see the indices.
        self._loop_depth += (is_loop := node.op_type in ("Loop", "Scan"))
        try:
            return super().emit(node)
        finally:
            self._loop_depth -= is_loop

    def arguments(self, parameters: list[str]) -> list[str]:
        """A caller's `jax.jit` narrows 64-bit inputs before the function can ask for them."""
        return [
            call("jnp.asarray", variable, self.dtype(element))
            if (element := self.values[variable].element)
            and element.bits == 64
            and is_ordinary(element)
            else variable
            for variable in parameters
        ]

    def opening(self, parameters: list[str], tree: Tree) -> list[Statement]:
        folds = enumerate(self._keys)
        return [Statement(call("jax.random.fold_in", "key", n), [key]) for n, key in folds]

    def member(self, tree: Tree, module: Scope, path: Scope) -> str:
        steps = enumerate(path[len(module) :], len(module))
        keys = (name if tree.is_list(path[:depth]) else literal(name) for depth, name in steps)
        return "params" + "".join(f"[{key}]" for key in keys)

    def invocation(self, definition: Definition, module: str, arguments: Sequence[str]) -> str:
        return call(definition.symbol, module, *arguments)

    def is_worth_a_function(self, tree: Tree, module: Scope, steps: Sequence[Step]) -> bool:
        is_repeated = module[-1].isdigit() and len(tree.children[module[:-1]]) > _FEW
        return is_repeated or len(steps) > _FEW

    def dtype(self, element: ElementType) -> str:
        self.spelled_wide_type |= element.bits == 64
        return super().dtype(element)

    def checked(self, source: str, indices: Value, into: Value, axis: int) -> str:
        known = self.elements(indices)
        if known is not None and into.shape is not None:
            size = into.shape[axis]
            if all(_dims.at_most(-size, i) and _dims.at_most(i + 1, size) for i in known):
                return source
        return call("checked", source, self.index(indices), self.size(into, axis))

    def create(self, function: str, element: ElementType, *arguments: object) -> str:
        return call(f"jnp.{function}", *arguments, dtype=self.dtype(element))

    def store(self, value: Value, weight: Weight) -> str:
        if value in self.model.parameters or (is_quantized(value) and len(weight.shape) > 1):
            return super().store(value, weight)
        name = self._constant_names.claim(weight_name(value, in_block=False))
        self.constants_by_name[name] = weight
        return call("constant", literal(name))

    def layer(
        self, node: Node, weight: Value, bias: Value | None, *, transposed: bool = False
    ) -> str:
        """The dict that has just these parameters, as keyword arguments. Or Declined."""
        need(self.holdings.has_key(weight), "its weight is in no dict of its own")
        state = {"weight": weight} | ({"bias": bias} if bias else {})
        layer, held = self.holdings.layer(node, state, transposed=transposed)
        self.expressions |= held
        return f"**{layer}"

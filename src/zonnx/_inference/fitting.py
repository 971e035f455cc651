"""Whether a model can run at the sizes that a caller wants for its inputs."""

from collections.abc import Iterator, Mapping, Sequence

from zonnx import _dims
from zonnx._dims import Dim, Equation, Expr
from zonnx._graph.graph import Model
from zonnx._graph.node import Node
from zonnx._graph.types import TensorType, Type
from zonnx._graph.value import Value
from zonnx._inference.engine import Inference, described
from zonnx._inference.facts import kept_count
from zonnx._inference.lower_bounds import SEARCHED_BOUNDS, least_sizes
from zonnx._inference.policy import BY_NAME
from zonnx._inference.trials import leaving_no_trace
from zonnx.ops._registry import Trait, has_trait
from zonnx.ops._rewrite import known_values
from zonnx.ops._shapes import InferenceError


class UnfitShapes(InferenceError, ValueError):
    """The model cannot run with inputs of the shapes that were asked for."""


def require_fit(model: Model, types_before: Mapping[Value, Type]) -> None:
    """Raises UnfitShapes if the inputs' present types break a node that the earlier ones did not.

    A node that seems to fail at any size shows only that runtimes are more lenient.
    """
    if not (obstacles := _obstacles(model, {})):
        return
    excused = _obstacles(model, types_before)
    for key, problem in obstacles.items():
        if key not in excused:
            raise UnfitShapes(f"the model cannot run at these sizes: {problem}")


def required_sizes(model: Model) -> dict[Dim, int]:
    """The sizes, by their names, that have only one number at which some node runs."""
    survey = _Requirements()
    with leaving_no_trace(model.graph):
        survey.model(model)
    return survey.numbers


class _Requirements(Inference):
    def __init__(self) -> None:
        super().__init__(BY_NAME)
        self.numbers: dict[Dim, int] = {}

    def _learn(self, node: Node, types: Sequence[Type], equations: Sequence[Equation]) -> None:
        super()._learn(node, types, equations)
        for pair in equations:
            for size, number in pair, pair[::-1]:
                if isinstance(number, int) and self._reach.is_sure_to_run(node):
                    self.numbers.setdefault(size, number)


def _obstacles(model: Model, types: Mapping[Value, Type]) -> dict[tuple[object, bool], str]:
    survey = _Survey()
    with leaving_no_trace(model.graph):
        for value, type_ in types.items():
            value.type = type_
        survey.model(model)
    return survey.obstacles


class _Survey(Inference):
    """Finds the nodes that are sure to run, and that fail or hold an open size to a number."""

    def __init__(self) -> None:
        super().__init__()
        self.obstacles: dict[tuple[object, bool], str] = {}
        """By the node, or the call that it is in, and by whether it fails outright."""

    def _fail(self, node: Node, error: InferenceError) -> None:
        super()._fail(node, error)
        if not node.subgraphs:
            self._note(node, str(error), fails=True)

    def _learn(self, node: Node, types: Sequence[Type], equations: Sequence[Equation]) -> None:
        super()._learn(node, types, equations)
        if any(_dims.bounds(size)[1] < least for size, least in least_sizes(node, types)):
            self._note(node, "its input is too small", fails=True)
        if problem := _index_out_of_range(node):
            self._note(node, problem, fails=True)
        for pair in *equations, *kept_count(node, types), *_broadcast_sizes(node, types):
            for size, number in pair, pair[::-1]:
                if _is_pinned(size, number) and not _is_of_a_default(size, node):
                    self._note(node, f"it needs {size} to be {number}", fails=False)

    def _note(self, node: Node, problem: str, *, fails: bool) -> None:
        if self._reach.is_sure_to_run(node):
            path = *self._reach.calls, node
            text = "".join(f"{call}: " for call in path[:-1]) + described(node, problem)
            self.obstacles.setdefault((path[0], fails), text)

    def _is_never_zero(self, node: Node, size: Expr) -> bool:
        return False


def _is_of_a_default(size: Dim, node: Node) -> bool:
    """Such a size must stay open, for the input to take both its default and other values."""
    model = node.graph.model if node.graph else None
    inputs = model.graph.inputs if model else ()
    return any(value.weight is not None and size in (value.shape or ()) for value in inputs)


def _index_out_of_range(node: Node) -> str | None:
    """As where a sequence is longer than a table of positions."""
    if (node.domain, node.op_type) != ("", "Gather") or (shape := node.inputs[0].shape) is None:
        return None
    size, indices = shape[node.attribute("axis")], node.inputs[1]
    is_telling = isinstance(size, int) and indices.element and indices.element.kind == "int"
    for index in _sure_elements(indices) if is_telling else ():
        if _dims.at_most(size, index) or _dims.at_most(index, -size - 1):
            return f"the index {index} is outside an axis of size {size}"
    return None


def _sure_elements(value: Value) -> Sequence[Dim]:
    """Some of an integer tensor's elements. A long Range is known by its ends, shifted or not."""
    shift: Dim = 0
    while not (known := known_values(value)) and (node := value.producer) and not node.domain:
        match node.op_type, [known_values(operand) for operand in node.inputs], value.shape:
            case "Range", [[start], _, [int(step)]], [int(count)] if count:
                return shift + start, shift + start + (count - 1) * step
            case "Add", [_, [addend]], _:
                shift += addend
            case _ if not has_trait(node, Trait.VIEW):
                break
        value = node.inputs[0]
    return [shift + element for element in known or ()]


def _broadcast_sizes(node: Node, types: Sequence[Type]) -> Iterator[Equation]:
    """Each size of the inputs beside that of the result, which leaves it no other choice but 1."""
    if has_trait(node, Trait.BROADCASTS) and node.opset >= 7 and types:
        shape = types[0].shape if isinstance(types[0], TensorType) else None
        for value in node.inputs:
            yield from zip(reversed(value.shape or ()), reversed(shape or ()), strict=False)


def _is_pinned(size: Dim, number: Dim) -> bool:
    """Whether `size`, which follows from named sizes, outgrows `number` as they grow."""
    if not isinstance(size, Expr) or isinstance(number, Expr) or not _dims.is_exact(size):
        return False
    large = {symbol: symbol + SEARCHED_BOUNDS.stop + number for symbol in _dims.symbols_in(size)}
    return _dims.differ(_dims.substitute(size, large), number)

"""Invents inputs that a model is likely to accept, from their types and names."""

import math
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from zonnx import _dims
from zonnx._dims import Dim, Expr
from zonnx._graph.graph import Model
from zonnx._graph.node import Node
from zonnx._graph.types import MapType, OptionalType, SequenceType, TensorType, Type, dims_in
from zonnx._graph.value import Value
from zonnx._inference.fitting import required_sizes
from zonnx._inference.trials import lower_bounds_of
from zonnx._runtime.compiler import required_inputs
from zonnx._runtime.feeds import unknown_name
from zonnx._storage.element_types import BY_CODE
from zonnx._text.display import text
from zonnx.ops._registry import Trait, has_trait

Shapes = Mapping[str, Sequence[int | str | None]]

_MOST_BYTES = 4 << 30
_LEAST_VOCABULARY = 100
_TRIPS = 3
_STRIDED = 32  # A size this large was chosen for a model's strides, and grows by multiples.
_MOST_STEPS = 4
# For an operator's input of indices, the input in which they are looked up.
_TABLES = {
    ("Gather", 1): 0,
    ("GatherBlockQuantized", 1): 0,
    ("EmbedLayerNormalization", 0): 2,
    ("QEmbedLayerNormalization", 0): 2,
}


def random_inputs(
    model: Model,
    *,
    size: int | Sequence[int],
    shapes: Shapes | None = None,
    seed: int = 0,
    varied: bool = False,
    mirrored: bool = False,
    distinct: bool = False,
) -> dict[str, Any]:
    """A value for each input without a default.

    Args:
        size: For the sizes that `shapes` leaves open: one for all, or one for each axis, with the
            last for any further ones. Where the model's windows need more than that, it multiplies
            the least size that they fit in.
        varied: Without it, floats are in [0, 1) and masks are full, which most models accept. With
            it, numbers have both signs unless they are indices or sizes, masks are padded, and
            special tokens are among the words.
        mirrored: Gives each varied number the other sign, and each flag the other value.
        distinct: Gives open sizes of different names different numbers, except on the first axis.
    """
    inputs = required_inputs(model.graph)
    types = _with_shapes(inputs, shapes or {})
    by_axis = [size] if isinstance(size, int) else size
    sizes = _Sizes(model, types, by_axis, distinct)
    rng = np.random.default_rng([seed, 1] if varied else seed)
    maker = _Maker(model, sizes, rng, varied, mirrored)
    return {value.name: maker.make(value, type_) for value, type_ in types.items()}


def _with_shapes(inputs: list[Value], shapes: Shapes) -> dict[Value, Type]:
    types = {value: value.type for value in inputs}
    by_name = {value.name: value for value in inputs}
    for name, shape in shapes.items():
        if name not in by_name:
            raise ValueError(unknown_name("input", name, inputs))
        declared = by_name[name].type
        if not isinstance(declared, TensorType) or declared.rank not in (None, len(shape)):
            raise ValueError(f"input {name!r} is {declared}, and cannot have rank {len(shape)}")
        types[by_name[name]] = declared.with_shape(
            old if new is None else _dims.symbol(new) if isinstance(new, str) else new
            for old, new in zip(
                declared.shape or [_dims.unknown() for _ in shape], shape, strict=True
            )
        )
    return types


class _Sizes:
    """Gives each symbol a number. A decoder's mask covers its cache and its new tokens."""

    def __init__(
        self, model: Model, types: dict[Value, Type], by_axis: Sequence[int], distinct: bool
    ) -> None:
        declared = {value: value.type for value in types}
        self._open: dict[Dim, int] = {}
        for type_ in types.values():
            for axis, dim in enumerate(dims_in(type_)):
                size = by_axis[min(axis, len(by_axis) - 1)]
                step = size if size >= _STRIDED else 1
                for _ in range(_MOST_STEPS if distinct and axis and _name(dim) else 0):
                    size += step * (size in self._open.values())
                if isinstance(dim, Expr):
                    self._open.setdefault(dim, size)
        self._default = by_axis[0]
        self._lower_bounds = lower_bounds_of(model)
        self._chosen = required_sizes(model) if self._open else {}
        self._chosen |= {
            old: new
            for value, type_ in types.items()
            for old, new in zip(dims_in(declared[value]), dims_in(type_), strict=False)
            if isinstance(old, Expr) and isinstance(new, int)
        }
        names = {_name(dim) for type_ in declared.values() for dim in dims_in(type_)}
        self._plain = {name for name in names if name and name.isidentifier()}
        shapes = {
            text(value.name).lower(): type_.shape
            for value, type_ in types.items()
            if isinstance(type_, TensorType) and type_.shape
        }
        tokens = _first(shapes, r"input_ids|inputs_embeds|^input$|tokens", ranks=(2, 3))
        cache = _first(shapes, r"past|cache", ranks=(3, 4, 5))
        mask = _first(shapes, r"^(decoder_)?attention_mask", ranks=(2,))
        if tokens and cache and mask and isinstance(past := cache[-2], Expr):
            if mask[1] == tokens[1]:
                self._chosen.setdefault(past, 0)
            elif mask[1] in self._chosen or isinstance(mask[1], int):
                self._chosen.setdefault(past, max(self(mask[1]) - self(tokens[1]), 0))
        self.past = self(cache[-2]) if cache else 0
        self.counts_tokens = any(node.op_type == "GroupQueryAttention" for node in model.walk())
        """Whether the mask only tells how many tokens there are, in which case none is padding."""
        if tokens and self.past and self.counts_tokens:
            # After a cache, onnxruntime takes several tokens only for a single sequence.
            batch, length = tokens[:2]
            is_several = (isinstance(batch, int) or batch in self._chosen) and self(batch) > 1
            self._chosen.setdefault(length if is_several else batch, 1)
        self.tokens = self(tokens[1]) if tokens else min(by_axis)
        if tokens and cache and mask and mask[1] != tokens[1]:
            self._chosen.setdefault(mask[1], self.past + self.tokens)

    def __call__(self, dim: Dim) -> int:
        if not isinstance(dim, Expr):
            return dim
        if dim not in self._chosen and (name := _name(dim)) and name not in self._plain:
            # A name such as "2*frames" follows the names in it.
            formula = _dims.parse(name, self._plain)
            if formula is not None:
                numbers = {symbol: self(symbol) for symbol in _dims.symbols_in(formula)}
                if isinstance(number := _dims.substitute(formula, numbers), int):
                    return max(number, 0)
        floor = self._lower_bounds.of(dim)
        size = self._open.get(dim, self._default)
        return self._chosen.get(dim, size * (floor if floor > size else 1))


class _Maker:
    def __init__(
        self, model: Model, sizes: _Sizes, rng: "np.random.Generator", varied: bool, mirrored: bool
    ) -> None:
        self._model = model
        self._sizes = sizes
        self._rng = rng
        self._is_varied = varied
        self._sign = -1 if mirrored else 1
        self._bytes = 0

    def make(self, value: Value, type_: Type) -> Any:
        match type_:
            case OptionalType(item):
                return self.make(value, item)
            case SequenceType(item):
                return [self.make(value, item) for _ in range(2)]
            case MapType(key, TensorType() as item) if key:
                keys = self._words() if key.kind == "string" else range(3)
                return {k: self.make(value, item.with_shape(())).item() for k in keys}
            case TensorType(element, shape) if element and shape is not None:
                sizes = tuple(map(self._sizes, shape))
                self._bytes += math.prod(sizes) * element.dtype.itemsize
                if self._bytes > _MOST_BYTES:
                    raise ValueError(
                        f"input {value.name!r} would be {type_.with_shape(sizes)}, and no more "
                        f"than {_MOST_BYTES >> 30} GiB of inputs are invented"
                    )
                return np.asarray(self._contents(value, element.kind, sizes)).astype(
                    element.dtype, "C"
                )
        raise ValueError(f"input {value.name!r} is {type_}, which is too little to invent it from")

    def _contents(self, value: Value, kind: str, shape: tuple[int, ...]) -> Any:
        name, rng = text(value.name).lower(), self._rng
        if kind == "string":
            return rng.choice(np.array(self._words(), object), shape)
        if is_mask(value):
            is_token = np.ones(shape, bool)
            if shape and not self._sizes.counts_tokens:
                is_token &= np.arange(shape[-1]) < self._lengths(shape[:-1], shape[-1])[..., None]
            # PyTorch's `key_padding_mask` marks the padding, and not the tokens.
            return ~is_token if "pad" in name and kind == "bool" else is_token
        if kind == "bool":
            return self._sign * (rng.random(shape) - 0.5) < 0
        if kind in ("float", "complex"):
            draw = rng.standard_normal if self._is_varied else rng.random
            real = self._sign * draw(shape, np.float32)
            return real + 1j * draw(shape, np.float32) if kind == "complex" else real
        if is_position(value) and shape:
            return np.broadcast_to(self._sizes.past + np.arange(shape[-1]), shape)
        if "len" in name and len(shape) < 2:
            is_per_row = math.prod(shape) > 1
            tokens = self._sizes.tokens
            return self._lengths(shape, tokens) if is_per_row else np.full(shape, tokens)
        if rows := rows_indexed_by(value):
            indices = rng.integers(0, rows, shape)
            return _with_special_tokens(indices, rows) if self._is_varied else indices
        if self._is_varied and self._is_trip_count(value):
            return np.full(shape, _TRIPS)
        if self._is_varied and is_quantity(value):
            if kind == "uint":
                return rng.integers(0, 256, shape)
            numbers = rng.integers(-8, 9, shape)
            return self._sign * (numbers if numbers.any() else numbers + 1)
        return rng.integers(0, 256 if kind == "uint" and len(shape) > 2 else 2, shape)

    def _lengths(self, rows: tuple[int, ...], longest: int) -> Any:
        """How much of each row is not padding: never none of it, and of several rows the first."""
        if not self._is_varied or longest < 2:
            return np.full(rows, longest)
        lengths = np.asarray(self._rng.integers(1, longest, rows))
        if lengths.size > 1:
            lengths.flat[0] = longest
        return lengths

    def _is_trip_count(self, value: Value) -> bool:
        uses = uses_of(value, through=keeps_integers)
        return any(node.op_type == "Loop" and index == 0 for node, index in uses)

    def _words(self) -> list[str]:
        """The first vocabulary in the model, since encoders may refuse other words."""
        for node in self._model.graph.walk():
            for words in node.attributes.values():
                if isinstance(words, tuple) and words and isinstance(words[0], str):
                    return list(words)
        return ["one", "two", "three"]


def is_mask(value: Value) -> bool:
    is_flag = value.shape in ((), (1,))  # such as `use_mask`
    return bool(re.search(r"mask(?!ed)", text(value.name).lower())) and not is_flag


def is_position(value: Value) -> bool:
    return "position" in text(value.name).lower()


def is_quantity(value: Value, *, until: Collection[str] = ()) -> bool:
    """Whether the integers are only calculated with, and are no indices, sizes or counts.

    What the operators in `until` make of them does not count.
    """

    def through(node: Node, index: int) -> bool:
        return node.op_type not in until and _may_give_integers(node, index)

    return all(
        has_trait(node, Trait.BROADCASTS) or (index == 0 and _takes_any_numbers(node))
        for node, index in uses_of(value, through)
    )


def rows_indexed_by(value: Value) -> int | None:
    """The length of the shortest table in which these integers are looked up."""
    lengths = []
    for node, index in uses_of(value, through=keeps_integers):
        if (table := _TABLES.get((node.op_type, index))) is not None and node.input(table):
            shape = (node.inputs[table].constant or node.inputs[table]).shape
            axis = node.attributes.get("axis") or node.attributes.get("gather_axis") or 0
            is_known = shape and isinstance(axis, int) and -len(shape) <= axis < len(shape)
            lengths.append(shape[axis] if shape and is_known else None)
    return min((n if isinstance(n, int) else 2 for n in lengths), default=None)


def uses_of(value: Value, through: Callable[[Node, int], bool]) -> Iterator[tuple[Node, int]]:
    """The nodes that read the value, or what it becomes in some of them, and at which input."""
    pending, seen = [value], {value}
    while pending:
        for node, index in pending.pop().uses:
            yield node, index
            if through(node, index):
                pending += (result for result in node.outputs if result not in seen)
                seen.update(node.outputs)


def _with_special_tokens(tokens: Any, vocabulary: int) -> Any:
    """They are at a vocabulary's ends, and can cause far larger activations than any word."""
    if vocabulary >= _LEAST_VOCABULARY and tokens.ndim:
        special = [1, 2, 0, vocabulary - 1, 3, vocabulary - 2][: tokens.shape[-1] // 2]
        tokens.flat[1 : 2 * len(special) : 2] = special
    return tokens


def keeps_integers(node: Node, index: int) -> bool:
    return index == 0 and (node.op_type == "Cast" or has_trait(node, Trait.REARRANGES))


def _may_give_integers(node: Node, index: int) -> bool:
    target = BY_CODE.get(node.attribute("to")) if node.op_type == "Cast" else None
    return target is None or target.kind != "float"


def _takes_any_numbers(node: Node) -> bool:
    traits = Trait.ELEMENTWISE, Trait.MOVES, Trait.REDUCTION
    return any(has_trait(node, trait) for trait in traits) and node.op_type != "OneHot"


def _name(dim: Dim) -> str | None:
    return text(dim.name) if isinstance(dim, Expr) and dim.name else None


def _first(
    shapes: Mapping[str, tuple[Dim, ...]], pattern: str, ranks: tuple[int, ...]
) -> tuple[Dim, ...] | None:
    found = (s for name, s in shapes.items() if len(s) in ranks and re.search(pattern, name))
    return next(found, None)

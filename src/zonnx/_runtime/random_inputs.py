"""Invents inputs that a model is likely to accept, from their types and names."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from zonnx import _dims
from zonnx._dims import Dim, Expr
from zonnx._graph.graph import Model
from zonnx._graph.node import Node
from zonnx._graph.types import MapType, OptionalType, SequenceType, TensorType, Type, dims_in
from zonnx._graph.value import Value
from zonnx._inference.floors import Floors
from zonnx._inference.trials import floors_of
from zonnx._runtime.compiler import required_inputs
from zonnx._runtime.feeds import unknown_name

Shapes = Mapping[str, Sequence[int | str | None]]

_PASSES_INDICES_ON = {"Cast", "Flatten", "Identity", "Reshape", "Slice", "Squeeze", "Unsqueeze"}


def random_inputs(
    model: Model, *, size: int, shapes: Shapes | None = None, seed: int = 0
) -> dict[str, Any]:
    """A value for each input without a default.

    A size that `shapes` leaves open is `size` or, if that is too small, so many times its floor.
    """
    inputs = required_inputs(model.graph)
    types = _with_shapes(inputs, shapes or {})
    sizes = _Sizes(types, {value: value.type for value in inputs}, size, floors_of(model))
    maker = _Maker(model, sizes, np.random.default_rng(seed))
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
        self, types: dict[Value, Type], declared: dict[Value, Type], free: int, floors: Floors
    ) -> None:
        self._free = free
        self._floors = floors
        self._chosen: dict[Dim, int] = {
            old: new
            for value, type_ in types.items()
            for old, new in zip(dims_in(declared[value]), dims_in(type_), strict=False)
            if isinstance(old, Expr) and isinstance(new, int)
        }
        names = {_name(dim) for type_ in declared.values() for dim in dims_in(type_)}
        self._plain = {name for name in names if name and name.isidentifier()}
        shapes = {
            value.name.lower(): type_.shape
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
        self.tokens = self(tokens[1]) if tokens else free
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
        floor = self._floors.of(dim)
        return self._chosen.get(dim, self._free * (floor if floor > self._free else 1))


class _Maker:
    def __init__(self, model: Model, sizes: _Sizes, rng: np.random.Generator) -> None:
        self._model = model
        self._sizes = sizes
        self._rng = rng
        self._readers: dict[Value, list[Node]] = {}
        for node in model.graph.walk():
            for value in node.inputs:
                self._readers.setdefault(value, []).append(node)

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
                return np.asarray(self._contents(value, element.kind, sizes)).astype(element.dtype)
        raise ValueError(f"input {value.name!r} is {type_}, which is too little to invent it from")

    def _contents(self, value: Value, kind: str, shape: tuple[int, ...]) -> Any:
        name, rng = value.name.lower(), self._rng
        if kind == "string":
            return rng.choice(np.array(self._words(), object), shape)
        if "mask" in name:
            return np.ones(shape)
        if kind == "bool":
            return rng.random(shape) < 0.5
        if kind in ("float", "complex"):
            return rng.random(shape, np.float32)
        if "position" in name and shape:
            return np.broadcast_to(self._sizes.past + np.arange(shape[-1]), shape)
        if "len" in name and len(shape) < 2:
            return np.full(shape, self._sizes.tokens)
        rows = self._rows_indexed_by(value)
        return rng.integers(0, rows or (256 if kind == "uint" and len(shape) > 2 else 2), shape)

    def _rows_indexed_by(self, value: Value) -> int | None:
        """The length of the shortest table in which these integers are looked up."""
        pending, seen, lengths = [value], {value}, []
        while pending:
            current = pending.pop()
            for node in self._readers.get(current, ()):
                if node.op_type == "Gather" and node.input(1) is current:
                    shape, axis = node.inputs[0].shape, node.attribute("axis") or 0
                    lengths.append(shape[axis] if shape and abs(axis) < len(shape) else None)
                elif node.op_type in _PASSES_INDICES_ON and node.input(0) is current:
                    pending += set(node.outputs) - seen
                    seen.update(node.outputs)
        return min((n if isinstance(n, int) else 2 for n in lengths), default=None)

    def _words(self) -> list[str]:
        """The first vocabulary in the model, since encoders may refuse other words."""
        for node in self._model.graph.walk():
            for words in node.attributes.values():
                if isinstance(words, tuple) and words and isinstance(words[0], str):
                    return list(words)
        return ["one", "two", "three"]


def _name(dim: Dim) -> str | None:
    return dim.name if isinstance(dim, Expr) else None


def _first(
    shapes: Mapping[str, tuple[Dim, ...]], pattern: str, ranks: tuple[int, ...]
) -> tuple[Dim, ...] | None:
    found = (s for name, s in shapes.items() if len(s) in ranks and re.search(pattern, name))
    return next(found, None)

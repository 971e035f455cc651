"""The decorators that say what an operator means, and the look-up that the engines use.

An operator is named as "Softmax" or, outside the default domain, as "ai.onnx.ml.ZipMap". A part
holds from version `since` until a later one takes over.

Every part takes the node's inputs by position, with None for omitted ones, and attributes as
keyword-only parameters. It is given only the attributes that it names: the node's value, or else
the signature's default, or else the parameter's default, or else None. Lists come as tuples and
strings as str. Two more keywords may be named: `version`, the operator's, and `outputs`, a tuple
that says for each output of the node whether it is wanted. Several results are returned as a
tuple, and those that the node lacks are dropped.
"""

from __future__ import annotations

import importlib
import pkgutil
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from typing import Any, Generic, TypeVar

from zonnx import _signatures
from zonnx._graph.node import Node
from zonnx._signatures import OpSchema
from zonnx.ops._sample import Sample

AnyFunction = Callable[..., Any]
F = TypeVar("F", bound=AnyFunction)
T = TypeVar("T")

# The opset in which bodies and adapters write their nodes, unless they name another. The converter
# then takes those nodes to wherever they are needed.
DIALECT = 18


@dataclass(frozen=True)
class Kernel:
    function: AnyFunction
    prepared: bool
    random: bool


@dataclass(frozen=True)
class Rewrite:
    function: AnyFunction
    opset: int


@dataclass(frozen=True)
class Move:
    """An attribute that became the input at `index`."""

    attribute: str
    index: int
    as_list: bool


class _Table(Generic[T]):
    def __init__(self) -> None:
        self._entries: defaultdict[tuple[str, str], dict[int, T]] = defaultdict(dict)

    def add(self, names: Iterable[str], version: int, entry: T) -> None:
        for name in names:
            self._entries[split_name(name)][version] = entry
        _resolve.cache_clear()

    def of(self, domain: str, op_type: str) -> dict[int, T]:
        return self._entries.get((domain, op_type), {})

    def in_force(self, domain: str, op_type: str, version: int) -> T | None:
        entries = self.of(domain, op_type)
        return entries.get(max((since for since in entries if since <= version), default=-1))


_KERNELS: _Table[Kernel] = _Table()
_SHAPE_RULES: _Table[AnyFunction] = _Table()
_VALUE_RULES: _Table[AnyFunction] = _Table()
_BODIES: _Table[Rewrite] = _Table()
_UPGRADES: _Table[Rewrite] = _Table()
_DOWNGRADES: _Table[Rewrite] = _Table()
_MOVES: _Table[tuple[Move, ...]] = _Table()
_REVIEWED: _Table[bool] = _Table()
_SAMPLES: defaultdict[str, list[AnyFunction]] = defaultdict(list)


def _decorator(
    table: _Table[T], names: Iterable[str], version: int, entry: Callable[[AnyFunction], T]
) -> Callable[[F], F]:
    def register(function: F) -> F:
        table.add(names, version, entry(function))
        return function

    return register


def kernel(
    *names: str, since: int = 1, prepared: bool = False, random: bool = False
) -> Callable[[F], F]:
    """Computes the outputs from NumPy arrays, which it must not change. It may return views.

    A sequence is a list, a map is a dict and an empty optional is None. A tensor attribute comes as
    an array, and a subgraph as a function from its inputs to a tuple of its outputs.

    A `prepared` kernel takes only the attributes, once per node, and returns the function that
    takes the inputs. A `random` one is never folded or merged.
    """
    return _decorator(_KERNELS, names, since, lambda f: Kernel(f, prepared, random))


def shape_rule(*names: str, since: int = 1) -> Callable[[F], F]:
    """Gives the outputs' types from the inputs', or raises InferenceError or NotKnown.

    An element type that is left as None is filled in from the signature. A tensor attribute comes
    as a TensorType, and a subgraph as a function from input types to a tuple of output types.
    """
    return _decorator(_SHAPE_RULES, names, since, lambda f: f)


def value_rule(*names: str, since: int = 1) -> Callable[[F], F]:
    """Computes a small integer or boolean output from inputs that hold symbolic sizes.

    It is called like a kernel, but those inputs are arrays of objects: ints and `Expr`s. A kernel
    that only moves elements about can be its own value rule. It may raise NotKnown.
    """
    return _decorator(_VALUE_RULES, names, since, lambda f: f)


def function_body(*names: str, since: int = 1, opset: int = DIALECT) -> Callable[[F], F]:
    """Builds the operator from others: it takes a `Rewriter` and Values, and returns Values.

    Where the standard's body is the same for all nodes, attributes may come as `AttributeRef`s, to
    be passed on to a node or to `op.constant`.
    """
    return _decorator(_BODIES, names, since, lambda f: Rewrite(f, opset))


def upgrade(*names: str, to: int, opset: int = DIALECT) -> Callable[[F], F]:
    """Like a body, but rewrites a node of the version before `to`, with `op.same` giving `to`.

    It may raise NotExpressible, or return None to leave the node to the generic adapter.
    """
    return _decorator(_UPGRADES, names, to, lambda f: Rewrite(f, opset))


def downgrade(*names: str, below: int, opset: int = DIALECT) -> Callable[[F], F]:
    """The way back from version `below`. At an operator's first version, it is a decomposition."""
    return _decorator(_DOWNGRADES, names, below, lambda f: Rewrite(f, opset))


def same_meaning(*names: str, at: Iterable[int]) -> None:
    """Records that the generic adapter is right, both ways, for the steps to these versions.

    That adapter drops `consumed_inputs`, states defaults that changed, and refuses a node that
    uses an input, output, attribute or type that the other version lacks.
    """
    for version in at:
        _REVIEWED.add(names, version, True)


def became_input(*names: str, at: int, as_list: bool = False, **indices: int) -> None:
    """Records that from version `at`, these attributes are the inputs with these indices.

    At older versions, kernels, rules and bodies then get the attribute in the input's place, and
    the generic adapter converts between the two. With `as_list`, a number becomes a list of one.
    """
    _MOVES.add(names, at, tuple(Move(name, index, as_list) for name, index in indices.items()))


def samples(*names: str) -> Callable[[F], F]:
    """Yields `Sample`s, given a seeded NumPy generator."""

    def register(function: F) -> F:
        for name in names:
            _SAMPLES[name].append(function)
        return function

    return register


@dataclass(frozen=True, eq=False)
class Operator:
    """All that is known of one version of an operator."""

    domain: str
    op_type: str
    version: int
    schema: OpSchema | None
    kernel: Kernel | None
    shape_rule: AnyFunction | None
    value_rule: AnyFunction | None
    body: Rewrite | None
    moves: tuple[Move, ...]
    """The attributes of this version that later became inputs."""


@dataclass(frozen=True)
class Step:
    """How to get from the version before some version to that one, and back."""

    up: Rewrite | None
    down: Rewrite | None
    moves: tuple[Move, ...]
    reviewed: bool


def split_name(name: str) -> tuple[str, str]:
    domain, _, op_type = name.rpartition(".")
    return domain, op_type


def join_name(domain: str, op_type: str) -> str:
    return f"{domain}.{op_type}" if domain else op_type


def find(op_type: str, opset: int, domain: str = "") -> Operator:
    schema = _signatures.find(op_type, opset, domain)
    return _resolve(domain, op_type, schema.since_version if schema else opset, schema)


def operator_of(node: Node) -> Operator:
    return find(node.op_type, node.opset, node.domain)


def step_to(op_type: str, version: int, domain: str = "") -> Step:
    _load("_families")
    up, down = (table.of(domain, op_type).get(version) for table in (_UPGRADES, _DOWNGRADES))
    moves = _MOVES.of(domain, op_type).get(version, ())
    return Step(up, down, moves, any((up, down, moves, version in _REVIEWED.of(domain, op_type))))


def samples_of(name: str, seed: int = 0) -> list[Sample]:
    import numpy as np

    _load("_samples")
    return [sample for make in _SAMPLES[name] for sample in make(np.random.default_rng(seed))]


@cache
def _resolve(domain: str, op_type: str, version: int, schema: OpSchema | None) -> Operator:
    _load("_families")
    # An operator with signatures does not exist before the first of them.
    key = domain, op_type, version if schema or not _signatures.history(op_type, domain) else 0
    later = (moves for at, moves in _MOVES.of(domain, op_type).items() if at > version)
    return Operator(
        domain,
        op_type,
        version,
        schema,
        _KERNELS.in_force(*key),
        _SHAPE_RULES.in_force(*key),
        _VALUE_RULES.in_force(*key),
        _BODIES.in_force(*key),
        tuple(move for moves in later for move in moves),
    )


@cache
def _load(package_name: str) -> None:
    package = importlib.import_module(f"zonnx.ops.{package_name}")
    for module in pkgutil.iter_modules(package.__path__):
        importlib.import_module(f"{package.__name__}.{module.name}")

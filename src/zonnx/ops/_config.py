"""A node's settings, whichever way its opset spells them."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from zonnx import _signatures
from zonnx._graph.attributes import defaults
from zonnx._graph.node import Node
from zonnx._graph.types import from_type_proto
from zonnx._graph.value import Value, tensor_to_array
from zonnx._messages import AttributeProto, SparseTensorProto, TensorProto, TypeProto
from zonnx.ops._registry import cached_until_redefined, step_to
from zonnx.ops._rewrite import NotExpressible, known_array

# What an omitted input stands for, where the standard says so only in words.
_INPUT_DEFAULTS = {
    ("DFT", "axis"): -2,
    ("Dropout", "ratio"): 0.5,
    ("Dropout", "training_mode"): False,
    ("Pad", "constant_value"): 0,
}
_SCALAR_TYPES = {AttributeProto.INT, AttributeProto.FLOAT}
_CONVOLUTIONS = {"Conv": 1, "ConvInteger": 1, "ConvTranspose": 1, "DeformConv": 1, "QLinearConv": 3}


class Config(Mapping[str, Any]):
    """Settings by name, as items and as attributes. One that has no value is None."""

    __slots__ = ("_settings",)

    def __init__(self, settings: dict[str, Any]) -> None:
        self._settings = settings

    def __getitem__(self, name: str) -> Any:
        return self._settings[name]

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name not in self._settings:
            raise AttributeError(f"there is no setting {name!r}")
        return self._settings[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._settings)

    def __len__(self) -> int:
        return len(self._settings)

    def __repr__(self) -> str:
        return f"Config({', '.join(f'{name}={value!r}' for name, value in self.items())})"


class _InputSetting(NamedTuple):
    """A setting that the latest version takes as an input, under that input's name."""

    name: str
    position: int
    is_scalar: bool
    attributes: frozenset[str]
    """The names that it had as an attribute."""


def config_of(node: Node) -> Config:
    settings = dict(_defaults(node.domain, node.op_type, node.schema))
    if node.op_type == "Clip":
        settings.clear()  # Its old defaults are the ends of float32, and mean "no limit".
    settings |= {name: _attribute(value, node) for name, value in node.attributes.items()}
    settings.pop("consumed_inputs", None)
    for name, position, is_scalar, attributes in _input_settings(node.domain, node.op_type):
        stated = [settings.pop(attribute, None) for attribute in attributes]
        if node.schema and not attributes.isdisjoint(node.schema.attributes):
            given = next((value for value in stated if value is not None), None)
        else:
            given = (value := node.input(position)) and _contents(value, is_scalar)
        settings[name] = _INPUT_DEFAULTS.get((node.op_type, name)) if given is None else given
    if not node.domain:
        _fill_from_ranks(node, settings)
    return Config(settings)


@cached_until_redefined
def _defaults(domain: str, op_type: str, schema: _signatures.OpSchema | None) -> dict[str, Any]:
    """An attribute that came later has the default that it came with, which keeps the meaning."""
    settings: dict[str, Any] = {}
    for version in _signatures.history(op_type, domain):
        if schema is not None and version.since_version >= schema.since_version:
            settings = {name: defaults(version).get(name) for name in version.attributes} | settings
    return settings


@cached_until_redefined
def _input_settings(domain: str, op_type: str) -> list[_InputSetting]:
    history = _signatures.history(op_type, domain)
    names = [formal.name.lower() for formal in history[-1].inputs] if history else []
    positions = {name: index for index, name in enumerate(names)}
    for schema in history:
        moves = step_to(op_type, schema.since_version, domain).moves
        positions |= {move.attribute: move.index for move in moves}
    former: dict[int, dict[str, int]] = {}
    for schema in history[:-1]:
        for name, attribute in schema.attributes.items():
            if name in positions and name not in history[-1].attributes:
                former.setdefault(positions[name], {})[name] = int(attribute.type)
    return [
        _InputSetting(
            names[index],
            index,
            (op_type, names[index]) in _INPUT_DEFAULTS
            or not _SCALAR_TYPES.isdisjoint(former.get(index, {}).values()),
            frozenset(former.get(index, ())),
        )
        for index in range(min(former, default=len(names)), len(names))
    ]


def _attribute(value: Any, node: Node) -> Any:
    if isinstance(value, TensorProto | SparseTensorProto):
        return tensor_to_array(value, node.graph)
    return from_type_proto(value) if isinstance(value, TypeProto) else value


def _contents(value: Value, is_scalar: bool) -> Any:
    """Plain numbers, or the value itself if they are known only when the model runs."""
    with suppress(NotExpressible):
        array = known_array(value)
        return array.item() if is_scalar and array.size == 1 else tuple(array.ravel().tolist())
    return value


def _fill_from_ranks(node: Node, settings: dict[str, Any]) -> None:
    """Fills in the defaults that depend on the inputs."""
    implied: dict[str, Any] = {}
    data = node.input(0)
    if node.op_type == "Cast" and settings["to"] in TensorProto.DataType.keys():  # noqa: SIM118
        settings["to"] = TensorProto.DataType.Value(settings["to"])
    elif node.op_type == "Transpose" and data and data.rank is not None:
        implied["perm"] = tuple(reversed(range(data.rank)))
    elif node.op_type == "Slice" and isinstance(settings.get("starts"), tuple):
        count = len(settings["starts"])
        implied = {"axes": tuple(range(count)), "steps": (1,) * count}
    elif "kernel_shape" in settings:
        weights = node.input(_CONVOLUTIONS[node.op_type]) if node.op_type in _CONVOLUTIONS else None
        window = settings["kernel_shape"] or (weights and weights.shape and weights.shape[2:])
        if isinstance(window, tuple):
            ones, zeros = (1,) * len(window), (0,) * len(window)
            implied = {"kernel_shape": window, "strides": ones, "dilations": ones}
            implied["output_padding"] = zeros
            if settings.get("auto_pad") in (None, "NOTSET", "VALID"):
                implied["pads"] = zeros * 2
    for name, value in implied.items():
        if name in settings and settings[name] is None:
            settings[name] = value

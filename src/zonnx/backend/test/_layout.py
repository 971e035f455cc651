"""A case as a folder: `model.onnx`, and `input_N.pb` and `output_N.pb` in `test_data_set_N`."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from zonnx import numpy_helper
from zonnx._messages import (
    GraphProto,
    MapProto,
    OptionalProto,
    SequenceProto,
    TensorProto,
    ValueInfoProto,
)
from zonnx._runtime.feeds import normalized
from zonnx._storage.command import note_side_input
from zonnx._storage.files import load, save, save_message
from zonnx._storage.outputs import output_files
from zonnx.backend.test.case.test_case import TestCase

DEFAULT_TOLERANCES = {"rtol": 1e-3, "atol": 1e-7}
ANY_VALUE = 1e30
"""The tolerance of random results. It is finite, so that JSON can hold it."""

_FORMS: dict[str | None, tuple[Any, Any, Any]] = {
    "tensor_type": (TensorProto, numpy_helper.from_array, numpy_helper.to_array),
    "sequence_type": (SequenceProto, numpy_helper.from_list, numpy_helper.to_list),
    "optional_type": (OptionalProto, numpy_helper.from_optional, numpy_helper.to_optional),
    "map_type": (MapProto, numpy_helper.from_dict, numpy_helper.to_dict),
}


def write(case: TestCase, folder: Path) -> None:
    assert case.model is not None and case.data_sets is not None
    for number, data_set in enumerate(case.data_sets):
        (subfolder := folder / f"test_data_set_{number}").mkdir(parents=True, exist_ok=True)
        for (side, infos), values in zip(_sides(case.model.graph), data_set, strict=True):
            write_values(subfolder, side, infos, values)
    save(case.model, folder / "model.onnx")
    with output_files(folder / "data.json") as (settings,):
        settings.write_text(json.dumps({"rtol": case.rtol, "atol": case.atol}) + "\n")


def write_values(
    folder: Path, side: str, infos: Iterable[ValueInfoProto], values: Iterable[Any]
) -> None:
    for index, (info, value) in enumerate(zip(infos, values, strict=True)):
        encode = _FORMS[info.type.WhichOneof("value") or "tensor_type"][1]
        save_message(encode(value, info.name), folder / f"{side}_{index}.pb")


def find(folder: Path, kind: str) -> TestCase:
    """The case in a folder, whose model and data are not yet read."""
    stated = folder / "data.json"
    settings = DEFAULT_TOLERANCES | (json.loads(stated.read_bytes()) if stated.exists() else {})
    name, rtol, atol = folder.name, settings["rtol"], settings["atol"]
    return TestCase(
        name, name.removeprefix("test_"), None, str(folder), None, None, kind, rtol, atol
    )


def read(folder: Path) -> tuple[Any, list[tuple[list[Any], list[Any]]]]:
    """The model and the data sets."""
    model = load(folder / "model.onnx")
    data_sets = []
    for subfolder in sorted(folder.glob("test_data_set_*")):
        inputs, outputs = (_values(subfolder, *side) for side in _sides(model.graph))
        data_sets.append((inputs, outputs))
    if not data_sets:
        raise FileNotFoundError(f"{folder} has no test_data_set_0")
    return model, data_sets


def inputs_in(data_set: Path, graph: GraphProto) -> dict[str, Any]:
    """Those of one `test_data_set_N`, by name."""
    side, infos = _sides(graph)[0]
    return dict(zip((info.name for info in infos), _values(data_set, side, infos), strict=True))


def _sides(graph: GraphProto) -> list[tuple[str, Sequence[ValueInfoProto]]]:
    defaults = {tensor.name for tensor in graph.initializer}
    return [("input", [i for i in graph.input if i.name not in defaults]), ("output", graph.output)]


def _values(folder: Path, side: str, infos: Sequence[ValueInfoProto]) -> list[Any]:
    values = []
    for index, info in enumerate(infos):
        message, _, decode = _FORMS[info.type.WhichOneof("value")]
        note_side_input(path := folder / f"{side}_{index}.pb")
        values.append(normalized(decode(message.FromString(path.read_bytes()))))
    return values

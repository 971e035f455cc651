from pathlib import Path
from typing import Annotated, Any

import typer
from rich.filesize import decimal as byte_size

import zonnx
from zonnx._core import ValidationError
from zonnx.cli import _options
from zonnx.cli._errors import FINDINGS, UserError, blaming
from zonnx.cli._files import read_model, write_model
from zonnx.cli._inventory import Inventory
from zonnx.cli._names import parse_names
from zonnx.cli._operator_files import OperatorFiles
from zonnx.cli._output import complain, note, print_json, print_table
from zonnx.cli._progress import progress
from zonnx.cli._shapes import Shapes, parse_shapes

_OTHER_INPUTS = (
    "\nThe inputs were invented. --shape gives their sizes, but also fixes them in the result."
    "\nTo keep them open, leave out --verify, and compare with `zonnx diff --run --shape`."
)


def simplify(
    path: _options.Model,
    output: _options.Output,
    shapes: Shapes = None,
    opset: Annotated[
        int | None, typer.Option(metavar="N", help="Convert first. A newer opset has more to fuse.")
    ] = None,
    skip: Annotated[
        list[str] | None,
        typer.Option(metavar="PASSES", help="Leave these passes out, joined by commas."),
    ] = None,
    verify: Annotated[
        bool,
        typer.Option(
            "--verify", help="Compare results on random inputs, and write nothing if they differ."
        ),
    ] = False,
    as_json: _options.Json = False,
    external_data: _options.ExternalData = None,
    shard_size: _options.ShardSize = None,
    _: OperatorFiles = None,
) -> None:
    """Remove, fold and fuse nodes, without changing what the model computes."""
    from zonnx.shape_inference import InferenceError
    from zonnx.version_converter import ConvertError, convert_version

    input_shapes = parse_shapes(shapes)
    before = read_model(path)
    faults = ValueError, ValidationError, InferenceError, ConvertError
    with blaming(path, *faults), progress(f"Simplifying {path.name}"):
        converted = before if opset is None else convert_version(before, opset)
        after = zonnx.simplify(converted, input_shapes=input_shapes, skip=parse_names(skip))
    if verify:
        _verify(path, before, after, input_shapes)
    write_model(after, output, external_data=external_data, shard_size=shard_size)
    report = {"before": _summary(before), "after": _summary(after)}
    if as_json:
        print_json(report)
    else:
        _print_changes(**report)


def _verify(path: Path, before: zonnx.ModelProto, after: zonnx.ModelProto, shapes: Any) -> None:
    from zonnx._runtime.errors import RUN_ERRORS
    from zonnx._workbench.verification import first_difference

    try:
        with progress("Verifying"):
            found = first_difference(before, after, shapes)
    except (*RUN_ERRORS, ValueError) as error:
        hint = "" if isinstance(error, NotImplementedError) else _OTHER_INPUTS
        raise UserError(f"{path}: cannot verify, so nothing is written: {error}{hint}") from error
    if found:
        complain("error", f"{path}: after simplifying, {found}; nothing is written")
        raise typer.Exit(FINDINGS)
    note("verified: the outputs agree on two sets of random inputs")


def _summary(model: zonnx.ModelProto) -> dict[str, Any]:
    operators = Inventory(model).operators
    return {"nodes": operators.total(), "bytes": model.ByteSize(), "operators": dict(operators)}


def _print_changes(before: dict[str, Any], after: dict[str, Any]) -> None:
    sides = before["operators"], after["operators"]
    rows = [
        [name, *(f"{side.get(name, 0):,}" for side in sides)]
        for name in sorted({*sides[0], *sides[1]})
    ]
    rows.append(["All nodes", f"{before['nodes']:,}", f"{after['nodes']:,}"])
    rows.append(["Size", byte_size(before["bytes"]), byte_size(after["bytes"])])
    print_table(["Operator", ">Before", ">After"], rows)

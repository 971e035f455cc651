import sys
from pathlib import Path
from typing import Annotated

import typer

import zonnx
from zonnx.cli._errors import FINDINGS, blaming
from zonnx.cli._operator_files import OperatorFiles
from zonnx.cli._output import print_lines


def check_node(
    path: Annotated[Path, typer.Argument(metavar="NODE", help="A NodeProto, or - for stdin.")],
    _: OperatorFiles = None,
) -> None:
    """Check one serialised node against the newest opset, as onnx's script does."""
    from zonnx import checker

    with blaming(path, zonnx.DecodeError):
        encoded = sys.stdin.buffer.read() if str(path) == "-" else path.read_bytes()
        node = zonnx.NodeProto.FromString(encoded)
    try:
        checker.check_node(node)
    except checker.ValidationError as error:
        print_lines(f"{path}: {error}".split("\n"))
        raise typer.Exit(FINDINGS) from None

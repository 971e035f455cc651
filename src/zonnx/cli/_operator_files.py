"""`--ops FILE`: Python files that define operators, for as long as the command runs."""

import runpy
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from zonnx.cli._errors import UserError


def _load(context: typer.Context, paths: list[Path] | None) -> list[Path] | None:
    if paths:
        from zonnx.ops import temporary

        context.with_resource(temporary())
        for real_path, path in {path.resolve(): path for path in paths}.items():
            context.with_resource(_importing_from(real_path.parent))
            _run(path)
    return paths


@contextmanager
def _importing_from(folder: Path) -> Iterator[None]:
    """At the end of the search path, so that a neighbour of the file shadows no library."""
    sys.path.append(str(folder))
    try:
        yield
    finally:
        sys.path.remove(str(folder))


def _run(path: Path) -> None:
    from zonnx._workbench.faults import explained

    if not path.is_file():
        raise UserError(f"--ops {path}: there is no such file")
    try:
        runpy.run_path(str(path))
    except SyntaxError as error:
        raise UserError(f"--ops {path}: it is not valid Python: {error}") from error
    except (Exception, SystemExit) as error:
        raise UserError(f"--ops {path}: {explained(error)}") from error


# A command only has to declare this parameter: parsing it loads the files.
OperatorFiles = Annotated[
    list[Path] | None,
    typer.Option(
        "--ops",
        metavar="FILE",
        callback=_load,
        help="Run this Python file first, to define operators with zonnx.ops. May be repeated.",
    ),
]

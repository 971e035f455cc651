from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from rich.filesize import decimal as byte_size

from zonnx._core import ValidationError
from zonnx.cli import _options
from zonnx.cli._errors import FINDINGS, UserError, blaming
from zonnx.cli._files import read_model
from zonnx.cli._operator_files import OperatorFiles
from zonnx.cli._output import complain, note
from zonnx.cli._progress import progress


class Target(StrEnum):
    TORCH = "torch"
    JAX = "jax"
    BUILDER = "builder"


def codegen(
    path: _options.Model,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="DIR", help="The folder to write.")
    ],
    target: Annotated[Target, typer.Option("--to", case_sensitive=False, help="What to write.")],
    force: Annotated[bool, typer.Option("--force", help="Replace generated files.")] = False,
    _: OperatorFiles = None,
) -> None:
    """Write the model as PyTorch or JAX code, or as a script that rebuilds it."""
    from zonnx.codegen import UnsupportedError, generate
    from zonnx.codegen._program import WEIGHTS_FILE
    from zonnx.shape_inference import InferenceError

    if output.exists() and not output.is_dir():
        raise UserError(f"{output} is not a folder")
    model = read_model(path)
    with blaming(path, ValueError, ValidationError, InferenceError):
        try:
            with progress(f"Generating {target.value} code"):
                script = generate(model, target.value, output, force=force)
        except FileExistsError as error:
            raise UserError(f"{error.filename} exists: --force replaces it") from None
        except UnsupportedError as error:
            heading, *lines = str(error).splitlines()
            for line in [f"{heading} {line.strip()}" for line in lines] or [heading]:
                complain("error", f"{path}: {line}")
            raise typer.Exit(FINDINGS) from None
    for file in script, script.with_name(WEIGHTS_FILE):
        note(f"wrote {file} ({byte_size(file.stat().st_size)})")

"""What `run` and `diff --run` share: where inputs come from, and how a failure is told."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from zonnx._core import ValidationError
from zonnx._graph.graph import Model
from zonnx._runtime.errors import RUN_ERRORS, InputError
from zonnx._runtime.random_inputs import random_inputs
from zonnx.cli._errors import UserError, blaming
from zonnx.cli._shapes import parse_shapes

_OPEN_SIZE = 2


def invent_inputs(path: Path, model: Model, shapes: list[str] | None, seed: int) -> dict[str, Any]:
    with blaming(path, ValueError, MemoryError):
        return random_inputs(model, size=_OPEN_SIZE, shapes=parse_shapes(shapes), seed=seed)


@contextmanager
def running(path: Path, inputs: Path | None, *, invented: bool) -> Iterator[None]:
    """`inputs` is the file that the feeds were read from, if there is one."""
    try:
        yield
    except InputError as error:
        advice = "" if inputs or invented else "; give --inputs FILE.npz or --random"
        source = f"{inputs} does not fit {path}" if inputs else path
        raise UserError(f"{source}: {error}{advice}") from error
    except (*RUN_ERRORS, ValueError, ValidationError) as error:
        may_help = invented and not isinstance(error, NotImplementedError)
        advice = "\nThe inputs were invented: try --shape or --inputs" if may_help else ""
        raise UserError(f"{path}: {error}{advice}") from error

"""Exit statuses, and how a user's error reaches the user."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from zonnx.cli._output import CLOSED_PIPE, complain, harmless

FINDINGS = 1
BAD_INPUT = 2


class UserError(Exception):
    """A fault in the arguments or the files. Shown as a message, with no traceback."""


@contextmanager
def blaming(path: Path, *kinds: type[Exception]) -> Iterator[None]:
    """Turn OS errors and errors of the given kinds into a UserError that names `path`."""
    try:
        yield
    except BrokenPipeError:
        raise SystemExit(CLOSED_PIPE) from None
    except OSError as error:
        raise UserError(f"{error.filename or path}: {error.strerror or error}") from error
    except kinds as error:
        is_named = harmless(f"'{path}'") in harmless(str(error))
        raise UserError(str(error) if is_named else f"{path}: {error}") from error


@contextmanager
def reporting_errors() -> Iterator[None]:
    """Show warnings and users' errors plainly. Anything else is a bug, and keeps its traceback."""
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: complain("warning", str(message))
        try:
            yield
        except (UserError, OSError, MemoryError) as error:
            complain("error", str(error) or "out of memory")
            raise SystemExit(BAD_INPUT) from None

"""Keeps mapped weights whole when the program empties their file, as `open(path, "wb")` does.

The next use of such a weight would kill the process, with the model gone from the disk as well.
Only an audit hook hears of the opening in time, and it hears only of those that Python makes.
"""

import functools
import gc
import os
import sys
from typing import Any

from zonnx import _core


@functools.cache
def install() -> None:
    """Python cannot remove an audit hook, so this waits until something is mapped."""
    sys.addaudithook(_audit)


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "open" and arguments[2] & os.O_TRUNC and not isinstance(arguments[0], int):
        _before_emptying(arguments[0])


def _before_emptying(path: str) -> None:
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return
    if not _core.is_mapped(status.st_dev, status.st_ino):
        return
    gc.collect()  # A graph's reference cycles keep maps that nobody can use any more.
    if _core.is_mapped(status.st_dev, status.st_ino):
        _move_maps_to_a_copy(path, status)


def _move_maps_to_a_copy(path: str, status: os.stat_result) -> None:
    """If this raises, so does the opening, and the file stays whole."""
    import shutil
    import tempfile

    try:
        with open(path, "rb") as file, tempfile.TemporaryFile(prefix="zonnx-") as copy:
            shutil.copyfileobj(file, copy)
            copy.flush()
            _core.move_maps(status.st_dev, status.st_ino, copy.fileno())
    except OSError as error:
        reason = (
            f"{error.strerror}, in copying weights that a model still maps to "
            f"{tempfile.gettempdir()!r}: zonnx.save replaces this file without a copy"
        )
        raise OSError(error.errno, reason, os.fsdecode(path)) from None

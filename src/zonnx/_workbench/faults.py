"""Says in one line what went wrong in an operator's part, and where."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_PACKAGE = Path(__file__).parents[1]
_BUILT_IN_PARTS = _PACKAGE / "ops" / "_families", _PACKAGE / "ops" / "_samples"


def explained(error: BaseException) -> str:
    root = error
    while root.__cause__ is not None:
        root = root.__cause__
    frames = traceback.extract_tb(root.__traceback__)
    file = next((frame.filename for frame in frames if _holds_parts(frame.filename)), None)
    places = [f" at {Path(f.filename).name}:{f.lineno}" for f in frames if f.filename == file]
    return f"{error} ({type(root).__name__}{''.join(places[-1:])})".lstrip()


@contextmanager
def noting(findings: list[str], label: str) -> Iterator[None]:
    """Turns whatever the block raises into a finding."""
    try:
        yield
    except Exception as error:
        findings.append(f"{label}: {explained(error)}")


def _holds_parts(filename: str) -> bool:
    path = Path(filename)
    is_engine = path.is_relative_to(_PACKAGE) and path.parent not in _BUILT_IN_PARTS
    return not (is_engine or filename.startswith("<frozen") or path.name == "contextlib.py")

"""Runs code that imports `onnx` on zonnx, unchanged. See docs/migrating.md."""

import os
import sys
from importlib.util import find_spec

from zonnx.dropin._aliases import AliasFinder, Onnx

__all__ = ["install"]

# It holds a module `onnx`, which calls install(), and the metadata of a distribution of that name.
# That is in the single-file form, since wheel builders leave out any nested `.dist-info` folder.
_PATH_ENTRY = os.path.join(os.path.dirname(__file__), "_path")


def install() -> None:
    """Makes `onnx` and every `onnx.X` mean zonnx, here and in Python processes started from here.

    Calling it again does nothing.

    Raises:
        RuntimeError: The real onnx is already imported.
    """
    imported = sys.modules.get("onnx")
    if isinstance(imported, Onnx):
        return
    if imported is not None:
        raise RuntimeError(
            f"{imported!r} is already imported: call zonnx.dropin.install() before whatever "
            "imports it, or start the program with `python -m zonnx.dropin`"
        )
    if _has_protobuf():
        from zonnx.dropin._protobuf import join_hierarchies

        join_hierarchies()
    sys.meta_path.insert(0, AliasFinder())
    sys.modules["onnx"] = Onnx()

    if _PATH_ENTRY not in sys.path:
        sys.path.insert(1, _PATH_ENTRY)  # programs take the first entry for their own folder
    inherited = os.environ.get("PYTHONPATH", "").split(os.pathsep)
    if _PATH_ENTRY not in inherited:
        os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [_PATH_ENTRY, *inherited]))


def _has_protobuf() -> bool:
    return bool(find_spec("google") and find_spec("google.protobuf"))

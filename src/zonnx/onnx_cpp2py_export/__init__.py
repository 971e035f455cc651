"""The names under which onnx exposes its extension, for packages that reach in there.

Messages cross as bytes, and are handed to the public module of the same name.
"""

from importlib import import_module as _import_module

__all__ = [
    "ONNX_ML",
    "checker",
    "defs",
    "inliner",
    "parser",
    "printer",
    "shape_inference",
    "version_converter",
]

ONNX_ML = True


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return _import_module(f"{__name__}.{name}")

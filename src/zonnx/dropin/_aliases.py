"""Gives each module of zonnx a second name, under `onnx`."""

import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from types import ModuleType

import zonnx
from zonnx.version import version


class Onnx(ModuleType):
    """The top module. It is not zonnx itself only because the two differ in `__version__`."""

    def __init__(self) -> None:
        super().__init__("onnx", zonnx.__doc__)
        self.__spec__ = ModuleSpec("onnx", None, origin=zonnx.__file__, is_package=True)
        self.__path__ = self.__spec__.submodule_search_locations = list(zonnx.__path__)
        self.__file__ = zonnx.__file__
        self.__package__ = "onnx"
        self.__version__ = version
        self.__all__ = zonnx.__all__

    def __getattr__(self, name: str) -> object:
        value = vars(self)[name] = getattr(zonnx, name)
        return value

    def __dir__(self) -> list[str]:
        return dir(zonnx)


class AliasFinder:
    """Finds and loads `onnx.X`. Without it, zonnx's file would run again and double each class."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if not name.startswith("onnx.") or not (original := find_spec(f"z{name}")):
            return None
        spec = ModuleSpec(name, self, origin=original.origin)  # type: ignore[arg-type]
        spec.submodule_search_locations = original.submodule_search_locations
        return spec

    def create_module(self, spec: ModuleSpec) -> None:
        """A throwaway: had it returned the original, that would get the alias's `__spec__`."""

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = import_module(f"z{module.__name__}")

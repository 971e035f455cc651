"""Runs a script or a module as `python` would, with `import onnx` giving zonnx."""

import os
import runpy
import sys
from importlib.util import find_spec

from zonnx.dropin import install

_USAGE = "usage: python -m zonnx.dropin (SCRIPT | -m MODULE) [ARGUMENT ...]"


def main(arguments: list[str]) -> None:
    match arguments:
        case ["-h" | "--help", *_]:
            print(f"{_USAGE}\n\n{__doc__}")
        case ["-m", module, *rest]:
            _run_module(module, rest)
        case [script, *rest] if not script.startswith("-"):
            _run_script(script, rest)
        case _:
            _refuse(_USAGE)


def _run_module(module: str, arguments: list[str]) -> None:
    install()
    package = module.partition(".")[0]
    if not package or not find_spec(package):
        _refuse(f"zonnx.dropin: no module named {module!r}")
    sys.argv[1:] = arguments
    runpy.run_module(module, run_name="__main__", alter_sys=True)


def _run_script(script: str, arguments: list[str]) -> None:
    if not os.path.exists(script):
        _refuse(f"zonnx.dropin: no file {script!r}")
    if not sys.flags.safe_path:
        sys.path[0] = os.path.dirname(os.path.realpath(script))
    install()
    sys.argv[1:] = arguments
    runpy.run_path(os.path.abspath(script), run_name="__main__")


def _refuse(problem: str) -> None:
    print(problem, file=sys.stderr)
    sys.exit(2)


if __name__ == "__main__":
    main(sys.argv[1:])

"""`check-model` and `check-node`. Each reads `sys.argv`, and exits only if it finds a fault."""

import sys

from zonnx.cli import main

__all__ = ["check_model", "check_node"]


def check_model() -> None:
    """Runs `zonnx check-model`."""
    _run("check-model")


def check_node() -> None:
    """Runs `zonnx check-node`."""
    _run("check-node")


def _run(command: str) -> None:
    try:
        main([command, *sys.argv[1:]])
    except SystemExit as stop:
        if stop.code:
            raise

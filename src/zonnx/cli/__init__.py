"""The `zonnx` command."""

from collections.abc import Sequence
from contextlib import ExitStack

from zonnx.cli._app import build_app
from zonnx.cli._errors import reporting_errors

__all__ = ["main"]


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the command line, by default on `sys.argv`, and exit with its status."""
    # For what an option sets up: typer's own context is not closed if parsing then fails.
    with reporting_errors(), ExitStack() as cleanup:
        build_app()(arguments, prog_name="zonnx", obj=cleanup)

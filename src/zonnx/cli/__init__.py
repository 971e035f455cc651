"""The `zonnx` command."""

from collections.abc import Sequence

from zonnx.cli._app import build_app
from zonnx.cli._errors import reporting_errors

__all__ = ["main"]


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the command line, by default on `sys.argv`, and exit with its status."""
    with reporting_errors():
        build_app()(arguments, prog_name="zonnx")

"""The list of commands."""

import importlib
from typing import Annotated

import typer

# In the order of `--help`. Command `a-b` is the function `a_b`, or a group of that name made with
# `typer.Typer`, in `_commands/a_b.py`. All load at start-up, so each imports what is slow (NumPy,
# the operators) inside its function.
_COMMANDS = [
    "info",
    "print",
    "view",
    "diff",
    "check",
    "check-model",
    "check-node",
    "convert",
    "infer",
    "extract",
    "merge",
    "simplify",
    "codegen",
    "ops",
    "run",
    "backend-test-tools",
    "doctor",
]


def _print_version(requested: bool) -> None:
    if requested:
        import zonnx

        typer.echo(f"zonnx {zonnx.__version__}")
        raise typer.Exit


def _global_options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Inspect and transform ONNX models of any size."""


def build_app() -> typer.Typer:
    app = typer.Typer(
        callback=_global_options,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for name in _COMMANDS:
        identifier = name.replace("-", "_")
        module = importlib.import_module(f"zonnx.cli._commands.{identifier}")
        command = getattr(module, identifier)
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            # Left to itself, the list of commands cuts a summary off at the end of the line.
            app.command(name, short_help=command.__doc__)(command)
    return app

from pathlib import Path
from typing import Annotated

import typer

from zonnx._core import ValidationError
from zonnx.cli import _options, _runs
from zonnx.cli._errors import FINDINGS, UserError
from zonnx.cli._files import TrustLinks, read_model
from zonnx.cli._operator_files import OperatorFiles
from zonnx.cli._output import complain, print_json, say
from zonnx.cli._progress import progress
from zonnx.cli._reports.comparison import (
    print_diff,
    print_verification,
    untaken_text,
    unverified_text,
)
from zonnx.cli._shapes import Shapes, parse_shapes


def diff(
    context: typer.Context,
    old_path: Annotated[Path, typer.Argument(metavar="OLD", help="The model to compare with.")],
    new_path: Annotated[
        Path | None, typer.Argument(metavar="NEW", help="The model that may differ.")
    ] = None,
    run: Annotated[
        bool, typer.Option("--run", help="Also run both, and find the first value that diverges.")
    ] = False,
    inputs: _runs.Feeds = None,
    shapes: Shapes = None,
    seed: _runs.Seed = 0,
    rtol: _runs.Rtol = None,
    atol: _runs.Atol = None,
    backend: _runs.Backend = "evaluator",
    against: _runs.Against = None,
    layers: Annotated[
        bool, typer.Option("--all", help="With --run, show the error of each layer too.")
    ] = False,
    reproducer: _runs.Reproducer = None,
    as_json: _options.Json = False,
    trust_links: TrustLinks = False,
    _: OperatorFiles = None,
) -> None:
    """List how two models differ, and exit with 1 if they do."""
    from zonnx import analysis

    if not run:
        of_a_run = "inputs", "shapes", "seed", "rtol", "atol", "backend", "against"
        _options.refuse_given(
            context, (*of_a_run, "layers", "reproducer"), "is for a run: add --run"
        )
    if inputs:
        _options.refuse_given(context, ("shapes", "seed"), "is for invented inputs, not --inputs")
    if new_path is None and against in (None, backend):
        raise UserError("give a second model, or with --run, another back end: --against NAME")
    sizes = parse_shapes(shapes)
    old = read_model(old_path)
    new = read_model(new_path) if new_path else old
    try:
        with progress("Comparing"):
            found = analysis.diff(old, new)
    except (ValueError, TypeError, ValidationError) as error:
        raise UserError(f"cannot compare {old_path} with {new_path}: {error}") from error
    if new_path and not as_json:
        print_diff(found)
        if run:
            say()
    results = None
    if run:
        results = _runs.verified(
            old_path,
            old,
            new,
            inputs=inputs,
            shapes=sizes,
            shape_option="--shape",
            seed=seed,
            rtol=rtol,
            atol=atol,
            backend=backend,
            against=against,
            layers=layers,
            reproducer=reproducer,
        )
        _runs.note_reproducer(reproducer)
        if results.failure:
            contrast = f"{new_path} fails where {old_path} runs" if new_path else old_path
            raise UserError(f"{contrast}: {results.failure}")
    same = found.same and (results is None or results.first_divergence is None)
    if as_json:
        print_json({**vars(found), "same": same, "run": results})
    elif results is not None:
        print_verification(results)
    if results is not None and results.untaken:
        complain("warning", f"{old_path}: {untaken_text(results)}")
    if results is not None and results.unverified:
        if same:
            raise UserError(f"{old_path}: {unverified_text(results)}")
        complain("warning", f"{old_path}: {unverified_text(results)}")
    raise typer.Exit(0 if same else FINDINGS)

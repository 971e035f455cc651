from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import zonnx
from zonnx._text.display import counted
from zonnx.cli import _options, _runs
from zonnx.cli._errors import FINDINGS, UserError, working_on
from zonnx.cli._files import TrustLinks, read_model, write_model
from zonnx.cli._names import parse_names
from zonnx.cli._operator_files import OperatorFiles
from zonnx.cli._output import complain, note, print_json
from zonnx.cli._reports.comparison import divergence_text, untaken_text, unverified_text
from zonnx.cli._reports.simplification import Size, print_passes, print_sizes
from zonnx.cli._shapes import Shapes, parse_shapes

if TYPE_CHECKING:
    from zonnx.analysis import Verification
    from zonnx.passes import Change


def simplify(
    context: typer.Context,
    path: _options.Model,
    output: _options.Output,
    shapes: Shapes = None,
    opset: Annotated[
        int | None, typer.Option(metavar="N", help="Convert first. A newer opset has more to fuse.")
    ] = None,
    skip: Annotated[
        list[str] | None,
        typer.Option(metavar="PASSES", help="Leave these passes out, joined by commas."),
    ] = None,
    explain: Annotated[bool, typer.Option("--explain", help="Show what each pass did.")] = False,
    verify: Annotated[
        bool, typer.Option("--verify", help="Run both models, and write nothing unless they agree.")
    ] = False,
    inputs: _runs.Feeds = None,
    verify_shapes: Annotated[
        list[str] | None,
        typer.Option(
            "--verify-shape",
            metavar="INPUT=SIZES",
            help="Verify at these sizes, without fixing them in the result. May be repeated.",
        ),
    ] = None,
    seed: _runs.Seed = 0,
    rtol: _runs.Rtol = None,
    atol: _runs.Atol = None,
    backend: _runs.Backend = "evaluator",
    as_json: _options.Json = False,
    external_data: _options.ExternalData = None,
    shard_size: _options.ShardSize = None,
    trust_links: TrustLinks = False,
    _: OperatorFiles = None,
) -> None:
    """Remove, fold and fuse nodes, without changing what the model computes."""
    if not verify:
        of_a_run = "inputs", "verify_shapes", "seed", "rtol", "atol", "backend"
        _options.refuse_given(context, of_a_run, "is for a run: add --verify")
    if inputs:
        invented = "verify_shapes", "seed"
        _options.refuse_given(context, invented, "is for invented inputs, not --inputs")
    fixed, tried = parse_shapes(shapes), parse_shapes(verify_shapes, "--verify-shape")
    before = read_model(path)
    changes: list[Change] = []
    with working_on(path, f"Simplifying {path.name}"):
        after = zonnx.simplify(
            before if opset is None else zonnx.version_converter.convert_version(before, opset),
            input_shapes=fixed,
            skip=parse_names(skip),
            trace=changes.append if explain else None,
        )
    if explain and not as_json:
        print_passes(changes)
    results = None
    if verify:
        results = _runs.verified(
            path,
            before,
            after,
            inputs=inputs,
            shapes={} if inputs else fixed | tried,
            shape_option="--verify-shape",
            seed=seed,
            rtol=rtol,
            atol=atol,
            same_types=True,
            backend=backend,
        )
    sizes = {"before": Size.of(before), "after": Size.of(after)}
    if results is None or results.passed:
        write_model(after, output, external_data=external_data, shard_size=shard_size)
        if not as_json:
            print_sizes(**sizes)
    if as_json:
        print_json({**sizes, "passes": changes if explain else None, "run": results})
    if results is not None:
        _conclude(path, results)


def _conclude(path: Path, results: "Verification") -> None:
    if results.passed:
        note(f"verified: the outputs agree on {counted(results.runs, 'set')} of inputs")
        if results.untaken:
            complain("warning", f"{path}: {untaken_text(results)}")
        return
    faults = [f"output {name!r}: {detail}" for name, detail in results.outputs.items() if detail]
    if not faults and not results.failure:
        raise UserError(f"{path}: nothing is written, since {unverified_text(results)}")
    lines = [f"it fails: {results.failure}" if results.failure else faults[0]]
    if (first := results.first_divergence) and first.value not in results.outputs:
        lines.append(divergence_text(first))
    complain("error", "\n".join([f"{path}: nothing is written, since the result differs", *lines]))
    raise typer.Exit(FINDINGS)

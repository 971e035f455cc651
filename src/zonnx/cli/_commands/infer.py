from pathlib import Path
from typing import Annotated

import typer

from zonnx._text.display import counted
from zonnx.cli import _options
from zonnx.cli._errors import FINDINGS, working_on
from zonnx.cli._files import TrustLinks, read_model, write_model
from zonnx.cli._operator_files import OperatorFiles
from zonnx.cli._output import complain, print_json, print_lines, say
from zonnx.cli._shapes import Shapes, parse_shapes

_SHOWN = 20


def infer(
    context: typer.Context,
    path: _options.Model,
    output: Annotated[
        Path | None, _options.output_option("OUT", "The file to write. Without it, only report.")
    ] = None,
    shapes: Shapes = None,
    strict: Annotated[
        bool, typer.Option("--strict", help="Write nothing if types or shapes conflict.")
    ] = False,
    as_json: _options.Json = False,
    external_data: _options.ExternalData = None,
    shard_size: _options.ShardSize = None,
    trust_links: TrustLinks = False,
    _: OperatorFiles = None,
) -> None:
    """Declare every value's type and symbolic shape, and say where knowledge was lost."""
    from zonnx._graph.importer import read_only
    from zonnx._graph.nesting import has_subgraphs
    from zonnx._inference.losses import knowledge_of
    from zonnx._inference.models import annotate
    from zonnx.passes._mend import mended

    if not output:
        _options.refuse_given(context, ("external_data", "shard_size"), "needs --output")
    input_shapes = parse_shapes(shapes)
    model = read_model(path)
    with working_on(path, "Inferring shapes"):
        model = mended(model, check=False)
        inference = annotate(typed := read_only(model), symbolic=True, input_shapes=input_shapes)
        results, exact, losses = knowledge_of(typed.graph)
    conflicts = list(inference.problems.values())
    losses = [loss for loss in losses if loss.node not in inference.problems]
    if output and not (strict and conflicts):
        if has_subgraphs(typed):
            from zonnx.passes._failing_branches import with_failures_hidden

            model = with_failures_hidden(model)
        write_model(model, output, external_data=external_data, shard_size=shard_size)
    if as_json:
        lost = [{"node": str(node), "reason": reason} for node, reason in losses]
        print_json({"values": results, "exact": exact, "lost": lost, "conflicts": conflicts})
    else:
        say(f"{exact:,} of {counted(results, 'value')} with an exact shape")
        print_lines(_abridged([f"lost at {node}: {reason}" for node, reason in losses]))
        for line in _abridged(conflicts):
            complain("error" if strict else "warning", line)
    if strict and conflicts:
        raise typer.Exit(FINDINGS)


def _abridged(lines: list[str]) -> list[str]:
    if len(lines) <= _SHOWN:
        return lines
    return [*lines[:_SHOWN], f"and {len(lines) - _SHOWN:,} more, which --json lists"]

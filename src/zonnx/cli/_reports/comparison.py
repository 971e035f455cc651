"""How two models differ, in structure and in their results."""

from collections import Counter
from typing import TYPE_CHECKING

from zonnx._text.display import counted
from zonnx.cli._output import print_lines, print_table, say

if TYPE_CHECKING:
    from zonnx.analysis import Diff, Divergence, Verification

_SHOWN_OF_A_KIND = 20


def print_diff(found: "Diff") -> None:
    counts: Counter[tuple[str, str]] = Counter()
    lines = []
    for change in found.changes:
        counts[kind := (change.part, change.change)] += 1
        if counts[kind] <= _SHOWN_OF_A_KIND:
            lines.append(str(change))
    if left_out := len(found.changes) - len(lines):
        lines.append(f"and {left_out:,} more, which --json lists")
    print_lines(lines)
    summary = counted(len(found.changes), "difference") if counts else "no differences"
    if found.renamed:
        summary += f", apart from {counted(found.renamed, 'inner name')}"
    say(summary, "bold")


def print_verification(found: "Verification") -> None:
    print_lines(
        f"output {name!r}: {detail or ('not verified' if name in found.unverified else 'agrees')}"
        for name, detail in found.outputs.items()
    )
    print_table(
        ["Value", "Operator", ">Relative error", ">Cosine"],
        (
            [x.value, x.operator or "", f"{x.relative_error:.3g}", _cosine_text(x.cosine)]
            for x in found.distances
        ),
    )
    if found.distances:
        say()
    if found.first_divergence:
        say(divergence_text(found.first_divergence), "bold")
    elif found.passed:
        say(f"no divergence in {counted(found.compared, 'shared value')}", "bold")


def _cosine_text(cosine: float | None) -> str:
    return "" if cosine is None else f"{cosine:.7f}"


def divergence_text(first: "Divergence") -> str:
    origin = f", from {first.node}" if first.node else ""
    return f"first to diverge is {first.value!r}{origin}: {first.detail}"


def untaken_text(found: "Verification") -> str:
    first, *others = found.untaken
    more = f", nor {counted(len(others), 'other')}" if others else ""
    return f"no input took the {first}{more}: give --inputs that do, to have it verified"


def unverified_text(found: "Verification") -> str:
    (name, contents), *others = found.unverified.items()
    more = f", like {counted(len(others), 'other output')}" if others else ""
    return (
        f"output {name!r} has {contents}, which verifies nothing{more}"
        "\nGive --inputs on which the model computes something"
    )

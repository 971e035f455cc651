"""The chart of speed-ups."""

from collections.abc import Sequence
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from benchmarks.harness.rows import rounded

# A fixed salt and no date give the same file for the same figures.
_STYLE = {"svg.fonttype": "none", "svg.hashsalt": "zonnx", "font.size": 9}


def draw(speedups: Sequence[tuple[str, float]], path: Path) -> None:
    """One bar for each (label, times faster than the fastest peer), on a logarithmic axis."""
    ratios = [ratio for _, ratio in speedups]
    with matplotlib.rc_context(_STYLE):
        figure = Figure(figsize=(9, 0.9 + 0.26 * len(ratios)), layout="constrained")
        axes = figure.subplots()
        axes.barh(
            range(len(ratios)),
            [ratio - 1 for ratio in ratios],
            left=1,
            color=["#2a78b5" if ratio >= 1 else "#d1603d" for ratio in ratios],
            tick_label=[label.replace("`", "") for label, _ in speedups],
        )
        for position, ratio in enumerate(ratios):
            axes.text(max(ratio, 1) * 1.08, position, f"{rounded(ratio)}x", va="center")
        axes.axvline(1, color="black", linewidth=0.8)
        axes.set_xscale("log")
        axes.set_xlim(min([1, *ratios]) / 2, max([1, *ratios]) * 3)
        axes.set_ylim(max(len(ratios), 1) - 0.4, -0.6)
        axes.set_xlabel("times faster than the fastest peer")
        axes.xaxis.set_major_formatter("{x:,g}x")
        axes.tick_params(axis="y", length=0)
        axes.spines[["top", "right", "left"]].set_visible(False)
        figure.savefig(path, metadata={"Date": None})

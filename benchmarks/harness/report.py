"""docs/benchmarks.md, which is also the only store of results: one section per subject."""

import os
import platform
import re
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path

from benchmarks.harness.rows import Row, rounded

PAGE = Path(__file__).parents[2] / "docs" / "benchmarks.md"

_SECTION = re.compile(r"^<!-- subject: (\w+) -->\n", re.MULTILINE)
_HEADERS = ["Work", "zonnx", "Beside it", "Ratio", "Goal"]
_HEADLINE = re.compile(r"^\| \*\*(.+?)\*\* \| .*? \| .*? \| ([\d.,]+)x \|", re.MULTILINE)


def _cells(row: Row) -> list[str]:
    others = (f"{name} {row.unit.show(x)}" for name, x in row.figures.items() if name != "zonnx")
    verdicts = (goal.judge(row) for goal in row.goals)
    return [
        f"**{row.work}**" if row.headline else row.work,
        row.unit.show(row.zonnx),
        "; ".join(others),
        f"{rounded(row.ratio)}x" if row.ratio else "",
        "; ".join(f"{goal}: {'met' if met else '**missed**'}" for goal, met in verdicts),
    ]


def line(row: Row) -> str:
    return " | ".join(filter(None, _cells(row)))


def _machine(rows: Sequence[Row]) -> str:
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    contenders = {name for row in rows for name in row.figures}
    packages = {f"{d.name} {d.version}" for d in metadata.distributions() if d.name in contenders}
    return (
        f"Measured on {processor[1] if processor else platform.machine()}, "
        f"{len(os.sched_getaffinity(0))} cores, {memory:.0f} GiB, {platform.system()}, with "
        + ", ".join([f"Python {platform.python_version()}", *sorted(packages)])
    )


def _section(subject: str, method: str, rows: Sequence[Row]) -> str:
    table = [_HEADERS, ["---", "--:", "---", "--:", "---"], *map(_cells, rows)]
    parts = [
        f"## {subject.replace('_', ' ').capitalize()}",
        method.strip(),
        "\n".join(f"| {' | '.join(cells)} |" for cells in table),
        f"{_machine(rows)}.",
    ]
    return "\n\n".join(parts) + "\n\n"


def update(
    subject: str, method: str, rows: Sequence[Row], subjects: Sequence[str], page: Path = PAGE
) -> None:
    """Replace one subject's section, keep those of the other `subjects`, and redraw the chart."""
    from benchmarks.harness import chart

    introduction, *parts = _SECTION.split(page.read_text(encoding="utf-8"))
    sections = dict(zip(parts[::2], parts[1::2], strict=True))
    sections[subject] = _section(subject, method, rows)
    kept = {name: sections[name] for name in subjects if name in sections}
    blocks = [introduction, *(f"<!-- subject: {name} -->\n{text}" for name, text in kept.items())]
    page.write_text("\n\n".join(block.rstrip() for block in blocks) + "\n", encoding="utf-8")
    speedups = [
        (work, float(ratio.replace(",", "")))
        for text in kept.values()
        for work, ratio in _HEADLINE.findall(text)
    ]
    chart.draw(sorted(speedups, key=lambda bar: -bar[1]), page.with_suffix(".svg"))

"""A row of figures, and the goals that it is held to. Less is better in every unit."""

import enum
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

MB = 10**6


def rounded(value: float) -> str:
    """Three significant digits, or all those before the point."""
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


class Unit(enum.Enum):
    SECONDS = enum.auto()
    BYTES = enum.auto()
    COUNT = enum.auto()

    def show(self, value: float) -> str:
        if self is Unit.COUNT:
            return f"{value:,.0f}"
        if self is Unit.BYTES:
            return f"{rounded(value / MB)} MB"
        return f"{rounded(value)} s" if value >= 1 else f"{rounded(value * 1000)} ms"


@dataclass(frozen=True)
class Better:
    """At least `factor` times better than the best peer."""

    factor: float

    def judge(self, row: "Row") -> tuple[str, bool]:
        return f"{self.factor:g}x", row.zonnx * self.factor <= min(row.peers.values())


@dataclass(frozen=True)
class Within:
    """At most `factor` times the figure of `baseline`, which then does not count as a peer."""

    factor: float
    baseline: str

    def judge(self, row: "Row") -> tuple[str, bool]:
        actual = row.zonnx / row.figures[self.baseline]
        return f"within {self.factor:g}x of {self.baseline} ({actual:.2f}x)", actual <= self.factor


@dataclass(frozen=True)
class Under:
    """Less than `limit`, in the row's unit."""

    limit: float

    def judge(self, row: "Row") -> tuple[str, bool]:
        return f"under {row.unit.show(self.limit)}", row.zonnx < self.limit


@dataclass(frozen=True)
class Row:
    """`figures` maps "zonnx", each peer and each baseline to what was measured in one run."""

    work: str
    figures: Mapping[str, float]
    goals: Sequence[Better | Within | Under] = ()
    unit: Unit = Unit.SECONDS
    headline: bool = False
    """Whether the row is set in bold, and has a bar in the chart."""

    @property
    def zonnx(self) -> float:
        return self.figures["zonnx"]

    @property
    def peers(self) -> dict[str, float]:
        others = {"zonnx", *(goal.baseline for goal in self.goals if isinstance(goal, Within))}
        return {name: figure for name, figure in self.figures.items() if name not in others}

    @property
    def ratio(self) -> float | None:
        """How many times better zonnx is than the best peer."""
        return min(self.peers.values()) / self.zonnx if self.peers and self.zonnx else None

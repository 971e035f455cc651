import sys

import pytest

from benchmarks.harness import MB, Better, Row, Under, Unit, Within, best_times, peak_memory, report

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the benchmarks read /proc")


def test_the_ratio_is_to_the_best_peer_and_not_to_a_baseline():
    figures = {"zonnx": 2.0, "slow": 20.0, "fast": 8.0, "floor": 1.0}
    row = Row("work", figures, [Better(4), Better(5), Within(2, "floor"), Within(1.9, "floor")])
    assert row.ratio == 4
    assert [goal.judge(row)[1] for goal in row.goals] == [True, False, True, False]


def test_a_missed_goal_is_marked():
    row = Row("work", {"zonnx": 70 * MB}, [Under(64 * MB)], Unit.BYTES)
    assert report.line(row) == "work | 70 MB | under 64 MB: **missed**"


def test_contenders_take_turns_after_a_warm_up():
    calls = []
    contenders = {name: lambda name=name: calls.append(name) for name in "ab"}
    assert best_times(contenders, rounds=2, reset=lambda: calls.append("-")).keys() == {"a", "b"}
    assert "".join(calls) == "-a-b" * 3


def test_the_memory_gauge_sees_the_work_and_not_the_setup():
    spike = "len(b'x' * 50_000_000)"
    peaks = peak_memory({"work": ("", spike), "setup": (spike, "pass")})
    assert peaks["setup"] < 25 * MB < peaks["work"]


def test_failed_work_gives_no_figure():
    with pytest.raises(RuntimeError, match="exit status 3"):
        peak_memory({"zonnx": ("", "raise SystemExit(3)")})


def test_updating_one_subject_keeps_the_others(tmp_path):
    page = tmp_path / "benchmarks.md"
    page.write_text("# Introduction\n")
    for subject, work in ("b", "stale"), ("a", "kept"), ("b", "fresh"):
        rows = [
            Row(work, {"zonnx": 0.001, "onnx": 1.5}, headline=True),
            Row("footprint", {"zonnx": MB, "onnx": 2 * MB}, unit=Unit.BYTES),
        ]
        report.update(subject, "Method.", rows, ["a", "b"], page)
    text, chart = page.read_text(), page.with_suffix(".svg").read_text()
    assert text.index("# Introduction") < text.index("**kept**") < text.index("**fresh**")
    assert "stale" not in text + chart
    assert all(label in chart for label in ("kept", "fresh", "1,500x"))
    assert "footprint" not in chart

"""Each import runs in a new interpreter, whose own start-up is left out."""

from collections.abc import Iterator

from benchmarks.harness import Better, Row, fresh_process_times


def rows() -> Iterator[Row]:
    imports = {name: f"import {name}" for name in ("zonnx", "onnx")}
    yield Row("`import`", fresh_process_times(imports, rounds=9), [Better(10)], headline=True)

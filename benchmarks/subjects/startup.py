"""`import` leaves out the interpreter's own start-up. The commands are whole processes, from file
to file, on a chain of 20 float nodes. Beside them is a process that only imports onnx. Most of
that one's time goes to `ml_dtypes`, which zonnx imports only for a model that has such a type.
"""

import sys
import sysconfig
import tempfile
from collections.abc import Iterator
from pathlib import Path

import zonnx
from benchmarks.harness import Row, fresh_process_times, whole_process_times
from benchmarks.synthetic import small_model

_ZONNX = Path(sysconfig.get_path("scripts"), "zonnx")


def rows() -> Iterator[Row]:
    imports = {name: f"import {name}" for name in ("zonnx", "onnx")}
    yield Row("`import`", fresh_process_times(imports, rounds=9), headline=True)
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "small.onnx"), Path(folder, "result.onnx")
        zonnx.save(small_model(), source)
        for command in "infer", "simplify":
            processes = {
                "zonnx": [_ZONNX, command, source, "-o", target],
                "`import onnx`": [sys.executable, "-c", "import onnx"],
            }
            yield Row(f"`zonnx {command}`", whole_process_times(processes, rounds=9))

"""One file of 5 GiB, which onnx can neither read nor write. It is mapped, its graph and every node
are renamed, and it is saved as a new single file.
"""

import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path

import zonnx
from benchmarks.harness import MB, Row, Under, Unit, peak_memory
from benchmarks.synthetic import heavy_model

_SETUP = "import warnings, zonnx; warnings.simplefilter('ignore')"
_REWRITE = """
model = zonnx.load({source!r}, mmap=True)
model.graph.name = "edited"
for index, node in enumerate(model.graph.node):
    node.name = str(index)
zonnx.save(model, {target!r}, save_as_external_data=False)
"""


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "huge.onnx"), Path(folder, "edited.onnx")
        with warnings.catch_warnings(action="ignore"):  # that protobuf cannot read such a file
            zonnx.save(heavy_model(gibibytes=5), source, save_as_external_data=False)
        work = _REWRITE.format(source=str(source), target=str(target))
        peaks = peak_memory({"zonnx": (_SETUP, work)}, private=True)
        assert target.stat().st_size > source.stat().st_size > 5 * 2**30
        yield Row(
            "map, edit and rewrite 5 GiB: private memory", peaks, [Under(64 * MB)], Unit.BYTES
        )

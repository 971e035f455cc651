import numpy as np
import pytest

import zonnx
from zonnx import numpy_helper, parser


@pytest.fixture
def path(tmp_path):
    model = parser.parse_model("""<ir_version: 10, opset_import: ["": 21]>
        g (float[N] x) => (float[N] y) <float16[2] small = {15360, 49152}> {
            ["a\x1b[2J\nb"] y = A <axes = [1, 2, 3]> (x, w)
        }""")
    model.graph.initializer.append(numpy_helper.from_array(np.ones(500, np.float32), "w"))
    zonnx.save(model, tmp_path / "m.onnx")
    return tmp_path / "m.onnx"


def test_the_listing(cli, path):
    status, out, _ = cli("print", path)
    assert status == 0
    assert out.splitlines()[4:] == [
        "g (float[N] x) => (float[N] y) <",
        "   float16[2] small = {1.0, -2.0},",
        "   float[500] w = {...}",
        "> {",
        r'   ["a\x1b[2J\nb"] y = A <axes: ints = [1, 2, 3]> (x, w)',
        "}",
    ]
    assert "[... 3 values]" in cli("print", path, "--max-elements", 2).out


def test_convert_passes_through_every_format(cli, path):
    source = path
    for extension in "JSON", "pbtxt", "onnxtxt", "pb":
        target = path.with_suffix(f".{extension}")
        assert cli("convert", source, "-o", target).status == 0
        source = target
    assert zonnx.printer.to_text(zonnx.load(source)) == zonnx.printer.to_text(zonnx.load(path))


@pytest.mark.parametrize("name", ["m.json", "m.textproto", "m.onnxtxt"])
def test_a_syntax_error_names_the_file_and_line(cli, tmp_path, name):
    (tmp_path / name).write_text("\n  ?")
    status, _, err = cli("print", tmp_path / name)
    assert status == 2
    assert f"{name}: line 2, column 3: expected" in err

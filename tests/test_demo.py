import subprocess
import sys
from pathlib import Path

from zonnx import TensorProto, helper, save

DEMO = Path(__file__).parents[1] / "examples" / "demo"
VERDICT = "onnxruntime gives the same outputs"


def demo(*arguments):
    return subprocess.run([sys.executable, DEMO, *arguments], capture_output=True, text=True)


def test_built_in_model():
    result = demo()
    assert result.returncode == 0, result.stderr
    assert "LayerNormalization" in result.stdout
    assert VERDICT in result.stdout


def test_nothing_is_written_beside_the_users_model(tmp_path):
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, ["n", 3]) for name in "xy")
    graph = helper.make_graph([helper.make_node("Relu", ["x"], ["y"])], "g", [x], [y])
    path = tmp_path / "my model.onnx"
    save(helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", 18)]), path)
    before = tmp_path.stat().st_mtime_ns, path.read_bytes()
    assert VERDICT in demo(path).stdout
    assert (tmp_path.stat().st_mtime_ns, path.read_bytes()) == before


def test_a_missing_model_is_named_without_a_traceback(tmp_path):
    result = demo(tmp_path / "absent.onnx")
    assert result.returncode == 2
    assert "absent.onnx" in result.stderr
    assert "Traceback" not in result.stderr

import zonnx
from tests.test_demo import demo
from zonnx.parser import parse_model


def test_a_model_that_needs_a_newer_opset_still_reaches_the_last_step(tmp_path):
    text = """<ir_version: 8, opset_import: ["": 18]>
        g (int32[n] x, int32[n] z) => (int32[n] y) { y = BitwiseXor(x, z) }"""
    zonnx.save(parse_model(text), tmp_path / "m.onnx")
    result = demo(tmp_path / "m.onnx")
    assert result.returncode == 0, result.stderr
    assert "so it keeps its opset" in result.stdout
    assert "zonnx runs it" in result.stdout

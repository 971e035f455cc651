import subprocess
import sys
from pathlib import Path

import numpy as np
import onnxruntime

EXAMPLES = Path(__file__).parents[1] / "examples"


def test_the_add_model_is_built_without_numpy(tmp_path):
    script = (
        "import runpy, sys; sys.modules['numpy'] = sys.modules['ml_dtypes'] = None;"
        "runpy.run_path(sys.argv.pop(1))"
    )
    path = tmp_path / "add.onnx"
    subprocess.run([sys.executable, "-c", script, EXAMPLES / "add_model.py", path], check=True)
    a = np.arange(6, dtype=np.float32).reshape(2, 3)
    [total] = onnxruntime.InferenceSession(path).run(None, {"a": a, "b": 10 * a})
    assert total.tolist() == (11 * a).tolist()

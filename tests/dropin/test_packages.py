import ast
from pathlib import Path

import pytest

from tests.support.processes import python

_SCRIPT = Path(__file__).with_name("jobs.py")
_JOBS = [
    statement.name
    for statement in ast.parse(_SCRIPT.read_text()).body
    if isinstance(statement, ast.FunctionDef) and not statement.name.startswith("_")
]


@pytest.mark.slow
@pytest.mark.parametrize("job", _JOBS)
def test_job(job, tmp_path):
    python("-m", "zonnx.dropin", _SCRIPT, job, cwd=tmp_path)

import json
import tomllib
from pathlib import Path

import zonnx.reference


def test_a_sound_installation_is_healthy_and_has_the_projects_extras(cli):
    status, out, _ = cli("doctor", "--json")
    report = json.loads(out)
    assert (status, report["healthy"]) == (0, True)
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    for_users = {
        k: v for k, v in project["optional-dependencies"].items() if "==" not in "".join(v)
    }
    assert {extra: list(found) for extra, found in report["extras"].items()} == for_users


def test_a_wrong_result_is_a_finding(cli, monkeypatch):
    monkeypatch.setattr(zonnx.reference.ReferenceEvaluator, "run", lambda *_: [[[0, 0, 0]]])
    status, out, _ = cli("doctor")
    assert status == 1
    assert "got [[0, 0, 0]], not [[5, 6, 0]]" in out

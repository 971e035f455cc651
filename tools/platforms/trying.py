"""Installs a wheel in its platform's Python, and uses and tests it there."""

import os
import re
import subprocess
import sys
import tempfile
import tomllib
from collections.abc import Iterable, Sequence
from pathlib import Path

from tools.platforms.building import ROOT
from tools.platforms.targets import Interpreter, Target

_SETTINGS = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
_PROJECT = _SETTINGS["project"]
_TEST_TOOLS = {
    *(name.partition("==")[0] for name in _SETTINGS["tool"]["cibuildwheel"]["test-requires"]),
    "netron",  # for the commands' tests, which a release does not run
    "protobuf",  # which onnx would bring, but not at its pin
}

_MODEL = """<ir_version: 10, opset_import: ["": 18]>
g (float[n, 2] x) => (float[n, 2] y) <float[2, 2] w = {1, 2, 3, 4}> {
    product = MatMul(x, w)
    y = Relu(product)
}"""


class Installation:
    def __init__(self, target: Target, version: str, wheel: Path) -> None:
        self._target, self._python = target, target.interpreter(version)
        self._fetch("pip", *_PROJECT["dependencies"], *_PROJECT["optional-dependencies"]["codegen"])
        # The platform's own pip, so that it judges the wheel's tags, and makes the command.
        install = "install", "--quiet", "--no-index", "--no-compile", "--only-binary=:all:"
        again = "--force-reinstall", "--no-deps", "--no-warn-script-location"
        self._run("-m", "pip", *install, *again, wheel)

    def use(self) -> None:
        """Runs `zonnx doctor` and the README's example, in an empty folder."""
        example = re.search(r"```python\n(.*?)```", (ROOT / "README.md").read_text("utf-8"), re.S)
        assert example
        with tempfile.TemporaryDirectory(dir=self._python.scratch) as folder:
            _run(self._python, [*self._python.script, "doctor"], folder)
            save = f"import zonnx; zonnx.save(zonnx.parser.parse_model({_MODEL!r}), 'model.onnx')"
            Path(folder, "example.py").write_text(f"{save}\n{example[1]}", "utf-8")
            self._run("example.py", folder=folder)

    def test(self, arguments: Sequence[str]) -> None:
        extras = _PROJECT["optional-dependencies"]
        pins = [*extras["dev"], *extras["demo"]]
        self._fetch(*(pin for pin in pins if pin.partition("==")[0] in _TEST_TOOLS))
        self._run("-m", "pytest", "-q", "-p", "no:cacheprovider", *arguments, folder=ROOT)

    def _fetch(self, *requirements: str) -> None:
        """With this machine's pip, which is many times quicker than an emulated one."""
        wanted = [*requirements, *self._target.extra_packages]
        record = self._python.site_packages / "fetched.txt"
        fetched = record.read_text().splitlines() if record.exists() else []
        if set(wanted) <= set(fetched):
            return
        wanted = sorted({*fetched, *wanted})
        options = [
            *("--quiet", "--upgrade", "--no-compile", "--only-binary=:all:"),
            "--root-user-action=ignore",
            f"--python-version={self._python.version}",
            *(f"--platform={tag}" for tag in self._target.accepted_tags),
            f"--target={self._python.site_packages}",
        ]
        subprocess.run([sys.executable, "-m", "pip", "install", *options, *wanted], check=True)
        record.write_text("\n".join(wanted))

    def _run(self, *arguments: str | Path, folder: str | Path | None = None) -> None:
        _run(self._python, [*self._python.command, *arguments], folder)


def _run(python: Interpreter, command: Iterable[str | Path], folder: str | Path | None) -> None:
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    variables |= python.variables | {"ORT_DISABLE_TELEMETRY": "1"}
    # Under wine, Python cannot start on a stream that is a file.
    pipe = subprocess.PIPE
    with subprocess.Popen(
        list(command), cwd=folder, env=variables, stdin=pipe, stdout=pipe, stderr=subprocess.STDOUT
    ) as process:
        assert process.stdin and process.stdout
        process.stdin.close()
        while output := os.read(process.stdout.fileno(), 4096):
            sys.stdout.buffer.write(output)
            sys.stdout.flush()
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, process.args)

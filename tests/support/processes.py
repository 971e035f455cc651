"""Runs Python in a process of its own, since the drop-in cannot be undone."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

_ROOT = Path(__file__).parents[2]


def python(*arguments, cwd=None, check=True):
    search_path = os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), str(_ROOT)]))
    done = subprocess.run(
        [sys.executable, *arguments],
        cwd=cwd,
        env={**os.environ, "PYTHONPATH": search_path},
        capture_output=True,
        text=True,
    )
    assert not check or done.returncode == 0, done.stderr
    return done


def under_dropin(folder, source):
    """What the script `source` prints."""
    script = folder / "script.py"
    script.write_text(textwrap.dedent(source))
    return python("-m", "zonnx.dropin", script, cwd=folder).stdout

"""Emptying a mapped file. A fault here kills the process, so each test starts its own."""

import subprocess
import sys

import zonnx
from tests.support.system import posix_only
from tests.support.weighted import assert_weights, both_layouts, put_model

pytestmark = posix_only

PRELUDE = """
import sys, tempfile, zonnx, zonnx.edit
zonnx._storage.files._LARGEST_FILE_READ = 0
path, emptied = sys.argv[1:]
model = zonnx.edit.set_metadata(path, {"edited": "yes"})
"""


def run(program, path, emptied):
    command = [sys.executable, "-c", PRELUDE + program, path, emptied]
    return subprocess.run(command, capture_output=True, text=True, check=False)


@both_layouts
def test_the_result_outlives_its_files(tmp_path, external):
    path = put_model(tmp_path, external)
    program = """
with open(emptied, "wb") as other, open(path, "wb") as file:
    file.write(model.SerializeToString())
"""
    finished = run(program, path, f"{path}.data" if external else path)
    assert finished.returncode == 0, finished.stderr
    saved = zonnx.load(path)
    assert saved.metadata_props[0].key == "edited"
    assert_weights(saved)


def test_without_room_for_a_copy_the_file_stays_whole(tmp_path):
    path = put_model(tmp_path)
    finished = run("tempfile.tempdir = path + '-absent'; open(path, 'wb')", path, path)
    assert "in copying weights that a model still maps" in finished.stderr
    assert_weights(zonnx.load(path))


def test_a_file_that_is_no_longer_mapped_needs_no_copy(tmp_path):
    path = put_model(tmp_path)
    finished = run("tempfile.tempdir = path + '-absent'; del model; open(path, 'wb')", path, path)
    assert finished.returncode == 0, finished.stderr
    assert path.stat().st_size == 0

"""What every command promises about the files that it reads and writes."""

import os
import subprocess
import sys

import numpy as np
import pytest

import zonnx
from tests.support.system import TERMINATED, TERMINATION
from zonnx import helper, numpy_helper


def adding(value):
    x, y = (helper.make_tensor_value_info(name, zonnx.TensorProto.FLOAT, [1024]) for name in "xy")
    weight = numpy_helper.from_array(np.full(1024, value, "f4"), "w")
    add = helper.make_node("Add", ["x", "w"], ["y"])
    return helper.make_model(helper.make_graph([add], "g", [x], [y], [weight]))


def weight_of(path, **options):
    return numpy_helper.to_array(zonnx.load(path, **options).graph.initializer[0])[0]


@pytest.fixture(autouse=True)
def model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    zonnx.save(adding(7), "m.onnx", save_as_external_data=True)


WRITERS = [
    "convert m.onnx",
    "infer m.onnx",
    "simplify m.onnx",
    "extract m.onnx --outputs y",
    "merge m.onnx m.onnx --prefix1 a --prefix2 b",
    "run m.onnx --random",
]


@pytest.mark.parametrize("command", WRITERS)
def test_no_output_replaces_the_inputs_data(cli, command):
    status, _, err = cli(*command.split(), "-o", "m.onnx.data")
    assert (status, weight_of("m.onnx")) == (2, 7)
    assert "holds the weights of" in err


def test_arrays_do_not_replace_a_model(cli):
    status, _, err = cli("run", "m.onnx", "--random", "-o", "m.onnx")
    assert (status, weight_of("m.onnx")) == (2, 7)
    assert "is a model" in err


def test_generated_weights_do_not_replace_the_models_own(cli):
    zonnx.save(adding(7), "s.onnx", save_as_external_data=True, location="weights.safetensors")
    status, _, err = cli("codegen", "s.onnx", "--to", "builder", "-o", ".", "--force")
    assert (status, weight_of("s.onnx")) == (2, 7)
    assert "holds the weights of" in err


def test_an_input_elsewhere_keeps_the_data_that_it_links_to(cli, tmp_path):
    for folder in "in", "out":
        os.mkdir(folder)
        zonnx.save(adding(7), f"{folder}/m.onnx", save_as_external_data=True)
    os.remove("in/m.onnx.data")
    os.symlink("../out/m.onnx.data", "in/m.onnx.data")
    assert cli("convert", "in/m.onnx", "--trust-links", "-o", "out/m.onnx").status == 0
    assert weight_of("in/m.onnx", trust_links=True) == 7


@pytest.mark.parametrize(
    "command",
    [
        *(f"{writer} -o out" for writer in WRITERS),
        "codegen m.onnx --to builder -o out",
        "diff m.onnx m.onnx",
        "check m.onnx --full",
        "check-model m.onnx",
    ],
)
def test_links_are_read_only_when_trusted(cli, command):
    os.link("m.onnx.data", "blob")
    status, out, err = cli(*command.split())
    assert status != 0
    assert "--trust-links" in out + err
    assert cli(*command.split(), "--trust-links").status == 0
    with pytest.raises(zonnx.checker.ValidationError):
        zonnx.load("m.onnx")


def test_sigterm_removes_half_written_code(tmp_path):
    script = f"""if True:
        import signal
        from zonnx.cli import main
        from zonnx.codegen import _generate
        _generate.encoded = lambda weights: signal.raise_signal({TERMINATION})
        main("codegen m.onnx --to builder -o out".split())"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == TERMINATED
    assert sorted(path.name for path in tmp_path.rglob("*") if path.is_file()) == [
        "m.onnx",
        "m.onnx.data",
    ]


@pytest.mark.parametrize("command", WRITERS[3:5])
def test_training_information_is_not_dropped_in_silence(cli, command):
    model = adding(7)
    model.training_info.add()
    zonnx.save(model, "m.onnx")
    status, _, err = cli(*command.split(), "-o", "out")
    assert status == 0
    assert "training_info is dropped" in err


@pytest.mark.parametrize(
    "command",
    [
        "run --inputs in.npz -o in.npz",
        "simplify --verify --inputs in.npz -o in.npz",
        "infer --ops ops.py -o ./ops.py",
        "run --inputs set -o set/input_0.pb",
    ],
)
def test_no_output_replaces_the_other_files_that_a_command_reads(cli, tmp_path, command):
    np.savez("in.npz", x=np.ones(1024, "f4"))
    (tmp_path / "ops.py").write_text("# mine")
    (tmp_path / "set").mkdir()
    zonnx.save_tensor(zonnx.numpy_helper.from_array(np.ones(1024, "f4")), "set/input_0.pb")
    before = (output := tmp_path / command.split()[-1]).read_bytes()
    status, _, err = cli(*command.split(), "m.onnx")
    assert (status, output.read_bytes()) == (2, before)
    assert "is an input of this command" in err

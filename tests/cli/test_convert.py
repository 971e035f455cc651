import numpy as np
import onnx
import pytest
import typer
from hypothesis import given
from hypothesis import strategies as st

from zonnx.cli._options import parse_size

WEIGHTS = np.random.default_rng(0).random((6, 25_000), np.float32)


@pytest.fixture
def source(tmp_path):
    tensors = [onnx.numpy_helper.from_array(row, f"w{i}") for i, row in enumerate(WEIGHTS)]
    path = tmp_path / "in" / "model.onnx"
    path.parent.mkdir()
    onnx.save(onnx.helper.make_model(onnx.helper.make_graph([], "g", [], [], tensors)), path)
    return path


def assert_holds_the_weights(path):
    arrays = [onnx.numpy_helper.to_array(tensor) for tensor in onnx.load(path).graph.initializer]
    np.testing.assert_array_equal(arrays, WEIGHTS)


def test_external_data(cli, source, tmp_path):
    status, out, err = cli("convert", source, "-o", tmp_path / "out.onnx", "--external-data")
    assert (status, out) == (0, "")
    assert "out.onnx.data" in err
    assert (tmp_path / "out.onnx").stat().st_size < 1000
    assert_holds_the_weights(tmp_path / "out.onnx")


def test_shards_and_back_to_one_file(cli, source, tmp_path):
    sharded, single = tmp_path / "sharded.onnx", tmp_path / "in" / "single.onnx"
    assert cli("convert", source, "-o", sharded, "--shard-size", "250kB").status == 0
    shards = {path for path in tmp_path.iterdir() if path.is_file()} - {sharded}
    assert len(shards) == 3
    assert all(shard.stat().st_size <= 250_000 for shard in shards)
    assert_holds_the_weights(sharded)

    assert cli("convert", sharded, "-o", single, "--single-file").status == 0
    assert set(single.parent.iterdir()) == {source, single}
    assert_holds_the_weights(single)


def test_in_place(cli, source):
    for options in ["--external-data"], ["--external-data"], ["--shard-size=1"], ["--single-file"]:
        assert cli("convert", source, "-o", source, *options).status == 0
        assert_holds_the_weights(source)


def test_missing_data_leaves_the_old_output_whole(cli, source, tmp_path):
    cli("convert", source, "-o", tmp_path / "out.onnx", "--external-data")
    (tmp_path / "out.onnx.data").unlink()
    status, _, err = cli("convert", tmp_path / "out.onnx", "-o", source)
    assert status == 2
    assert "out.onnx.data" in err
    assert_holds_the_weights(source)


def test_data_that_another_model_needs_is_not_overwritten(cli, source, tmp_path):
    cli("convert", source, "-o", tmp_path / "first.onnx", "--external-data")
    renamed = (tmp_path / "first.onnx").rename(tmp_path / "renamed.onnx")
    model = onnx.load(source)
    model.graph.initializer.reverse()
    onnx.save(model, source)
    cli("convert", source, "-o", tmp_path / "first.onnx", "--external-data")
    assert_holds_the_weights(renamed)


@pytest.mark.parametrize(
    ("output", "options", "cause"),
    [
        ("absent/out.onnx", [], "absent"),
        ("in", [], "directory"),
        ("out.onnx", ["--single-file", "--shard-size=1MB"], "--single-file"),
        ("out.onnx", ["--shard-size=lots"], "500MB"),
    ],
)
def test_refusals(cli, source, tmp_path, output, options, cause):
    status, out, err = cli("convert", source, "-o", tmp_path / output, *options)
    assert (status, out) == (2, "")
    assert cause in err
    assert list(tmp_path.iterdir()) == [source.parent]


@given(
    st.integers(1, 10**6),
    st.sampled_from([("", 1), ("B", 1), ("kB", 10**3), ("M", 10**6), ("GiB", 2**30)]),
    st.sampled_from([str, str.upper, str.lower]),
    st.sampled_from(["", " "]),
)
def test_sizes(number, unit, case, gap):
    assert parse_size(f"{number}{gap}{case(unit[0])}") == number * unit[1]


def test_fractional_sizes_are_exact():
    assert parse_size("4.1MB") == 4_100_000


@pytest.mark.parametrize("size", ["", "0", "-1MB", "1e9", "MB", "1,5GB", "5iB", "9" * 20])
def test_bad_sizes(size):
    with pytest.raises(typer.BadParameter):
        parse_size(size)

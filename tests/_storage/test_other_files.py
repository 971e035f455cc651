"""A save replaces its own model and that model's data, and leaves every other file as it is."""

import os
import shutil
import stat
import struct
import tempfile
from pathlib import Path

import pytest

import zonnx
from tests.support.system import WINDOWS, linux_only, posix_only
from tests.support.weighted import (
    SIZE,
    assert_weights,
    both_layouts,
    external_tensor,
    listing,
    model_bytes,
    model_of,
    put,
    put_model,
    weights,
)
from zonnx import TensorProto
from zonnx._core import ValidationError
from zonnx._storage.outputs import output_files
from zonnx.external_data_helper import save_external_data

pytestmark = pytest.mark.filterwarnings("ignore:the weights are in")

ACCESS = "system.posix_acl_access"


def save_split(path, seed=5, **options):
    zonnx.save(model_bytes(seed), path, save_as_external_data=True, **options)


def grant(path, name=ACCESS):
    """Lets user 1234 read and write, and the file's group do neither."""
    nobody = 2**32 - 1
    entries = (1, 6, nobody), (2, 6, 1234), (4, 0, nobody), (0x10, 6, nobody), (0x20, 0, nobody)
    access = struct.pack("<I", 2) + b"".join(struct.pack("<HHI", *entry) for entry in entries)
    try:
        os.setxattr(path, name, access)
    except OSError:
        pytest.skip("the file system has no access lists")
    return access


@pytest.mark.parametrize("name", ["backup.onnx", "m.onnx.bak", "old"])
def test_a_copy_keeps_the_old_data_file_and_the_new_one_has_only_new_weights(tmp_path, name):
    path = put_model(tmp_path, external=True)
    copy = shutil.copy(path, tmp_path / name)
    for _ in range(2):
        save_split(path, alignment=1)
    assert_weights(zonnx.load(copy))
    assert (tmp_path / "m.onnx-v2.data").read_bytes() == b"".join(map(bytes, weights(5)))

    copy.unlink()
    (tmp_path / "m.onnx.data").unlink()
    save_split(path)
    assert listing(tmp_path) == ["m.onnx", "m.onnx.data"]


def test_a_copy_whose_data_was_deleted_does_not_take_the_new_weights(tmp_path):
    path = put_model(tmp_path, external=True)
    copy = shutil.copy(path, tmp_path / "backup.onnx")
    (tmp_path / "m.onnx.data").unlink()
    save_split(path)
    with pytest.raises(ValidationError, match="cannot be opened"):
        zonnx.load(copy)


@pytest.mark.parametrize(
    "layout",
    [{}, {"location": "w.bin"}, {"all_tensors_to_one_file": False}, {"max_shard_bytes": 1 << 20}],
)
@pytest.mark.filterwarnings("ignore:the weights are in")
def test_a_model_that_was_renamed_with_its_data_does_not_take_the_new_weights(tmp_path, layout):
    path, renamed = tmp_path / "m.onnx", tmp_path / "old.m.onnx"
    zonnx.save(model_bytes(1), path, save_as_external_data=True, **layout)
    for file in list(tmp_path.iterdir()):
        file.rename(file.with_name(f"old.{file.name}"))
    zonnx.save(model_bytes(2), path, save_as_external_data=True, **layout)
    with pytest.raises(ValidationError, match="cannot be opened"):
        zonnx.load(renamed)


@pytest.mark.parametrize("name", ["best.onnx", "best"])
@pytest.mark.parametrize("put_aside", [os.replace, shutil.copyfile])
def test_nor_does_one_in_a_crowded_folder_whose_name_is_used_again(tmp_path, name, put_aside):
    for number in range(250):
        put(tmp_path / f"{number}.jpg", b"image")
        put(tmp_path / f"{number}.onnx", model_of())
    for seed in range(4):
        save_split(tmp_path / "m.onnx", seed)
        if seed:
            with pytest.raises(ValidationError, match="cannot be opened"):
                zonnx.load(tmp_path / name)
        put_aside(tmp_path / "m.onnx", tmp_path / name)
        for file in list(tmp_path.glob("m.*")):
            file.unlink()


@pytest.mark.parametrize("name", ["o.onnx", "o.bak", "o"])
def test_a_copy_in_a_folder_above_keeps_its_weights(tmp_path, name):
    outer = put_model(tmp_path, True, location="sub/w").rename(tmp_path / name)
    save_split(put_model(tmp_path / "sub", True, location="w"), location="w")
    assert_weights(zonnx.load(outer))


@pytest.mark.parametrize("name", ["notes.txt", "other.onnx"])
@pytest.mark.parametrize("by_mark", [False, True])
def test_a_location_that_is_taken_gives_way(tmp_path, name, by_mark):
    other, model = put(tmp_path / name, model_bytes(7)), zonnx.load_from_string(model_bytes())
    options = {"save_as_external_data": True, "location": name}
    if by_mark:
        zonnx.convert_model_to_external_data(model, location=name)
    with pytest.warns(UserWarning, match=f"-v2.*since '{name}' exists"):
        zonnx.save(model, tmp_path / "m.onnx", **({} if by_mark else options))
    assert other.read_bytes() == model_bytes(7)
    assert_weights(zonnx.load(tmp_path / "m.onnx"))


@pytest.mark.parametrize("replaced", ["outer", "inner"])
def test_models_in_different_folders_may_share_a_file(tmp_path, replaced):
    paths = {
        "outer": put_model(tmp_path, True, location="sub/w"),
        "inner": put_model(tmp_path / "sub", True, location="w"),
    }
    with pytest.warns(UserWarning, match="may be needed by"):
        save_split(paths.pop(replaced), location={"outer": "sub/w", "inner": "w"}[replaced])
    assert_weights(zonnx.load(*paths.values()))


def test_a_neighbour_may_reach_the_data_through_a_link(tmp_path):
    other = put_model(tmp_path, True, location="alias").rename(tmp_path / "other.onnx")
    (tmp_path / "alias").unlink()
    (tmp_path / "alias").symlink_to("m.onnx.data")
    save_split(put_model(tmp_path, external=True))
    assert_weights(zonnx.load(other, trust_links=True))


@posix_only
@pytest.mark.parametrize("name", ["theirs.onnx", "theirs.json", "m.onnx.bak"])
def test_a_neighbour_that_cannot_be_read_keeps_its_weights(name):
    with tempfile.TemporaryDirectory() as folder:  # which another user can enter
        os.chmod(folder, 0o777)
        path = put_model(Path(folder), external=True)
        zonnx.save(zonnx.load(path, load_external_data=False), theirs := Path(folder, name))
        theirs.chmod(0)
        user = os.geteuid()
        for file in path, Path(folder, "m.onnx.data"):
            file.chmod(0o666)
        os.seteuid(user or 65534)  # root can read anything
        try:
            save_split(path)
        finally:
            os.seteuid(user)
        theirs.chmod(0o600)
        assert_weights(zonnx.load(theirs))
        assert_weights(zonnx.load(path), seed=5)


@pytest.mark.parametrize("name", ["m.onnx", "latest.onnx"])
def test_through_a_link_the_data_goes_beside_the_real_model(tmp_path, name):
    real, link = put_model(tmp_path / "store", external=True), tmp_path / name
    link.symlink_to("store/m.onnx")
    save_split(link)
    assert listing(tmp_path) == [name, "store"]
    for path in real, link:
        assert_weights(zonnx.load(path), seed=5)


def test_through_a_link_the_data_avoids_a_name_in_use_beside_the_link(tmp_path):
    other, link = put_model(tmp_path, external=True), tmp_path / "latest.onnx"
    link.symlink_to(put_model(tmp_path / "store"))
    save_split(link)
    assert_weights(zonnx.load(link), seed=5)
    assert_weights(zonnx.load(other))


def test_changing_layout_or_saving_to_an_open_file_piles_nothing_up(tmp_path):
    path = put_model(tmp_path, external=True)
    zonnx.save(model_bytes(), path)
    assert listing(tmp_path) == ["m.onnx"]
    for _ in range(2):
        with path.open("wb") as file:
            save_split(file)
    assert listing(tmp_path) == ["m.onnx", "m.onnx.data"]


@pytest.mark.parametrize("location", ["m.onnx.data", "weights.pb", "w.json", "sub/w.onnx"])
def test_no_output_replaces_a_models_data(tmp_path, location):
    path = put_model(tmp_path, True, location=location)
    (link := tmp_path / "link").symlink_to(location)
    for output in tmp_path / location, link:
        with pytest.raises(ValidationError, match=r"holds the weights of .*m\.onnx"):
            zonnx.save(model_bytes(5), output)
        with pytest.raises(ValidationError, match="holds the weights"):
            zonnx.save_tensor(TensorProto(name="t"), output)
        with pytest.raises(ValidationError, match="holds the weights"), output_files(output):
            pass
    assert_weights(zonnx.load(path))


@pytest.mark.parametrize("name", ["m.onnx", "m.pb", "m.npz", "m.json", "m.txtpb", "m.onnxtxt"])
def test_only_a_model_replaces_a_model(tmp_path, name):
    zonnx.save(model_bytes(), path := tmp_path / name)
    with pytest.raises(ValidationError, match="is a model"):
        zonnx.save_tensor(TensorProto(name="t"), path, "protobuf")
    with pytest.raises(ValidationError, match="is a model"), output_files(path):
        pass
    assert_weights(zonnx.load(path))


@pytest.mark.parametrize("name", ["t.pb", "t.json", "t.onnx"])
def test_a_tensor_replaces_a_tensor(tmp_path, name):
    for size in 3, 4:
        tensor = TensorProto(dims=[size], data_type=TensorProto.INT64, int64_data=range(size))
        zonnx.save_tensor(tensor, tmp_path / name)
    assert zonnx.load_tensor(tmp_path / name) == tensor


def test_weights_are_not_appended_to_a_model(tmp_path):
    path = put_model(tmp_path)
    model = zonnx.load(path)
    zonnx.convert_model_to_external_data(model, location="m.onnx")
    with pytest.raises(ValidationError, match="is a model"):
        zonnx.write_external_data_tensors(model, tmp_path)
    with pytest.raises(ValidationError, match="is a model"):
        save_external_data(model.graph.initializer[0], tmp_path)
    assert path.read_bytes() == model_bytes()


def test_other_outputs_are_replaced_together_or_not_at_all(tmp_path):
    paths = put(tmp_path / "a", b"old"), tmp_path / "b"
    paths[0].chmod(0o600)
    with pytest.raises(ZeroDivisionError), output_files(*paths) as (first, _):
        first.write_bytes(b"%d" % (1 // 0))
    assert (listing(tmp_path), paths[0].read_bytes()) == (["a"], b"old")
    with output_files(*paths) as stand_ins:
        for path in stand_ins:
            path.write_bytes(b"new")
    assert (listing(tmp_path), paths[0].read_bytes()) == (["a", "b"], b"new")
    assert WINDOWS or stat.S_IMODE(paths[0].stat().st_mode) == 0o600


@linux_only
@both_layouts
def test_access_lists_are_kept(tmp_path, external):
    path = put_model(tmp_path, external)
    lists = {file: grant(file) for file in tmp_path.iterdir()}
    zonnx.save(model_bytes(5), path, save_as_external_data=external)
    assert {file: os.getxattr(file, ACCESS) for file in tmp_path.iterdir()} == lists


@linux_only
def test_a_replaced_file_gains_no_access_list_from_its_folder(tmp_path):
    path = put_model(tmp_path)
    grant(tmp_path, "system.posix_acl_default")
    zonnx.save(model_bytes(5), path)
    assert ACCESS not in os.listxattr(path)


@posix_only
def test_private_weights_stay_private_under_another_name(tmp_path):
    path = put_model(tmp_path, external=True)
    (tmp_path / "m.onnx.data").chmod(0o600)
    save_split(path, max_shard_bytes=SIZE)
    assert {stat.S_IMODE(file.stat().st_mode) for file in tmp_path.glob("*.data")} == {0o600}


@pytest.mark.parametrize("place", ["model/below/deep", "sibling"])
@pytest.mark.parametrize("linked", ["data/w", "data"])
def test_a_model_that_links_to_the_data_keeps_its_weights(tmp_path, place, linked):
    path = put_model(tmp_path / "model", external=True, location="data/w")
    other = put(tmp_path / place / "other.onnx", path.read_bytes())
    (link := other.parent / linked).parent.mkdir(exist_ok=True)
    link.symlink_to(path.parent / linked)
    with pytest.warns(UserWarning, match="other.onnx"):
        zonnx.save(model_bytes(5), path, save_as_external_data=True, location="data/w")
    assert_weights(zonnx.load(other, trust_links=True))
    assert_weights(zonnx.load(path), seed=5)


@pytest.mark.parametrize("name", ["outer.pb", "outer.json", "outer.onnx.bak"])
def test_a_model_of_any_format_in_a_folder_above_keeps_its_weights(tmp_path, name):
    inner = tmp_path / "sub/inner.onnx"
    outer = put_model(tmp_path, external=True, location="sub/w")
    zonnx.save(zonnx.load(outer, load_external_data=False), tmp_path / name)
    put(inner, model_of(external_tensor("w", [1], location="w")))
    outer.unlink()
    with pytest.warns(UserWarning, match=name):
        zonnx.save(model_bytes(5), inner, save_as_external_data=True, location="w")
    assert_weights(zonnx.load(tmp_path / name))


@posix_only
def test_weights_that_leave_a_private_model_stay_private(tmp_path):
    path = put_model(tmp_path)
    path.chmod(0o600)
    zonnx.save(zonnx.load(path), path, save_as_external_data=True)
    assert (tmp_path / "m.onnx.data").stat().st_mode & 0o777 == 0o600


@posix_only
@pytest.mark.parametrize("location", ["m.onnx.data", "w.bin"])
@pytest.mark.parametrize("mode", [0o600, 0o640, 0o644])
def test_weights_that_enter_their_model_stay_private(tmp_path, location, mode):
    path = put_model(tmp_path, external=True, location=location)
    path.chmod(0o644)
    (tmp_path / location).chmod(mode)
    zonnx.save(zonnx.load(path), path)
    assert stat.S_IMODE(path.stat().st_mode) == mode


@posix_only
def test_weights_from_a_subfolder_stay_private(tmp_path):
    path = put_model(tmp_path, external=True, location="sub/w")
    (tmp_path / "sub/w").chmod(0o600)
    zonnx.save(zonnx.load(path), path, save_as_external_data=True)
    assert stat.S_IMODE((tmp_path / "m.onnx.data").stat().st_mode) == 0o600


@posix_only
def test_a_linked_model_in_a_subfolder_does_not_take_new_data(tmp_path):
    link = tmp_path / "out/sub/m.onnx"
    link.parent.mkdir(parents=True)
    link.symlink_to(put_model(tmp_path / "store", external=True, location="w"))
    with pytest.warns(UserWarning, match="is named by"):
        zonnx.save(
            model_bytes(5), tmp_path / "out/new.onnx", save_as_external_data=True, location="sub/w"
        )
    assert_weights(zonnx.load(link))

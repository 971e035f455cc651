"""Names, paths and replaced files work alike on every system."""

import gc
import ntpath
import os
import shutil
import stat
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import PureWindowsPath

import pytest

import zonnx
from tests.support.system import WINDOWS, WINE, windows_only
from tests.support.weighted import (
    SIZE,
    assert_weights,
    both_layouts,
    both_modes,
    entries_of,
    external_tensor,
    listing,
    model_bytes,
    model_of,
    put,
    put_model,
)
from zonnx._core import ValidationError
from zonnx._graph.collector import collector_paused
from zonnx._storage.outputs import output_files
from zonnx.external_data_helper import (
    convert_model_to_external_data,
    set_external_data,
    write_external_data_tensors,
)

pytestmark = pytest.mark.filterwarnings("ignore:the weights are in")


@pytest.fixture
def model():
    return zonnx.load_from_string(model_bytes())


def locations_in(path):
    return [entry["location"] for entry in entries_of(zonnx.load(path, load_external_data=False))]


def is_reserved(name):
    if hasattr(ntpath, "isreserved"):
        return ntpath.isreserved(name)
    return PureWindowsPath(name).is_reserved() or name[-1] in ". " or bool({*name} & {*':?*"<>|'})


@both_modes
@pytest.mark.parametrize(
    "folder", ["Мод 東京 🙂", "/".join(["long" * 25] * 4)], ids=["wide", "long"]
)
def test_any_folder_and_name_will_do(tmp_path, model, folder, mmap):
    (path := tmp_path / folder / "模型 ü🙂.onnx").parent.mkdir(parents=True)
    for _ in range(2):
        zonnx.save(model, path, save_as_external_data=True)
    assert listing(path.parent) == [path.name, f"{path.name}.data"]
    assert set(locations_in(path)) == {f"{path.name}.data"}
    assert_weights(zonnx.load(path, mmap=mmap))

    zonnx.save(model, path, max_shard_bytes=SIZE, location="вес/权重.bin")
    assert locations_in(path) == [f"вес/权重-0000{n}.bin" for n in (1, 2, 3)]
    assert listing(path.parent) == ["вес", path.name]
    zonnx.save(zonnx.load(path, load_external_data=False), copy := tmp_path / "é.onnx")
    assert_weights(zonnx.load(copy, mmap=mmap))


@pytest.mark.parametrize("relative", [False, True])
def test_a_temporary_name_may_pass_the_length_that_windows_allows(tmp_path, monkeypatch, relative):
    longest = 259
    (folder := tmp_path / ("f" * (longest - 15 - len(str(tmp_path))))).mkdir()
    monkeypatch.chdir(tmp_path)
    given = folder.relative_to(tmp_path) if relative else folder
    for seed in 4, 5:
        zonnx.save(model_bytes(seed), given / "m.onnx", save_as_external_data=True)
        with output_files(given / "out") as (stand_in,):
            assert len(os.path.abspath(stand_in)) > longest
            # Wine has no such limit, so only the spelling can tell.
            assert str(stand_in).startswith("\\\\?\\") == WINDOWS
            stand_in.write_text(str(seed))
    with pytest.raises(KeyboardInterrupt), output_files(given / "out"):
        raise KeyboardInterrupt
    assert listing(folder) == ["m.onnx", "m.onnx.data", "out"]
    assert (folder / "out").read_text() == "5"
    assert_weights(zonnx.load(folder / "m.onnx"), seed=5)


def test_errors_spell_a_path_as_it_is(tmp_path):
    with pytest.raises(zonnx.DecodeError, match="東京"):
        zonnx.load(put(tmp_path / "東京.onnx", b"<html>"))
    with pytest.raises(FileNotFoundError) as failure:
        zonnx.save(model_bytes(), path := tmp_path / "🙂" / "m.onnx")
    assert failure.value.filename == str(path)


@pytest.mark.parametrize("by_marks", [False, True])
@pytest.mark.parametrize(
    "names",
    [
        ["aux.weight", "NUL", "com1 .b"],
        ["a:0", "a?0", "a*0"],
        ["w.", "w ", "w"],
        ["Wa", "wA", "wa"],
    ],
    ids=["devices", "characters", "endings", "case"],
)
def test_files_named_after_tensors_are_valid_and_distinct_on_windows(
    tmp_path, model, names, by_marks
):
    for tensor, name in zip(model.graph.initializer, names, strict=True):
        tensor.name = name
    if by_marks:
        convert_model_to_external_data(model, all_tensors_to_one_file=False)
    path = tmp_path / "m.onnx"
    zonnx.save(model, path, save_as_external_data=not by_marks, all_tensors_to_one_file=False)
    locations = locations_in(path)
    assert not any(map(is_reserved, locations))
    assert len({location.lower() for location in locations}) == 3
    assert_weights(zonnx.load(path))


@pytest.mark.parametrize("apart", [False, True], ids=["save", "write_external_data_tensors"])
def test_marks_that_differ_in_case_lose_no_weights(tmp_path, model, apart):
    for tensor, location in zip(model.graph.initializer, ["w", "W", "w"], strict=True):
        set_external_data(tensor, location)
    if apart:
        write_external_data_tensors(model, str(tmp_path))
    zonnx.save(model, tmp_path / "m.onnx")
    assert_weights(zonnx.load(tmp_path / "m.onnx"))


def test_a_model_that_spells_the_data_in_another_case_keeps_it(tmp_path):
    other = put_model(tmp_path, external=True, location="M.ONNX.DATA").rename(tmp_path / "o.onnx")
    path = put_model(tmp_path, external=True)
    zonnx.save(model_bytes(5), path, save_as_external_data=True)
    assert_weights(zonnx.load(other))
    assert_weights(zonnx.load(path), seed=5)


@pytest.mark.parametrize("shard", [None, SIZE], ids=["data_replaced", "data_removed"])
@both_layouts
def test_a_mapped_model_is_saved_over_and_lives_on(tmp_path, external, shard):
    path = put_model(tmp_path, external)
    mapped = zonnx.load(path, mmap=True)
    zonnx.save(model_bytes(5), path, save_as_external_data=True, max_shard_bytes=shard)
    assert_weights(zonnx.load(path), seed=5)
    assert_weights(mapped)
    zonnx.save(mapped, path)
    del mapped
    gc.collect()
    assert listing(tmp_path) == ["m.onnx"]
    assert_weights(zonnx.load(path))


def test_saves_to_one_path_take_turns(tmp_path):
    path = put_model(tmp_path, external=True)

    def save(seed):
        model = zonnx.load_from_string(model_bytes(seed))
        model.model_version = seed
        zonnx.save(model, path, save_as_external_data=True)

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(save, range(9)))
    found = zonnx.load(path)
    assert_weights(found, found.model_version)


@windows_only
@pytest.mark.parametrize(
    ("location", "cause"),
    [
        ("C:w", "absolute"),
        (r"\\server\share\w", "absolute"),
        (r"\\?\C:\w", "absolute"),
        (r"\\.\NUL", "absolute"),
        ("NUL", "device"),
        ("sub/con.bin", "device"),
        ("COM\u00b9 .data", "device"),
        ("aux/w", "device"),
        ("other.txt:hidden", "stream"),
        ("m.onnx::$DATA", "stream"),
        ("m.onnx.", "ends in a dot"),
        (".. /w", "ends in a dot or a space"),
        ("w*", "character"),
    ],
)
def test_a_location_that_is_no_plain_file_on_windows_is_refused(tmp_path, model, location, cause):
    path = put(tmp_path / "in.onnx", model_of(external_tensor("w", [1], location=location)))
    for use in zonnx.load, zonnx.checker.check_model:
        with pytest.raises(ValidationError, match=cause):
            use(path)
    set_external_data(model.graph.initializer[0], location)
    with pytest.raises(ValidationError, match=cause):
        zonnx.save(model, tmp_path / "m.onnx")
    assert listing(tmp_path) == ["in.onnx"]


@pytest.mark.parametrize("way", ["save", "convert", "mark"])
def test_a_location_is_stored_with_the_standards_separator(tmp_path, model, way):
    location, options = os.path.join("weights", "w.bin"), {}
    if way == "save":
        options = {"save_as_external_data": True, "location": location}
    elif way == "convert":
        convert_model_to_external_data(model, location=location)
    else:
        for tensor in model.graph.initializer:
            set_external_data(tensor, location)
    zonnx.save(model, path := tmp_path / "m.onnx", **options)
    assert set(locations_in(path)) == {"weights/w.bin"}
    assert_weights(zonnx.load(path))


@pytest.mark.parametrize(
    "use",
    [
        lambda path: zonnx.shape_inference.infer_shapes_path(path),
        lambda path: zonnx.utils.extract_model(path, path.with_name("part.onnx"), ["x"], ["y"]),
        lambda path: zonnx.checker.check_model(path, full_check=True),
        lambda path: zonnx.analysis.summary(model=path),
        lambda path: zonnx.analysis.diff(zonnx.load(path), path),
        lambda path: zonnx.simplify(path),
    ],
    ids=["infer", "extract", "check", "summary", "diff", "simplify"],
)
@both_layouts
def test_a_models_folder_can_be_removed_after_a_call_with_its_path(tmp_path, external, use):
    model = zonnx.parser.parse_model(
        '<ir_version: 10, opset_import: ["": 21]> g (float[N] x) => (float[N] y) { y = Add(x, w) }'
    )
    model.graph.initializer.add(name="w", data_type=1, dims=[SIZE], raw_data=b"weig" * SIZE)
    (folder := tmp_path / "model").mkdir()
    zonnx.save(model, folder / "m.onnx", save_as_external_data=external)
    with collector_paused():
        use(folder / "m.onnx")
        shutil.rmtree(folder)
    assert not listing(tmp_path)


@pytest.mark.skipif(WINDOWS, reason="these are no files' names there")
@pytest.mark.parametrize("location", ["conv:0", "aux.weight"])
def test_elsewhere_such_a_location_is_a_plain_file(tmp_path, location):
    assert_weights(zonnx.load(put_model(tmp_path, external=True, location=location)))


@pytest.mark.skipif(not WINDOWS or WINE, reason="only Windows itself has junctions")
def test_a_junction_does_not_lead_out_of_the_folder(tmp_path, model):
    inside = put_model(tmp_path / "model", external=True, location="out/w")
    outside = shutil.move(inside.with_name("out"), tmp_path / "outside")
    subprocess.run(["cmd", "/c", "mklink", "/j", inside.with_name("out"), outside], check=True)
    with pytest.raises(ValidationError, match="outside"):
        zonnx.load(inside)
    with pytest.raises(ValidationError, match="outside"):
        zonnx.save(model, inside, save_as_external_data=True, location="out/new")
    assert_weights(zonnx.load(inside, trust_links=True))


@windows_only
def test_the_data_cannot_take_the_models_name_in_another_case(tmp_path, model):
    with pytest.raises(ValidationError, match="the model's own file"):
        zonnx.save(model, tmp_path / "é.onnx", save_as_external_data=True, location="É.ONNX")


@windows_only
@both_layouts
def test_a_model_that_another_program_locks_stays_whole(tmp_path, external):
    path = put_model(tmp_path, external)
    before = listing(tmp_path)
    with open(path, "rb"), pytest.raises(PermissionError, match=r"m\.onnx"):
        zonnx.save(model_bytes(5), path, save_as_external_data=external)
    assert listing(tmp_path) == before
    assert_weights(zonnx.load(path))


@windows_only
def test_a_read_only_model_is_not_replaced(tmp_path):
    os.chmod(path := put_model(tmp_path), stat.S_IREAD)
    with pytest.raises(PermissionError, match=r"m\.onnx"):
        zonnx.save(model_bytes(5), path)
    assert_weights(zonnx.load(path))


def test_another_kind_of_output_replaces_a_mapped_file(tmp_path):
    from zonnx._storage.files import load_message

    zonnx.save_tensor(zonnx.TensorProto(raw_data=bytes(SIZE)), path := tmp_path / "tensor")
    mapped = load_message(zonnx.TensorProto, path, mmap=True)
    with output_files(path) as (stand_in,):
        stand_in.write_bytes(b"new")
    assert (path.read_bytes(), mapped.raw_data) == (b"new", bytes(SIZE))

"""Tensors that were never loaded keep their weights, wherever their model is saved."""

import copy
import io
import os
import pickle
import shutil

import numpy as np
import pytest

import zonnx
from tests.support.weighted import (
    COUNT,
    SIZE,
    arrays_of,
    assert_weights,
    entries_of,
    external_tensor,
    listing,
    model_bytes,
    model_of,
    put,
    put_model,
    weights,
)
from zonnx import ir, numpy_helper
from zonnx._core import ValidationError
from zonnx.external_data_helper import save_external_data, set_external_data
from zonnx.reference import ReferenceEvaluator


def unloaded(path, **options):
    return zonnx.load(path, load_external_data=False, **options)


@pytest.fixture
def source(tmp_path):
    return put_model(tmp_path / "source", external=True)


@pytest.fixture
def target(tmp_path):
    (tmp_path / "target").mkdir()
    return tmp_path / "target" / "m.onnx"


@pytest.mark.parametrize("location", ["m.onnx.data", "a/b/w"])
@pytest.mark.parametrize("occupied", [False, True])
def test_they_follow_under_the_same_locations(tmp_path, target, location, occupied):
    source = put_model(tmp_path / "source", True, location=location)
    if occupied:
        put_model(target.parent, True, seed=5, location=location)
    zonnx.save(model := unloaded(source), target)
    assert target.read_bytes() == source.read_bytes() == model.SerializeToString()
    assert_weights(zonnx.load(target))


def moved_into_a_new_model(model):
    graph = zonnx.helper.make_graph([], "g", [], [], model.graph.initializer)
    return zonnx.helper.make_model(graph)


@pytest.mark.parametrize(
    "pass_on",
    [copy.deepcopy, moved_into_a_new_model, lambda m: ir.to_proto(ir.from_proto(m, typed=False))],
    ids=["copy", "helper", "ir"],
)
def test_copies_follow_too(source, target, pass_on):
    zonnx.save(pass_on(unloaded(source)), target)
    assert_weights(zonnx.load(target))


def test_they_follow_from_a_relative_path_after_a_change_of_folder(source, target, monkeypatch):
    monkeypatch.chdir(source.parent)
    model = unloaded("m.onnx")
    monkeypatch.chdir(target.parent)
    zonnx.save(model, "m.onnx")
    assert_weights(zonnx.load(target))


def test_the_same_bytes_are_not_written_again(source, target):
    data = shutil.copy(source.with_name("m.onnx.data"), target.with_name("m.onnx.data"))
    before = data.stat()
    zonnx.save(unloaded(source), target)
    assert (listing(target.parent), data.stat().st_ino) == (["m.onnx", data.name], before.st_ino)


def test_only_the_models_own_weights_follow(source, target):
    model = unloaded(source)
    del model.graph.initializer[0]
    zonnx.save(model, target)
    assert target.with_name("m.onnx.data").stat().st_size < 2 * SIZE + 4096
    np.testing.assert_array_equal(arrays_of(zonnx.load(target)), weights()[1:])


def test_tied_weights_follow_once(tmp_path, target):
    put(tmp_path / "w", weights()[0].tobytes())
    tensors = (external_tensor(name, [COUNT], location="w") for name in "ab")
    zonnx.save(unloaded(put(tmp_path / "m.onnx", model_of(*tensors))), target)
    assert target.with_name("w").stat().st_size == SIZE
    np.testing.assert_array_equal(arrays_of(zonnx.load(target)), weights()[:1] * 2)


@pytest.mark.filterwarnings("ignore:the weights are in")
@pytest.mark.parametrize("in_place", [False, True])
def test_tensors_from_two_files_of_one_name_keep_their_own_bytes(
    tmp_path, source, target, in_place
):
    model, other = unloaded(source), unloaded(put_model(tmp_path / "other", True, seed=5))
    model.graph.initializer.extend(other.graph.initializer)
    model.graph.initializer.append(numpy_helper.from_array(weights(9)[0]))
    zonnx.save(model, path := source if in_place else target, save_as_external_data=True)
    wanted = weights() + weights(5) + weights(9)[:1]
    np.testing.assert_array_equal(arrays_of(zonnx.load(path)), wanted)


def test_a_neighbours_file_of_the_same_name_is_left_alone(source, target):
    other = put_model(target.parent, True, seed=5).rename(target.with_name("other.onnx"))
    with pytest.warns(UserWarning, match=r"m\.onnx-v2\.data"):
        zonnx.save(unloaded(source), target)
    assert_weights(zonnx.load(target))
    assert_weights(zonnx.load(other), seed=5)


def test_a_file_that_the_save_avoided_is_not_loaded_afterwards(source, target):
    put_model(target.parent, True, seed=5).rename(target.with_name("other.onnx"))
    model = unloaded(source)
    for _ in range(2):
        with pytest.warns(UserWarning, match=r"m\.onnx-v2\.data"):
            zonnx.save(model, target)
    with pytest.raises(ValidationError, match=r"saved in 'm\.onnx-v2\.data'"):
        zonnx.load_external_data_for_model(model, target.parent)
    zonnx.load_external_data_for_model(model, source.parent)
    assert_weights(model)


def test_no_hidden_file_is_planted(tmp_path, target):
    zonnx.save(unloaded(put_model(tmp_path / "source", True, location=".ssh/keys")), target)
    assert not target.with_name(".ssh").exists()
    assert_weights(zonnx.load(target))


def test_weights_that_were_saved_over_are_not_taken_for_the_old_ones(source):
    model = unloaded(source)
    for seed in 5, 6:  # the second file may get the first one's inode
        zonnx.save(model_bytes(seed), source, save_as_external_data=True)
        with pytest.raises(ValidationError, match="replaced after the model was loaded"):
            zonnx.save(model, source)
        with pytest.raises(ValidationError, match="replaced after the model was loaded"):
            zonnx.load_external_data_for_model(model, source.parent)
        assert_weights(zonnx.load(source), seed)


def test_weights_that_are_gone_are_missed(source, target):
    model = unloaded(source)
    shutil.rmtree(source.parent)
    with pytest.warns(UserWarning, match="lacks its weights"):
        zonnx.save(model, target)
    put_model(target.parent, True, seed=5)
    with pytest.raises(ValidationError, match="another model's weights"):
        zonnx.save(model, target)


@pytest.mark.parametrize("layout", [{}, {"max_shard_bytes": 1 << 20}])
def test_a_model_that_lacks_its_weights_does_not_replace_one_that_has_them(source, layout):
    model = unloaded(source)
    zonnx.save(zonnx.load(source), source, **layout)
    with pytest.raises(ValidationError, match="lacks its weights would replace"):
        zonnx.save(model, source)
    assert_weights(zonnx.load(source))


@pytest.mark.parametrize(
    "parse",
    [
        zonnx.load_from_string,
        lambda data: zonnx.load(io.BytesIO(data)),
        lambda data: copy.deepcopy(zonnx.ModelProto.FromString(data)),
        lambda data: zonnx.load_from_string(str(zonnx.load_from_string(data)), "textproto"),
    ],
)
def test_nor_does_one_that_came_from_bytes(source, parse):
    model = parse(source.read_bytes())
    zonnx.save(zonnx.load(source), source)
    with pytest.raises(ValidationError, match=r"would replace.*'m\.onnx\.data' is missing"):
        zonnx.save(model, source)
    assert_weights(zonnx.load(source))


def test_a_caller_who_sets_a_location_may_put_the_file_there_afterwards(source):
    model = unloaded(source)
    for tensor in model.graph.initializer:
        tensor.external_data[0].value = "renamed.bin"
    zonnx.save(model, source)
    source.with_name("m.onnx.data").rename(source.with_name("renamed.bin"))
    assert_weights(zonnx.load(source))


def test_nor_one_in_a_text_format(source):
    model, text = unloaded(source), source.with_suffix(".textproto")
    zonnx.save(zonnx.load(source), text)
    source.with_name("m.onnx.data").unlink()
    with pytest.raises(ValidationError, match="lacks its weights would replace"):
        zonnx.save(model, text)


def test_a_model_that_lacks_its_weights_may_replace_itself(source):
    model = unloaded(source)
    source.with_name("m.onnx.data").unlink()
    with pytest.warns(UserWarning, match="lacks its weights"):
        zonnx.save(model, source)


def test_a_data_file_that_the_caller_moved_is_found(source, target):
    model = unloaded(source)
    source.with_name("m.onnx.data").rename(target.with_name("m.onnx.data"))
    zonnx.save(model, target)
    assert_weights(zonnx.load(target))


def test_so_is_a_copy_of_one_that_was_then_deleted(source, target):
    model = unloaded(source)
    shutil.copyfile(source.with_name("m.onnx.data"), target.with_name("m.onnx.data"))
    shutil.rmtree(source.parent)
    zonnx.save(model, target)
    assert_weights(zonnx.load(target))


def test_also_where_it_has_replaced_the_data_of_an_earlier_run(source, target):
    os.utime(put_model(target.parent, True, seed=5), (1e9, 1e9))
    test_so_is_a_copy_of_one_that_was_then_deleted(source, target)


def test_and_a_copy_of_the_whole_folder(source, target):
    for file in source.parent.iterdir():
        os.utime(file, (1e9, 1e9 + 0.5))
    model = unloaded(source)
    for file in source.parent.iterdir():  # as copytree does, which wine cannot run
        shutil.copystat(file, shutil.copy(file, target.parent))
    shutil.rmtree(source.parent)
    zonnx.save(model, target)
    assert_weights(zonnx.load(target))


def test_they_outlive_their_file_once_they_have_been_saved(tmp_path, source, target):
    model = unloaded(source)
    zonnx.save(model, target)
    shutil.rmtree(source.parent)
    for path in target, target, tmp_path / "third.onnx":
        zonnx.save(model, path)
        assert_weights(zonnx.load(path))


def test_but_not_those_that_the_save_left_out(source, target):
    whole = unloaded(source)
    part = copy.deepcopy(whole)
    del part.graph.initializer[0]
    zonnx.save(part, target)
    shutil.rmtree(source.parent)
    with pytest.raises(ValidationError, match="another model's weights"):
        zonnx.save(whole, target)


def test_a_copy_that_was_written_over_is_not_taken(tmp_path, source, target):
    model = unloaded(source)
    zonnx.save(model, target)
    shutil.rmtree(source.parent)
    (data := target.with_name("m.onnx.data")).write_bytes(bytes(data.stat().st_size))
    os.utime(data, (1e9, 1e9))
    with pytest.warns(UserWarning, match="lacks its weights"):
        zonnx.save(model, tmp_path / "third.onnx")


def test_weights_that_were_copied_over_theirs_do_not_follow(tmp_path, source, target):
    os.utime(data := source.with_name("m.onnx.data"), (1e9, 1e9))
    model = unloaded(source)
    shutil.copyfile(put_model(tmp_path / "other", True, seed=5).with_name(data.name), data)
    for each in model, pickle.loads(pickle.dumps(model)):
        # Where a file's time of creation follows its writing, it counts as another file.
        with pytest.warns(UserWarning, match="(written to|replaced) after the model was loaded"):
            zonnx.save(each, target)
        assert listing(target.parent) == ["m.onnx"]


def test_one_time_for_all_files_makes_no_copy(source, target):
    os.utime(source.with_name("m.onnx.data"), (1e9, 1e9))
    model = unloaded(source)
    put_model(target.parent, True, seed=5)
    os.utime(target.with_name("m.onnx.data"), (1e9, 1e9))
    shutil.rmtree(source.parent)
    with pytest.raises(ValidationError, match="another model's weights"):
        zonnx.save(model, target.with_name("edited.onnx"))


def test_a_pickled_model_knows_that_its_file_is_gone(tmp_path, source, target):
    model = unloaded(source)
    before = pickle.dumps(model)
    zonnx.save(model, tmp_path / "kept.onnx")
    put_model(target.parent, True, seed=5)
    shutil.rmtree(source.parent)
    with pytest.raises(ValidationError, match="another model's weights"):
        zonnx.save(pickle.loads(before), target.with_name("edited.onnx"))
    zonnx.save(pickle.loads(pickle.dumps(model)), target)
    assert_weights(zonnx.load(target))


def test_a_pickled_model_knows_when_its_file_was_replaced(source, target):
    os.utime(source.with_name("m.onnx.data"), (1e9, 1e9))
    pickled = pickle.dumps(unloaded(source))
    zonnx.save(model_bytes(5), source, save_as_external_data=True)
    with pytest.raises(ValidationError, match="replaced after the model was loaded"):
        zonnx.save(pickle.loads(pickled), source.with_name("old.onnx"))


def test_new_weights_in_the_place_of_their_file_are_not_taken_for_a_copy(source):
    os.utime(data := source.with_name("m.onnx.data"), (1e9, 1e9))
    model = unloaded(source)
    source.unlink()
    put(source.with_name("new"), np.concatenate(weights(5)).tobytes()).replace(data)
    with pytest.raises(ValidationError, match="another model's weights"):
        zonnx.save(model, source.with_name("edited.onnx"))


@pytest.mark.parametrize("is_linked", [False, True])
def test_but_a_leftover_of_that_name_is_not_taken_for_it(tmp_path, source, target, is_linked):
    put_model(target.parent, True, seed=5).unlink()
    os.utime(target.with_name("m.onnx.data"), (1e9, 1e9))
    model = unloaded(source)
    if is_linked:
        os.link(source.with_name("m.onnx.data"), tmp_path / "backup")
    else:
        shutil.rmtree(source.parent)
    with pytest.raises(ValidationError, match="another model's weights"):
        zonnx.save(model, target)


@pytest.mark.parametrize("location", ["{}/m.onnx.data", "../source/m.onnx.data", "../later.bin"])
def test_a_location_that_zonnx_would_not_read_costs_no_data(source, location):
    model = unloaded(source)
    for tensor in model.graph.initializer:
        tensor.external_data[0].value = location.format(source.parent)
    zonnx.save(model, source)
    zonnx.save(unloaded(source), source)
    assert listing(source.parent) == ["m.onnx", "m.onnx.data"]


@pytest.mark.parametrize("through_bytes", [False, True])
def test_a_program_may_write_its_own_data_over_an_older_layout(source, through_bytes):
    wanted = np.arange(4 * COUNT, dtype=np.float32)
    model = zonnx.helper.make_model(zonnx.GraphProto(initializer=[numpy_helper.from_array(wanted)]))
    set_external_data(tensor := model.graph.initializer[0], "m.onnx.data", 0, wanted.nbytes)
    source.with_name("m.onnx.data").write_bytes(tensor.raw_data)
    tensor.ClearField("raw_data")
    zonnx.save(model.SerializeToString() if through_bytes else model, source)
    np.testing.assert_array_equal(arrays_of(zonnx.load(source)), [wanted])


def test_marks_say_where_a_save_put_their_tensors(target):
    model = zonnx.load_from_string(model_bytes())
    zonnx.convert_model_to_external_data(model, location="w")
    for _ in range(2):
        zonnx.save(model, target)
        assert entries_of(model) == entries_of(unloaded(target))
    zonnx.load_external_data_for_model(model, target.parent)
    assert_weights(model)


@pytest.mark.filterwarnings("ignore:the weights are in")
def test_each_save_tries_the_location_that_was_marked(tmp_path, target):
    model = zonnx.load_from_string(model_bytes())
    zonnx.convert_model_to_external_data(model, location="w")
    for name in "abc":
        zonnx.save(model, target.with_name(name))
    assert listing(target.parent) == ["a", "b", "c", "w", "w-v2", "w-v3"]
    zonnx.save(model, tmp_path / "m.onnx")
    assert listing(tmp_path) == ["m.onnx", "target", "w"]


def test_links_follow_only_if_they_are_trusted(tmp_path, source, target):
    data = source.with_name("m.onnx.data")
    data.symlink_to(data.rename(tmp_path / "secret"))
    with pytest.warns(UserWarning, match="trust_links"):
        zonnx.save(unloaded(source), target)
    assert listing(target.parent) == ["m.onnx"]
    zonnx.save(unloaded(source, trust_links=True), target)
    assert_weights(zonnx.load(target))


def test_a_tensor_that_was_pointed_elsewhere_is_taken_at_its_word(source, target):
    model = unloaded(source)
    for tensor, array in zip(model.graph.initializer, weights(5), strict=True):
        tensor.raw_data = array.tobytes()
        set_external_data(tensor, "m.onnx.data")
        save_external_data(tensor, target.parent)
        tensor.ClearField("raw_data")
    zonnx.save(model, target)
    assert entries_of(unloaded(target)) == entries_of(model)
    assert_weights(zonnx.load(target), seed=5)


def test_they_survive_an_addition_to_their_file(source, target):
    model = unloaded(source)
    model.graph.initializer.append(numpy_helper.from_array(weights(5)[0]))
    set_external_data(model.graph.initializer[-1], "m.onnx.data")
    zonnx.write_external_data_tensors(model, source.parent)
    for path in source, target:
        zonnx.save(model, path)
        np.testing.assert_array_equal(arrays_of(zonnx.load(path)), weights() + weights(5)[:1])


@pytest.mark.parametrize("part", ["model", "graph", "tensors"])
def test_a_pickle_remembers_its_folder(source, target, part):
    def repickled(message):
        return pickle.loads(pickle.dumps(message))

    model = unloaded(source)
    if part == "model":
        model = repickled(model)
    else:
        for message in [model.graph] if part == "graph" else model.graph.initializer:
            message.CopyFrom(repickled(message))
    put_model(target.parent, external=True, seed=5)
    zonnx.save(model, target)
    assert_weights(zonnx.load(target))


@pytest.mark.parametrize("part", ["model", "graph", "tensors", "bytes"])
def test_serialised_bytes_remember_their_folder(source, target, part):
    model = unloaded(source)
    parts = {"model": [model], "graph": [model.graph], "tensors": model.graph.initializer}
    for message in parts.get(part, []):
        message.ParseFromString(message.SerializeToString())
    put_model(target.parent, external=True, seed=5)
    zonnx.save(model.SerializeToString() if part == "bytes" else model, target)
    assert_weights(zonnx.load(target))


@pytest.mark.parametrize("copied", [copy.copy, copy.deepcopy])
def test_copies_of_those_bytes_remember_it_too(source, target, copied):
    put_model(target.parent, external=True, seed=5)
    zonnx.save(copied(unloaded(source).SerializeToString()), target)
    assert_weights(zonnx.load(target))


def in_node(tensor):
    return zonnx.helper.make_node("Constant", [], ["c"], value=tensor)


@pytest.mark.parametrize(
    ("wrap", "unwrap"),
    [
        (lambda t: zonnx.helper.make_attribute("value", t), lambda m: m.t),
        (in_node, lambda m: m.attribute[0].t),
        (lambda t: zonnx.FunctionProto(node=[in_node(t)]), lambda m: m.node[0].attribute[0].t),
        (
            lambda t: zonnx.FunctionProto(attribute_proto=in_node(t).attribute),
            lambda m: m.attribute_proto[0].t,
        ),
        (lambda t: zonnx.SparseTensorProto(values=t), lambda m: m.values),
        (
            lambda t: zonnx.TrainingInfoProto(algorithm=zonnx.GraphProto(initializer=[t])),
            lambda m: m.algorithm.initializer[0],
        ),
    ],
    ids=["attribute", "node", "function", "default", "sparse", "training"],
)
def test_a_pickle_of_any_part_remembers_its_folder(source, target, wrap, unwrap):
    model = unloaded(source)
    for tensor in model.graph.initializer:
        tensor.CopyFrom(unwrap(pickle.loads(pickle.dumps(wrap(tensor)))))
    put_model(target.parent, external=True, seed=5)
    zonnx.save(model, target)
    assert_weights(zonnx.load(target))


def unloaded_adder(folder, addend, *, in_function):
    """Two of these differ only in their data files."""
    body = "{ c = Constant<value = float[1] {0}>() y = Add(x, c) }"
    function = f'<domain: "my", opset_import: ["": 21]> F (x) => (y) {body}'
    model = zonnx.parser.parse_model(
        '<ir_version: 10, opset_import: ["": 21, "my": 1]> g (float[256] x) => (float[256] y) '
        + (f"{{ y = my.F(x) }} {function}" if in_function else body)
    )
    constant = (model.functions[0] if in_function else model.graph).node[0]
    constant.attribute[0].t.CopyFrom(zonnx.numpy_helper.from_array(np.full(256, addend, "f4")))
    folder.mkdir()
    zonnx.save(model, folder / "m.onnx", save_as_external_data=True, convert_attribute=True)
    return unloaded(folder / "m.onnx")


@pytest.mark.filterwarnings("ignore:the weights are in")
def test_constants_from_two_folders_are_not_duplicates(tmp_path, target):
    pair = (unloaded_adder(tmp_path / str(n), n, in_function=False) for n in (1, 2))
    merged = zonnx.compose.merge_models(*pair, [("y", "x")], prefix1="a", prefix2="b")
    zonnx.save(zonnx.simplify(merged), target)
    (result,) = ReferenceEvaluator(zonnx.load(target)).run(None, {"ax": np.zeros(256, "f4")})
    assert (result == 3).all()


def test_functions_from_two_folders_are_not_one(tmp_path):
    first, second = (unloaded_adder(tmp_path / str(n), n, in_function=True) for n in (1, 2))
    second = zonnx.compose.add_prefix(second, "b", rename_functions=False)
    with pytest.raises(ValueError, match="different functions named 'F'"):
        zonnx.compose.merge_models(first, second, [("y", "bx")])


def test_such_bytes_are_like_any_others(source):
    model = unloaded(source)
    serialized = model.SerializeToString()
    model.graph.name = "changed later"
    assert serialized == source.read_bytes() == pickle.loads(pickle.dumps(serialized))
    assert b"zonnx" not in pickle.dumps(serialized)
    assert zonnx.load_from_string(serialized) == unloaded(source)
    assert model.MergeFromString(serialized) == len(serialized)
    assert len(model.graph.initializer) == 2 * len(weights())


def test_a_parsed_model_is_saved_in_place_but_not_over_other_tensors(source):
    zonnx.save(zonnx.load_from_string(source.read_bytes()), source)
    for count, name in (COUNT + 1, "m.onnx"), (COUNT // 2, "m.onnx"), (COUNT // 2, "beside.onnx"):
        stranger = model_of(external_tensor("w", [count], location="m.onnx.data"))
        with pytest.raises(ValidationError, match="another model's weights: tensor 'w'"):
            zonnx.save(stranger, source.with_name(name))
    assert_weights(zonnx.load(source))

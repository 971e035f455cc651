import random
import warnings

import numpy as np
import onnx
import pytest
from hypothesis import given
from hypothesis import strategies as st

import zonnx
from tests.support import random_messages
from tests.support.node_cases import node_cases
from zonnx import AttributeProto, TensorProto, helper, numpy_helper, parser, printer
from zonnx._core import MAX_DEPTH
from zonnx._storage.element_types import BY_CODE
from zonnx._text.errors import PARSE_ERRORS

pytestmark = pytest.mark.filterwarnings("ignore:The onnxtxt format", "ignore:saving in")

FORMATS = ["json", "textproto", "onnxtxt"]


def write(message, form, library=zonnx):
    return library.serialization.registry.get(form).serialize_proto(message)


def read(text, form, cls, library=zonnx):
    return library.serialization.registry.get(form).deserialize_proto(text, cls())


def canonical(message):
    """Bytes that are equal for equal computations: no empty strings, and raw tensors only."""
    pending = [message := getattr(zonnx, type(message).__name__).FromString(bytes_of(message))]
    while pending:
        part = pending.pop()
        if isinstance(part, TensorProto):
            part.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(part), part.name))
        for field, value in part.ListFields():
            if field.name == "doc_string" or (field.type == field.TYPE_STRING and value == ""):
                part.ClearField(field.name)
            elif field.message_type:
                pending += value if field.is_repeated else [value]
    return bytes_of(message)


def bytes_of(message):
    return message.SerializeToString()


def assert_both_libraries_read(message, form):
    same = canonical if form == "onnxtxt" else bytes_of
    text = write(message, form)
    assert same(read(text, form, type(message))) == same(message)
    assert same(read(text, form, getattr(onnx, type(message).__name__), onnx)) == same(message)


@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.parametrize("step", [20, pytest.param(1, marks=pytest.mark.slow)])
def test_node_cases_cross_between_the_libraries(form, step):
    same = canonical if form == "onnxtxt" else bytes_of
    for case in node_cases()[::step]:
        assert_both_libraries_read(case.model, form)
        theirs = write(onnx.load_from_string(case.encoded), form, onnx)
        if b"..." not in theirs or form != "onnxtxt":  # onnx leaves out some types' values
            assert same(zonnx.load_from_string(theirs, form)) == same(case.model), case.name


@pytest.mark.parametrize("form", ["json", "textproto"])
def test_any_message_comes_back_as_the_same_bytes_or_saving_says_why_not(form):
    exact = 0
    for seed in random_messages.seeds(600):
        rng = random.Random(seed)
        name = rng.choice(sorted(random_messages.MESSAGES))
        cls = zonnx._core.message_types[name]
        message = cls.FromString(random_messages.encoding(rng, name))
        with warnings.catch_warnings(record=True, action="always") as said:
            try:
                text = write(message, form)
            except ValueError as error:
                assert form == "json" and "not UTF-8" in str(error)
                continue
        is_exact = bytes_of(read(text, form, cls)) == bytes_of(message)
        assert is_exact != bool(said), seed
        exact += is_exact
    assert exact > 300


@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.parametrize("count", [0, 5, 301])
@pytest.mark.parametrize("code", [code for code in BY_CODE if code != TensorProto.STRING])
def test_every_element_type_is_exact(code, count, form):
    element = BY_CODE[code]
    codes = np.random.default_rng(code).bytes(count * element.dtype.itemsize)
    bits = 1 if element.kind == "bool" else min(element.bits, 8)
    array = (np.frombuffer(codes, np.uint8) & ((1 << bits) - 1)).view(element.dtype)
    if element.field in ("float_data", "double_data"):
        array[np.isnan(array)] = np.nan
    raw = numpy_helper.from_array(array, "raw")
    typed = parser.parse_graph(printer.to_text(zonnx.GraphProto(initializer=[raw]))).initializer[0]
    assert numpy_helper.to_array(typed).tobytes() == array.tobytes()
    assert_both_libraries_read(zonnx.GraphProto(name="g", initializer=[raw, typed]), form)


@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.parametrize("repeats", [1, 9, 9000])
def test_awkward_floats_are_exact(form, repeats):
    # Going through a double rounds the shortest spelling of the last one the wrong way.
    values = [-0.0, np.inf, -np.inf, np.nan, 1e-45, -3.4028234e38, 16777215, 7.0385307e-26]
    tensors = [
        TensorProto(name="f", data_type=1, dims=[8 * repeats], float_data=values * repeats),
        TensorProto(name="d", data_type=11, dims=[8], double_data=values),
    ]
    node = helper.make_node("A", [], ["y"], floats=values * min(repeats, 9))
    assert_both_libraries_read(zonnx.GraphProto(name="g", node=[node], initializer=tensors), form)


names = st.text(min_size=1) | st.sampled_from(["float", "inf", "a/b:0", "past + 1", "a\r\nb", "1"])
floats = st.floats(width=32, allow_nan=False)
integers = st.integers(-(2**63), 2**63 - 1)
shapes = st.none() | st.lists(st.none() | names | integers, max_size=3)
types = st.recursive(
    st.builds(helper.make_tensor_type_proto, st.sampled_from(list(BY_CODE)), shapes),
    lambda inner: (
        st.builds(helper.make_sequence_type_proto, inner)
        | st.builds(helper.make_optional_type_proto, inner)
        | st.builds(helper.make_map_type_proto, st.just(TensorProto.INT64), inner)
    ),
    max_leaves=2,
)
values = st.builds(helper.make_value_info, names, types) | st.builds(
    zonnx.ValueInfoProto, name=names
)
attributes = st.builds(
    helper.make_attribute,
    names,
    st.one_of(
        *(floats, integers, names, types),
        *(st.lists(each, min_size=1, max_size=3) for each in (floats, integers, names)),
    ),
)
nodes = st.builds(
    zonnx.NodeProto,
    **dict.fromkeys(["op_type", "name", "domain", "overload"], names),
    **dict.fromkeys(["input", "output"], st.lists(names | st.just(""), max_size=3)),
    attribute=st.lists(attributes, max_size=2),
)
graphs = st.builds(
    zonnx.GraphProto,
    name=names,
    node=st.lists(nodes, max_size=2),
    **dict.fromkeys(["input", "output", "value_info"], st.lists(values, max_size=2)),
)


@given(graphs)
def test_any_graph_comes_back_from_the_onnx_syntax(graph):
    text = printer.to_text(graph)
    assert bytes_of(parser.parse_graph(text)) == bytes_of(graph)
    if "\0" not in text:  # where onnx stops reading
        assert bytes_of(onnx.parser.parse_graph(text)) == bytes_of(graph)


def nested_graphs(depth):
    """A model whose deepest message is `depth` levels below it."""
    model = zonnx.ModelProto()
    part = model.graph
    for level in range(depth - 1):
        if level % 3 == 0:
            part.name = "g"
            part = part.node.add(op_type="If", domain="")
        elif level % 3 == 1:
            part = part.attribute.add(name="a", type=AttributeProto.GRAPH)
        else:
            part = part.g
    part.name = "g"
    return model


@pytest.mark.parametrize("form", FORMATS)
def test_text_nests_exactly_as_deep_as_binary(form):
    model = nested_graphs(MAX_DEPTH)
    text = write(model, form)
    assert bytes_of(zonnx.load_from_string(text, form)) == bytes_of(model)
    innermost, deeper = {
        "json": (b'"name": "g"', b'"node": [{}], "name": "g"'),
        "textproto": (b'name: "g"', b'node {} name: "g"'),
        "onnxtxt": (b"}", b"= A() }"),
    }[form]
    with pytest.raises(PARSE_ERRORS, match="deeper than the limit of 256"):
        zonnx.load_from_string(text.replace(innermost, deeper, 1), form)


@pytest.mark.parametrize("form", ["protobuf", *FORMATS])
@pytest.mark.parametrize("external", [False, True])
def test_a_model_saves_only_if_it_would_load(tmp_path, form, external):
    def save(depth):
        model = nested_graphs(depth)
        graph = model.graph
        while graph.node:
            graph = graph.node[0].attribute[0].g
        graph.initializer.append(numpy_helper.from_array(np.ones(999, "f4"), "w"))
        zonnx.save(model, tmp_path / "m", form, save_as_external_data=external)
        return model

    model = save(MAX_DEPTH - 3)
    with pytest.raises(zonnx.EncodeError, match="deeper than the limit"):
        save(MAX_DEPTH)
    assert canonical(zonnx.load(tmp_path / "m", form)) == canonical(model)


@pytest.mark.parametrize("form", FORMATS)
def test_damaged_text_is_read_or_refused_with_a_position(form):
    model = parser.parse_model(
        """
        <ir_version: 10, opset_import: ["": 21]>
        g (seq(float[N, ?]) x) => (float y) <float[20] w = {%s}> {
            [n] y = a.B <f = 0.5, s = ["é"], t = int8[1] {1}, g = h () => () {}> (x, "")
        }
        <domain: "a"> B <k, m = [1, 2]> (x) => (y) { y = C <p: int = @k> (x) }
    """.replace("%s", ",".join("1234567890" * 2))
    )
    text, refused = write(model, form), 0
    for seed in random_messages.seeds(1000):
        try:
            zonnx.load_from_string(random_messages.mutated(random.Random(seed), text), form)
        except PARSE_ERRORS as error:
            assert str(error).startswith("line ") and str(error).endswith("^")
            refused += 1
    assert refused > 500


@pytest.mark.parametrize("form", FORMATS)
def test_a_bom_and_crlf_change_nothing(form):
    model = parser.parse_model('<doc_string: "two\nlines"> "é" () => () {}')
    windows = b"\xef\xbb\xbf" + write(model, form).replace(b"\n", b"\r\n")
    assert zonnx.load_from_string(windows, form) == model
    assert zonnx.load_from_string(windows.decode(), form) == model


@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.parametrize("encoding", ["utf-16", "latin-1"])
def test_another_encoding_is_named(form, encoding):
    text = write(zonnx.ModelProto(graph={"name": "a b"}), form).decode().replace("a b", "é")
    with pytest.raises(PARSE_ERRORS, match="not UTF-8"):
        zonnx.load_from_string(text.encode(encoding), form)

"""What the codec makes of particular spellings."""

import copy
import pickle
import struct

import pytest

from tests.support import wire
from tests.support.wire import delimited, float32, floats, group, integer, tag, varint
from zonnx._core import DecodeError, EncodeError
from zonnx._messages import (
    AttributeProto,
    GraphProto,
    ModelProto,
    NodeProto,
    TensorProto,
    TensorShapeProto,
    TypeProto,
)

Dimension = TensorShapeProto.Dimension
SUBGRAPH = [1, 5, 6]  # GraphProto.node, NodeProto.attribute, AttributeProto.g

# What is read, and the message that it must be written as.
SPELLINGS = {
    "fields in any order": (
        delimited(4, "Add") + delimited(1, "a") + delimited(2, "c") + delimited(1, "b"),
        NodeProto(input=["a", "b"], output=["c"], op_type="Add"),
    ),
    "a packed run in an unpacked field": (
        delimited(7, floats(0.5, 4)) + delimited(8, varint(-3), varint(500, width=4)),
        AttributeProto(floats=[0.5, 4], ints=[-3, 500]),
    ),
    "single numbers in packed fields": (
        float32(4, 2) + integer(5, -7) + integer(7, -(2**63)) + integer(11, 2**64 - 1),
        TensorProto(
            float_data=[2], int32_data=[-7], int64_data=[-(2**63)], uint64_data=[2**64 - 1]
        ),
    ),
    "a single double in a packed field": (
        tag(10, wire.FIXED64) + struct.pack("<d", 0.1),
        TensorProto(double_data=[0.1]),
    ),
    "runs and single numbers mixed": (
        delimited(4, bytes(4000)) + float32(4, 3) + delimited(4) + delimited(4, bytes(4000)),
        TensorProto(float_data=[0] * 1000 + [3] + [0] * 1000),
    ),
    "empty runs": (delimited(1) + delimited(10), TensorProto()),
    "a child in several parts": (
        delimited(7, delimited(2, "x"), delimited(1)) + delimited(7, delimited(1)) + delimited(7),
        ModelProto(graph=GraphProto(name="x", node=[{}, {}])),
    ),
    "a scalar twice": (
        delimited(9, bytes(5000)) + integer(2, 7) + delimited(9, "z") + integer(2, 0),
        TensorProto(data_type=0, raw_data=b"z"),
    ),
    "two scalars of a oneof": (delimited(2, "batch") + integer(1, 0), Dimension(dim_value=0)),
    "a oneof that switches back": (
        delimited(1, integer(1, 9)) + delimited(5) + delimited(1),
        TypeProto(tensor_type={}),
    ),
    "padded tag, length and value": (
        varint(8, width=5) + varint(9, width=10) + tag(4, 2) + varint(1, width=5) + b"d",
        ModelProto(ir_version=9, domain="d"),
    ),
    "an int32 keeps its low bits": (
        integer(2, 2**33 - 2) + delimited(5, varint(2**31)),
        TensorProto(data_type=-2, int32_data=[-(2**31)]),
    ),
}

UNKNOWN = {
    "varint": tag(77, wire.VARINT) + varint(3, width=6),
    "fixed32": float32(77, 2),
    "fixed64": tag(77, wire.FIXED64) + bytes(range(8)),
    "bytes": delimited(2**29 - 1, b"\xfe"),
    "group": group(77, integer(1, 2), group(3)),
    "known number, other wire type": integer(1, 4),
    "future enum value": integer(20, 55),
}

UNCHANGED = {
    "defaults that are set": (AttributeProto, delimited(1) + float32(2, 0) + integer(3, 0)),
    "empty children": (GraphProto, delimited(1) + delimited(1) + delimited(11)),
    "omitted input": (NodeProto, delimited(1) + delimited(1, "b")),
    "future element type": (TensorProto, integer(2, 4321)),
    "NUL and bytes that are not UTF-8": (
        NodeProto,
        delimited(1, "\0") + delimited(3, b"\xe9t\xe9"),
    ),
    "negative zero": (AttributeProto, float32(2, -0.0)),
    "signalling NaNs": (AttributeProto, b"".join(tag(n, 5) + b"\5\0\x90\x7f" for n in (2, 7))),
    "NaN payload": (TensorProto, delimited(10, struct.pack("<Q", 0xFFF0_0000_0000_0ABC))),
}

MALFORMED = {
    "tag cut short": b"\xa0",
    "value missing": tag(5, wire.VARINT),
    "fixed64 cut short": tag(77, wire.FIXED64) + bytes(7),
    "field number zero": integer(0, 1),
    "field number past the largest": integer(2**29, 0),
    "wire type 6": tag(3, 6),
    "wire type 7": tag(3, 7),
    "varint of eleven bytes": tag(5, wire.VARINT) + varint(0, width=11),
    "group never closed": tag(77, wire.GROUP_START),
    "group never opened": tag(77, wire.GROUP_END),
    "group closed by another": tag(77, wire.GROUP_START) + tag(78, wire.GROUP_END),
    "length past the parent": delimited(7, tag(2, 2), varint(4)) + delimited(6, "enough bytes"),
    "groups nested past the limit": tag(77, wire.GROUP_START) * 20_000
    + tag(77, wire.GROUP_END) * 20_000,
    "types nested past the limit": delimited(
        7, delimited(11, delimited(2, wire.nested([9, 1], 20_000)))
    ),
    "huge length": tag(7, wire.DELIMITED) + varint(2**40),
    "run ends inside a float": delimited(7, delimited(5, delimited(4, bytes(5)))),
    "run ends inside a varint": delimited(7, delimited(5, delimited(7, b"\xff"))) + integer(1, 1),
}


@pytest.mark.parametrize(("data", "expected"), SPELLINGS.values(), ids=SPELLINGS)
def test_every_spelling_reads_as_the_same_message(data, expected):
    message = type(expected).FromString(data)
    assert message == expected
    assert message.SerializeToString() == expected.SerializeToString()
    assert message.ByteSize() == len(expected.SerializeToString())


def test_fields_are_written_by_number_and_only_tensor_data_is_packed():
    tensor = TensorProto(name="t", int32_data=[-1, 2], dims=[1, 2])
    packed = delimited(5, varint(-1), varint(2))
    assert tensor.SerializeToString() == integer(1, 1) + integer(1, 2) + packed + delimited(8, "t")


@pytest.mark.parametrize("unknown", UNKNOWN.values(), ids=UNKNOWN)
def test_unknown_fields_survive_an_edit_and_come_last(unknown):
    node = NodeProto.FromString(delimited(5, unknown, integer(3, 1)))
    node.attribute[0].i = 2
    assert [field.name for field, _ in node.attribute[0].ListFields()] == ["i"]
    assert node.SerializeToString() == delimited(5, integer(3, 2), unknown)
    node.DiscardUnknownFields()
    assert node.SerializeToString() == delimited(5, integer(3, 2))


@pytest.mark.parametrize(("cls", "data"), UNCHANGED.values(), ids=UNCHANGED)
def test_bits_survive_copying_merging_and_pickling(cls, data):
    message, merged = cls.FromString(data), cls()
    merged.MergeFrom(message)
    for each in [message, merged, copy.copy(message), pickle.loads(pickle.dumps(message))]:
        assert each.SerializeToString() == data


def test_a_string_that_is_not_utf8_reads_as_bytes():
    node = NodeProto.FromString(delimited(2, "été") + delimited(2, b"\xe9t\xe9"))
    assert node.output == ["été", b"\xe9t\xe9"]


@pytest.mark.parametrize("data", MALFORMED.values(), ids=MALFORMED)
def test_malformed_bytes_are_refused(data):
    with pytest.raises(DecodeError):
        ModelProto.FromString(data)


def test_a_prefix_is_accepted_only_between_fields():
    fields = [integer(1, 300), delimited(7, delimited(5, delimited(9, floats(1, 2)))), group(40)]
    data = b"".join(fields)
    whole = {b"".join(fields[:count]) for count in range(len(fields))}
    for prefix in (data[:size] for size in range(len(data))):
        if prefix in whole:
            assert ModelProto.FromString(prefix).SerializeToString() == prefix
        else:
            with pytest.raises(DecodeError):
                ModelProto.FromString(prefix)


def test_parsing_does_not_alias_a_buffer_that_can_change():
    data = bytearray(delimited(9, b"w" * 5000))
    tensor = TensorProto()
    assert tensor.ParseFromString(memoryview(data).toreadonly()) == len(data)
    data[:] = bytes(len(data))
    assert tensor.raw_data == b"w" * 5000


def test_nesting_is_read_up_to_the_limit():
    deepest = wire.nested(SUBGRAPH * 85 + [1], 1)
    graph = GraphProto.FromString(deepest)
    assert copy.deepcopy(graph).SerializeToString() == deepest
    assert str(graph).count("{") == 256
    with pytest.raises(DecodeError, match="256"):
        GraphProto.FromString(wire.nested(SUBGRAPH * 85 + [1, 5], 1))


def test_a_tree_edited_past_the_limit_is_refused_and_freed():
    def deep_tree():
        root = graph = GraphProto()
        for _ in range(30_000):
            graph = graph.node.add().attribute.add().g
        return root

    root = deep_tree()
    with pytest.raises(EncodeError, match="256"):
        root.SerializeToString()
    for action in (copy.deepcopy, str, deep_tree().__eq__):
        with pytest.raises(ValueError, match="256"):
            action(root)

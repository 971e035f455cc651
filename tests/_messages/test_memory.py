"""Payloads are shared, and nothing is kept longer than it is needed."""

import gc
import random
import sys

import numpy as np

import zonnx
from tests.support.random_edits import Editor, Side
from tests.support.random_messages import MESSAGES
from tests.support.wire import delimited
from zonnx import _core
from zonnx._messages import GraphProto, TensorProto, TypeProto


def share_memory(first, second, field):
    return np.shares_memory(*(np.asarray(_core.payload(each, field)) for each in (first, second)))


def test_a_payload_is_shared_and_released_with_its_last_tensor():
    payload = bytes(5000)
    unshared = sys.getrefcount(payload)
    graph = GraphProto(initializer=[TensorProto(raw_data=payload)] * 2)
    assert graph.initializer[1].raw_data is payload
    held = graph.initializer[0]
    del graph
    assert sys.getrefcount(payload) == unshared + 1
    held.raw_data = b""
    assert sys.getrefcount(payload) == unshared


def test_only_payloads_keep_the_parsed_bytes_alive():
    data = delimited(9, bytes(5000)) + delimited(12, "d" * 5000)
    unshared = sys.getrefcount(data)
    tensor = TensorProto.FromString(data)
    assert sys.getrefcount(data) == unshared + 1
    tensor.ClearField("raw_data")
    assert sys.getrefcount(data) == unshared


def test_numbers_pass_from_field_to_field_without_a_copy():
    source, target = TensorProto(float_data=range(5000)), TensorProto()
    target.float_data.extend(source.float_data)
    assert share_memory(source, target, "float_data")
    assert share_memory(source, TensorProto(float_data=source.float_data), "float_data")
    target.float_data.extend(source.float_data)
    assert target.float_data == list(source.float_data) * 2


def test_held_nodes_stay_whole_while_the_chunks_around_them_are_reused():
    def names(letter):
        return [(letter + "0123456789" * 7)[:length] for length in range(71)]

    def parse_many_nodes(letter):
        nodes = b"".join(delimited(1, delimited(3, name)) for name in names(letter))
        return GraphProto.FromString(nodes * 1000)

    held = parse_many_nodes("a").node[50_000 : 50_000 + 71]
    other = parse_many_nodes("b")
    assert sorted(node.name for node in held) == names("a")
    assert [node.name for node in other.node] == names("b") * 1000


def test_a_long_chain_of_unset_children_is_freed():
    instances = sys.getrefcount(TypeProto.Sequence)
    kind = TypeProto()
    for _ in range(50_000):
        kind = kind.sequence_type.elem_type
    del kind
    remaining = sys.getrefcount(TypeProto.Sequence)
    assert remaining == instances


def test_random_edits_leave_no_objects_behind():
    """Every instance holds a reference to its class, so a leaked one shows in that count."""
    classes = [*_core.message_types.values()]
    classes += [_core.RepeatedScalarContainer, _core.RepeatedCompositeContainer]

    def counts_after_edits(seed):
        editor, side = Editor(random.Random(seed)), Side(zonnx)
        side.run("hold = GraphProto()")
        side.run("hold = h0.node")
        for _ in range(300):
            side.run(editor.edit_message("h0", "GraphProto")[0])
            side.run(editor.edit_list("h1", MESSAGES["GraphProto"].fields[0], 2)[0])
        del side
        gc.collect()
        return [sys.getrefcount(cls) for cls in classes]

    assert counts_after_edits(0) == counts_after_edits(1)

"""Python code that runs in the middle of an operation, and edits the very message it works on."""

import contextlib
import copy
import gc
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.wire import delimited
from zonnx._messages import GraphProto, NodeProto, TensorProto


class Meddler:
    """A number, an index or a sort key that calls `meddle` whenever it is looked at."""

    def __init__(self, meddle):
        self.meddle = meddle

    def __index__(self):
        self.meddle()
        return 150

    def __eq__(self, other):
        self.meddle()
        return True

    def __call__(self, item):
        self.meddle()
        return 0

    def between(self, items):
        for item in items:
            yield item
            self.meddle()


MEDDLING = {
    "empty": lambda graph: (graph.node.clear(), [t.dims.clear() for t in graph.initializer]),
    "grow": lambda graph: (graph.node.add(), graph.initializer[0].dims.extend(range(20))),
    "detach": lambda graph: ([t.Clear() for t in graph.initializer], graph.Clear()),
    "replace": lambda graph: graph.ParseFromString(delimited(1) + delimited(5)),
}

OPERATIONS = {
    "read": lambda dims, nodes, meddler: (dims[meddler], nodes[meddler]),
    "read a slice": lambda dims, nodes, meddler: (dims[meddler:], nodes[:meddler]),
    "assign at": lambda dims, nodes, meddler: dims.__setitem__(meddler, 1),
    "assign": lambda dims, nodes, meddler: dims.__setitem__(199, meddler),
    "assign a slice": lambda dims, nodes, meddler: dims.__setitem__(slice(190, 195), [meddler]),
    "assign steps": lambda dims, nodes, meddler: dims.__setitem__(
        slice(0, 200, 199), [meddler] * 2
    ),
    "delete": lambda dims, nodes, meddler: nodes.__delitem__(meddler),
    "delete a slice": lambda dims, nodes, meddler: nodes.__delitem__(slice(meddler, None, 2)),
    "insert": lambda dims, nodes, meddler: dims.insert(180, meddler),
    "insert at": lambda dims, nodes, meddler: nodes.insert(meddler, nodes[0]),
    "pop": lambda dims, nodes, meddler: nodes.pop(meddler),
    "remove": lambda dims, nodes, meddler: dims.remove(meddler),
    "extend numbers": lambda dims, nodes, meddler: dims.extend([1, meddler, 2]),
    "extend messages": lambda dims, nodes, meddler: nodes.extend(meddler.between(nodes[:3])),
    "add": lambda dims, nodes, meddler: nodes.add(input=meddler.between("abc")),
    "sort": lambda dims, nodes, meddler: (nodes.sort(key=meddler), dims.sort(key=meddler)),
}


@pytest.mark.parametrize("meddle", MEDDLING.values(), ids=MEDDLING)
@pytest.mark.parametrize("operation", OPERATIONS.values(), ids=OPERATIONS)
def test_a_message_stays_whole_whatever_an_argument_does_to_it(operation, meddle):
    graph = GraphProto(node=[{"name": "n" * 20}] * 200, initializer=[{"dims": range(200)}])
    dims, nodes = graph.initializer[0].dims, graph.node
    with contextlib.suppress(IndexError, ValueError):
        operation(dims, nodes, Meddler(lambda: meddle(graph)))
    assert GraphProto.FromString(graph.SerializeToString()) == graph
    assert set(dims) <= set(range(200))
    assert {node.name for node in nodes} <= {"n" * 20, ""}


def test_a_collection_during_a_read_cannot_free_the_string_being_read():
    name = b"\xff" * 500
    node = NodeProto.FromString(delimited(3, name))
    thresholds = gc.get_threshold()
    gc.collect()
    gc.callbacks.append(lambda *_: node.Clear())
    try:
        gc.set_threshold(1)
        read = node.name
    finally:
        gc.set_threshold(*thresholds)
        gc.callbacks.pop()
    assert read in (name, "")


def test_a_message_cannot_take_the_class_of_another():
    with pytest.raises(AttributeError):
        NodeProto().__class__ = TensorProto


def test_threads_see_whole_edits():
    graph = GraphProto(initializer=[{"raw_data": b"0" * 5000}])

    def work(turn):
        graph.node.extend(NodeProto() for _ in range(20))
        graph.initializer[0].raw_data = str(turn % 10).encode() * 5000
        seen = GraphProto.FromString(copy.deepcopy(graph).SerializeToString())
        return len(set(seen.initializer[0].raw_data))

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(4) as pool:
            assert set(pool.map(work, range(50))) == {1}
    finally:
        sys.setswitchinterval(interval)
    assert len(graph.node) == 1000

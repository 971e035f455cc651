from collections.abc import Iterator

import numpy as np

from zonnx import helper
from zonnx._graph.types import OptionalType, SequenceType, TensorType, to_type_proto
from zonnx._messages import TensorProto
from zonnx._storage.element_types import BY_CODE
from zonnx.ops._arrays import Array
from zonnx.ops._registry import samples
from zonnx.ops._sample import Sample, floats, ints
from zonnx.ops._samples.control_flow import subgraph

_PAIR = TensorType(BY_CODE[TensorProto.FLOAT], (2,))


def _ragged(rng: np.random.Generator) -> list[Array]:
    return [floats(rng, int(rows), 2) for rows in rng.integers(1, 4, 3)]


@samples("SequenceEmpty")
def sequence_empty_samples(_: np.random.Generator) -> Iterator[Sample]:
    yield Sample("floats", [])
    yield Sample("integers", [], {"dtype": TensorProto.INT64})


@samples("SequenceConstruct")
def sequence_construct_samples(rng: np.random.Generator) -> Iterator[Sample]:
    yield Sample("ragged", _ragged(rng))
    yield Sample("different_ranks", [floats(rng), floats(rng, 2)])


@samples("SequenceInsert")
def sequence_insert_samples(rng: np.random.Generator) -> Iterator[Sample]:
    yield Sample("at_back", [_ragged(rng), floats(rng, 5, 2)])
    yield Sample("anywhere", [_ragged(rng), floats(rng, 1), np.int64(rng.integers(-3, 4))])


@samples("SequenceErase")
def sequence_erase_samples(rng: np.random.Generator) -> Iterator[Sample]:
    yield Sample("last", [_ragged(rng)])


@samples("SequenceAt", "SequenceErase")
def position_samples(rng: np.random.Generator) -> Iterator[Sample]:
    yield Sample("anywhere", [_ragged(rng), np.int32(rng.integers(-3, 3))])


@samples("SequenceLength")
def sequence_length_samples(rng: np.random.Generator) -> Iterator[Sample]:
    yield Sample("three", [_ragged(rng)])
    yield Sample("empty", [[]], types={0: SequenceType(_PAIR)})


@samples("SplitToSequence")
def split_to_sequence_samples(rng: np.random.Generator) -> Iterator[Sample]:
    x = floats(rng, 3, 6)
    yield Sample("slices", [x], {"axis": -1, "keepdims": int(rng.integers(2))})
    yield Sample("chunks", [x, np.int64(rng.integers(1, 8))], {"axis": 1}, constants=[1])
    yield Sample("listed", [x, ints(1, 2)], constants=[1])


@samples("ConcatFromSequence")
def concat_from_sequence_samples(rng: np.random.Generator) -> Iterator[Sample]:
    alike = [floats(rng, 2, 3), floats(rng, 2, 3)]
    yield Sample("joined", [_ragged(rng)], {"axis": -2})
    yield Sample("stacked", [alike], {"axis": int(rng.integers(-3, 3)), "new_axis": 1})


@samples("SequenceMap")
def sequence_map_samples(rng: np.random.Generator) -> Iterator[Sample]:
    nodes = [helper.make_node("Add", ["a", "b"], ["sum"]), helper.make_node("Neg", ["b"], ["neg"])]
    body, items = {"body": subgraph(nodes, ["a", "b"], ["sum", "neg"])}, _ragged(rng)
    yield Sample("with_tensor", [items, floats(rng, 2)], body, outputs=2)
    yield Sample("two_sequences", [items, items], body, outputs=2)


@samples("Optional")
def optional_samples(rng: np.random.Generator) -> Iterator[Sample]:
    yield Sample("tensor", [floats(rng, 2)])
    yield Sample("sequence", [_ragged(rng)])
    yield Sample("empty", [], {"type": to_type_proto(_PAIR)})


@samples("OptionalHasElement", "OptionalGetElement")
def filled_samples(rng: np.random.Generator) -> Iterator[Sample]:
    yield Sample("filled", [floats(rng, 2)], types={0: OptionalType(_PAIR)})
    yield Sample("tensor", [floats(rng, 2)])


@samples("OptionalHasElement")
def empty_samples(_: np.random.Generator) -> Iterator[Sample]:
    yield Sample("empty", [None], types={0: OptionalType(_PAIR)})

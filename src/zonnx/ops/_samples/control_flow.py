from collections.abc import Iterator, Sequence

import numpy as np

from zonnx import helper
from zonnx._messages import GraphProto, NodeProto, TensorProto, ValueInfoProto
from zonnx._storage import arrays
from zonnx.helper import make_node
from zonnx.ops._arrays import Array
from zonnx.ops._registry import samples
from zonnx.ops._sample import Sample, floats, ints

_INDEX = helper.make_tensor_value_info("index", TensorProto.INT64, [])
_GOING = helper.make_tensor_value_info("going", TensorProto.BOOL, [])
_GOES_ON = helper.make_tensor_value_info("goes_on", TensorProto.BOOL, [])

Names = Sequence[str | ValueInfoProto]


def subgraph(nodes: Sequence[NodeProto], inputs: Names, outputs: Names) -> GraphProto:
    """A bare name stands for a float tensor of any shape."""

    def declared(names: Names) -> list[ValueInfoProto]:
        return [
            helper.make_tensor_value_info(name, TensorProto.FLOAT, None)
            if isinstance(name, str)
            else name
            for name in names
        ]

    return helper.make_graph(nodes, "body", declared(inputs), declared(outputs))


def _constant(name: str, array: Array) -> NodeProto:
    return make_node("Constant", [], [name], value=arrays.from_array(array))


@samples("If")
def if_samples(rng: np.random.Generator) -> Iterator[Sample]:
    def branches(rows: int) -> dict[str, GraphProto]:
        return {
            "then_branch": subgraph([_constant("a", floats(rng, 2, 3))], [], ["a"]),
            "else_branch": subgraph([_constant("b", floats(rng, rows, 3))], [], ["b"]),
        }

    yield Sample("same_shapes", [np.bool_(True)], branches(2))
    yield Sample("different_shapes", [np.array([False])], branches(4))
    yield Sample("known_condition", [np.bool_(rng.integers(2))], branches(4), constants=[0])


@samples("Loop")
def loop_samples(rng: np.random.Generator) -> Iterator[Sample]:
    x, yes = floats(rng, 2), np.bool_(True)
    always = [make_node("Identity", ["going"], ["goes_on"])]
    thrice = [
        _constant("two", np.array(2, np.int64)),
        make_node("Less", ["index", "two"], ["goes_on"]),
    ]
    doubling = [make_node("Add", ["x", "x"], ["next"]), make_node("Neg", ["x"], ["step"])]
    growing = [make_node("Concat", ["x", "x"], ["next"], axis=0)]
    step = helper.make_tensor_value_info("step", TensorProto.FLOAT, [2])

    def body(nodes: list[NodeProto], *scanned: ValueInfoProto) -> dict[str, GraphProto]:
        return {"body": subgraph(nodes, [_INDEX, _GOING, "x"], [_GOES_ON, "next", *scanned])}

    counted, conditional = body(always + doubling, step), body(thrice + doubling, step)
    yield Sample(
        "counted", [np.int64(rng.integers(1, 5)), None, x], counted, outputs=2, constants=[0]
    )
    yield Sample("no_iterations", [np.int64(0), yes, x], counted, outputs=2)
    yield Sample("while", [None, yes, x], conditional, outputs=2)
    yield Sample("ends_early", [np.int64(9), yes, x], conditional, outputs=2, constants=[0, 1])
    yield Sample("growing_state", [np.int64(3), yes, x], body(always + growing))


@samples("Scan")
def scan_samples(rng: np.random.Generator) -> Iterator[Sample]:
    nodes = [make_node("Add", ["sum", "x"], ["next"]), make_node("Neg", ["next"], ["step"])]
    plain = {"body": subgraph(nodes, ["sum", "x"], ["next", "step"]), "num_scan_inputs": 1}
    options = {
        "scan_input_axes": [-1],
        "scan_input_directions": [int(rng.integers(2))],
        "scan_output_axes": [int(rng.integers(-3, 3))],
        "scan_output_directions": [int(rng.integers(2))],
    }
    batched = [floats(rng, 2, 3), floats(rng, 2, 4, 3)]
    yield Sample("running_sum", [floats(rng, 2), floats(rng, 3, 2)], plain, outputs=2)
    yield Sample(
        "axes_and_directions", [floats(rng, 2, 3), floats(rng, 2, 3, 4)], plain | options, outputs=2
    )
    yield Sample("batched", [None, *batched], plain | {"directions": [1]}, outputs=2, opset=8)
    yield Sample("batched_with_lengths", [ints(4, 2), *batched], plain, outputs=2, opset=8)

"""A small transformer encoder with random weights, built with `zonnx.helper`."""

import numpy as np

import zonnx
from zonnx import TensorProto, helper, numpy_helper

VOCABULARY, WIDTH, HEADS, LAYERS = 1000, 128, 4, 2


class Builder:
    """Collects nodes and weights, and names their results."""

    def __init__(self) -> None:
        self.nodes: list[zonnx.NodeProto] = []
        self.weights: list[TensorProto] = []
        self.random = np.random.default_rng(0)

    def op(self, op_type: str, *inputs: str, **attributes: object) -> str:
        output = f"{op_type.lower()}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(op_type, inputs, [output], **attributes))
        return output

    def constant(self, name: str, value: np.ndarray) -> str:
        self.weights.append(numpy_helper.from_array(value, name))
        return name

    def matrix(self, name: str, rows: int, columns: int) -> str:
        return self.constant(name, self.random.standard_normal((rows, columns), "f") * rows**-0.5)

    def linear(self, name: str, x: str, inputs: int, outputs: int) -> str:
        return self.op("MatMul", x, self.matrix(name, inputs, outputs))

    def norm(self, name: str, x: str) -> str:
        return self.op("LayerNormalization", x, self.constant(name, np.ones(WIDTH, "f")))

    def reshape(self, x: str, last_sizes: str) -> str:
        """Keeps the first two sizes, which it reads at run time, as exporters do."""
        target = self.op("Concat", self.op("Shape", x, end=2), last_sizes, axis=0)
        return self.op("Reshape", x, target)

    def attention(self, name: str, x: str) -> str:
        def heads(part: str, order: list[int]) -> str:
            projected = self.linear(f"{name}.{part}", x, WIDTH, WIDTH)
            return self.op("Transpose", self.reshape(projected, "split_heads"), perm=order)

        scores = self.op("MatMul", heads("query", [0, 2, 1, 3]), heads("key", [0, 2, 3, 1]))
        shares = self.op("Softmax", self.op("Mul", scores, "scale"))
        mixed = self.op("MatMul", shares, heads("value", [0, 2, 1, 3]))
        joined = self.reshape(self.op("Transpose", mixed, perm=[0, 2, 1, 3]), "join_heads")
        return self.linear(f"{name}.output", joined, WIDTH, WIDTH)

    def feed_forward(self, name: str, x: str) -> str:
        hidden = self.op("Gelu", self.linear(f"{name}.up", x, WIDTH, 4 * WIDTH))
        return self.linear(f"{name}.down", hidden, 4 * WIDTH, WIDTH)


def build_transformer() -> zonnx.ModelProto:
    b = Builder()
    b.constant("split_heads", np.array([HEADS, WIDTH // HEADS], np.int64))
    b.constant("join_heads", np.array([WIDTH], np.int64))
    b.constant("scale", np.array((WIDTH // HEADS) ** -0.5, np.float32))

    x = b.op("Gather", b.matrix("embedding", VOCABULARY, WIDTH), "tokens")
    for layer in range(LAYERS):
        x = b.op("Add", x, b.attention(f"{layer}.attention", b.norm(f"{layer}.norm1", x)))
        x = b.op("Add", x, b.feed_forward(f"{layer}.mlp", b.norm(f"{layer}.norm2", x)))
    b.nodes[-1].output[0] = "hidden"

    tokens = helper.make_tensor_value_info("tokens", TensorProto.INT64, ["batch", "length"])
    hidden = helper.make_tensor_value_info("hidden", TensorProto.FLOAT, ["batch", "length", WIDTH])
    graph = helper.make_graph(b.nodes, "transformer", [tokens], [hidden], b.weights)
    return helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", 20)])

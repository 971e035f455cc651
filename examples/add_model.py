"""Builds and saves a model that adds two matrices. It needs no NumPy.

python examples/add_model.py [add.onnx]
"""

import sys

import zonnx as onnx
from zonnx import TensorProto, helper

a, b, total = (
    helper.make_tensor_value_info(name, TensorProto.FLOAT, ["rows", 3])
    for name in ("a", "b", "total")
)
graph = helper.make_graph([helper.make_node("Add", ["a", "b"], ["total"])], "add", [a, b], [total])
model = helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", 21)])

path = sys.argv[1] if len(sys.argv) > 1 else "add.onnx"
onnx.save(model, path)
print(f"saved {path}")

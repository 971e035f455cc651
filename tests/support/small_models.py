"""Models of a few nodes, from the input x and the condition c to the output y."""

from zonnx import TensorProto, helper


def value(name, element=TensorProto.FLOAT, shape=(2,)):
    return helper.make_tensor_value_info(name, element, shape)


def branch(*nodes):
    return helper.make_graph(nodes, "branch", [], [value(nodes[-1].output[0])])


def model_of(*nodes, initializers=(), functions=(), opset=21):
    inputs = [value("x"), value("c", TensorProto.BOOL, ())]
    graph = helper.make_graph(nodes, "main", inputs, [value("y")], initializers)
    imports = [helper.make_opsetid("", opset), helper.make_opsetid("local", 1)]
    return helper.make_model(graph, ir_version=10, opset_imports=imports, functions=functions)


def function_of(name, *nodes, opset=21):
    """A function in the domain "local", from i to o."""
    imports = [helper.make_opsetid("", opset), helper.make_opsetid("local", 1)]
    return helper.make_function("local", name, ["i"], ["o"], nodes, imports)

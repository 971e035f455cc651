"""Lets a pass on the IR use a change that is made on messages."""

from zonnx._graph.graph import Model
from zonnx._graph.importer import from_proto
from zonnx._graph.nesting import graphs_of
from zonnx._messages import ModelProto


def reimport(model: Model, proto: ModelProto) -> None:
    """Makes `model` that of `proto`. Only it and its main graph stay the objects that they were."""
    new, graph = from_proto(proto, model.data_folder), model.graph
    vars(graph).update(vars(new.graph), _outputs=())
    graph.outputs, new.graph.outputs = new.graph.outputs, ()
    for value in *graph.inputs, *graph.initializers:
        value._graph = graph
    for node in new.graph:
        node.graph = graph
    vars(model).update(vars(new), graph=graph)
    for each in graphs_of(model):
        each.model = model

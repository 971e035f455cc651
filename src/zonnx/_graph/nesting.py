"""The graphs inside graphs."""

from zonnx._graph.graph import Graph, Model


def graphs_of(model: Model) -> list[Graph]:
    """Every graph and function, each before its subgraphs."""
    roots = model.graph, *model.functions.values()
    return [graph for root in roots for graph in graphs_from(root)]


def graphs_from(root: Graph) -> list[Graph]:
    """`root` and its subgraphs at every depth, each before those inside it."""
    graphs = [root]
    for node in root:
        if node._attributes:
            for subgraph in node.subgraphs:
                graphs += graphs_from(subgraph)
    return graphs


def has_subgraphs(model: Model) -> bool:
    return len(graphs_of(model)) > 1 + len(model.functions)

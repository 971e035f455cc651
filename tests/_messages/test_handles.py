"""Who owns what: children that Python holds, copies, and messages that meet themselves."""

import copy
import gc

import pytest

from zonnx._messages import GraphProto, ModelProto, NodeProto, TypeProto


def graph_of(names):
    return GraphProto(node=[{"name": name} for name in names])


def names_in(graph):
    return "".join(node.name for node in graph.node)


@pytest.mark.parametrize(
    "remove",
    [
        lambda model: model.graph.node.pop(0),
        lambda model: model.graph.node.remove(NodeProto(name="p")),
        lambda model: model.graph.node.__delitem__(slice(2)),
        lambda model: model.graph.ClearField("node"),
        lambda model: model.ClearField("graph"),
        lambda model: model.Clear(),
        lambda model: model.CopyFrom(ModelProto(graph=graph_of("xy"))),
        lambda model: model.ParseFromString(model.SerializeToString()),
    ],
)
def test_a_removed_child_keeps_its_data_and_loses_its_parent(remove):
    model = ModelProto(graph=graph_of("pqr"))
    node = model.graph.node[0]
    remove(model)
    node.name += "!"
    assert node.name == "p!"
    assert "!" not in names_in(model.graph)


def test_children_lists_and_iterators_outlive_the_model():
    model = ModelProto.FromString(ModelProto(graph=graph_of("pqr" * 500)).SerializeToString())
    node, nodes, iterator = model.graph.node[1], model.graph.node, iter(model.graph.node)
    del model
    gc.collect()
    assert (node.name, len(nodes), next(iterator).name) == ("q", 1500, "p")


def test_a_held_list_keeps_its_items_when_its_field_is_cleared():
    graph = graph_of("pqr")
    nodes = graph.node
    graph.ClearField("node")
    graph.node.extend(nodes[::-1])
    assert names_in(graph) == "rqp"


def test_a_handle_follows_its_element():
    graph = graph_of("pqr")
    node = graph.node[0]
    graph.node.insert(0, NodeProto(name="z"))
    graph.node.extend(graph_of("a" * 100).node)
    graph.node.sort(key=lambda each: each.name)
    assert graph.node[100] is node


@pytest.mark.parametrize("fill", [ModelProto.CopyFrom, ModelProto.MergeFrom])
def test_a_held_unset_child_sees_what_fills_it(fill):
    model = ModelProto()
    graph = model.graph
    fill(model, ModelProto(graph=graph_of("pq")))
    assert names_in(graph) == "pq"


def test_merging_keeps_held_children_attached():
    model = ModelProto(model_version=4, domain="kept", graph=graph_of("p"))
    node = model.graph.node[0]
    model.MergeFrom(ModelProto(model_version=0, graph=graph_of("q")))
    node.name = "P"
    assert model == ModelProto(model_version=0, domain="kept", graph=graph_of("Pq"))


@pytest.mark.parametrize(
    "insert",
    [
        lambda graph, node: graph.node.append(node),
        lambda graph, node: graph.node.insert(0, node),
        lambda graph, node: graph.node.extend(iter([node])),
        lambda graph, node: graph.node.add().CopyFrom(node),
        lambda graph, node: graph.node.add().MergeFrom(node),
        lambda graph, node: graph.node.add(attribute=node.attribute),
    ],
)
def test_inserting_copies_deeply(insert):
    graph, node = GraphProto(), NodeProto(attribute=[{"ints": [1]}])
    insert(graph, node)
    node.attribute[0].ints[0] = 2
    assert graph.node[0].attribute[0].ints == [1]


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy])
def test_a_copy_that_shares_payloads_is_still_independent(duplicate):
    tensor = {"raw_data": bytes(5000), "float_data": [0] * 5000}
    data = GraphProto(initializer=[tensor]).SerializeToString()
    graph = GraphProto.FromString(data)
    twin = duplicate(graph)
    graph.initializer[0].float_data[0] = 1
    graph.initializer[0].raw_data = b""
    assert twin.SerializeToString() == data


def test_a_message_can_be_copied_from_and_merged_with_itself():
    graph = graph_of("pq")
    graph.CopyFrom(graph)
    graph.MergeFrom(graph)
    assert names_in(graph) == "pqpq"


def test_a_message_can_be_replaced_by_its_descendant():
    graph = GraphProto(node=[{"attribute": [{"g": graph_of("pq")}]}])
    graph.CopyFrom(graph.node[0].attribute[0].g)
    assert graph == graph_of("pq")


@pytest.mark.parametrize("fill", [GraphProto.CopyFrom, GraphProto.MergeFrom])
def test_a_message_takes_its_ancestor_as_that_was(fill):
    graph = GraphProto(node=[{"attribute": [{"g": {}}]}])
    before = copy.deepcopy(graph)
    fill(graph.node[0].attribute[0].g, graph)
    assert graph == GraphProto(node=[{"attribute": [{"g": before}]}])


def test_a_message_can_be_appended_to_a_list_inside_it():
    graph = GraphProto(node=[{"attribute": [{}]}])
    before = copy.deepcopy(graph)
    graph.node[0].attribute[0].graphs.append(graph)
    assert graph == GraphProto(node=[{"attribute": [{"graphs": [before]}]}])


def test_a_type_can_be_wrapped_in_place():
    kind = TypeProto(tensor_type={"elem_type": 1})
    kind.sequence_type.elem_type.CopyFrom(kind)
    assert kind == TypeProto(sequence_type={"elem_type": {"tensor_type": {"elem_type": 1}}})


def test_a_held_empty_list_sees_what_is_copied_in():
    graph = graph_of("p")
    nodes = graph.node
    nodes.clear()
    graph.CopyFrom(graph_of("qr"))
    assert nodes == graph_of("qr").node

"""A part of a model becomes a model of its own."""

import copy
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from itertools import chain

from zonnx._core import rename_values
from zonnx._graph.calls import callees_first, functions_called_by, uncalled_functions
from zonnx._graph.importer import read_only
from zonnx._graph.naming import fresh_name
from zonnx._graph.node import Node
from zonnx._graph.types import UNKNOWN, TensorType, Type, from_type_proto, to_type_proto
from zonnx._graph.value import Value
from zonnx._inference.engine import infer
from zonnx._messages import GraphProto, ModelProto, TensorProto, ValueInfoProto
from zonnx.passes._compose.cut import Cut, find_cut, not_in_graph, values_in
from zonnx.passes._compose.modules import ends_of_module, with_sizes_from_shapes
from zonnx.passes._declarations import correct_declarations, proved_declaration
from zonnx.passes._failing_branches import with_failures_hidden
from zonnx.passes._mend import mended
from zonnx.passes._warnings import drop_training_info, report_dropped, warn


class Extraction:
    """Indexes a model once, so that each part costs only its own size.

    It only reads the IR, so a part is made of the model's own messages, with nothing lost.
    """

    def __init__(self, proto: ModelProto) -> None:
        proto = copy.deepcopy(mended(proto, check=False))
        self._model = read_only(proto)
        callees_first(self._model)
        graph = self._model.graph
        self._values = {value.name: value for value in values_in(graph)}
        order: list[Node | Value] = [*graph.in_order(), *graph.initializers]
        self._position = {part: position for position, part in enumerate(order)}
        self._annotations = {note.tensor_name: note for note in proto.graph.quantization_annotation}
        self._shell = _without_contents(proto)
        self._uncalled = uncalled_functions(self._model)
        self._is_typed = False

    @property
    def names(self) -> Collection[str]:
        """The values at which the model can be cut."""
        return self._values.keys()

    def inputs_needed_by(self, output_names: Sequence[str]) -> list[str]:
        inputs, outputs = self._model.graph.inputs, self._find(output_names, "output")
        read = find_cut(self._model.graph, inputs, outputs).values
        return [value.name for value in inputs if value in read]

    def module(self, name: str) -> ModelProto:
        """The part that came from a module of the network, such as `model.layers.1`."""
        inputs, outputs = ends_of_module(self._model.graph, name)
        if not outputs:
            raise ValueError(f"the module {name!r} computes nothing from the model's inputs")
        part = self.part([value.name for value in inputs], [value.name for value in outputs])
        return with_sizes_from_shapes(part, inputs)

    def part(self, input_names: Sequence[str], output_names: Sequence[str]) -> ModelProto:
        inputs, outputs = self._find(input_names, "input"), self._find(output_names, "output")
        if not outputs:
            raise ValueError("a model needs at least one output, and none is named")
        cut = find_cut(self._model.graph, inputs, outputs)
        nodes = sorted(cut.nodes, key=self._position.__getitem__)
        initializers = sorted(cut.initializers, key=self._position.__getitem__)
        if 0 < self._model.ir_version < 4:
            inputs = list(dict.fromkeys(inputs + initializers))

        if not self._is_typed:
            # A declared size is often left over from one example input, and would bind the part.
            infer(self._model)
            correct_declarations(self._model)
            self._is_typed = True

        part = copy.deepcopy(self._shell)
        drop_training_info(part)
        report_dropped(self._uncalled)
        graph = part.graph
        graph.input.extend(self._port(value, is_input=True) for value in inputs)
        graph.output.extend(self._port(value, is_input=False) for value in outputs)
        graph.node.extend(node.source for node in nodes)
        self._rename_replaced_results(graph, inputs, cut)
        for tensor in (value.initializer for value in initializers):
            if isinstance(tensor, TensorProto):
                graph.initializer.append(tensor)
            elif tensor is not None:
                graph.sparse_initializer.append(tensor)
        ports = dict.fromkeys(inputs + outputs)
        results = (value for node in nodes for value in node.outputs)
        inner = [value for value in (*initializers, *results) if value not in ports]
        graph.value_info.extend(filter(None, map(_declaration_for_readers, inner)))
        self._annotate(graph, [*ports, *inner])
        called = functions_called_by(self._model, nodes)
        part.functions.extend(f.source for f in self._model.functions.values() if f in called)
        may_branch = any(node.subgraphs for node in chain(nodes, *called))
        return with_failures_hidden(part) if may_branch else part

    def _find(self, names: Sequence[str], role: str) -> list[Value]:
        if isinstance(names, str):
            raise TypeError(f"expected a list of {role} names, not the string {names!r}")
        counts = Counter(names)
        for name, count in counts.items():
            if name not in self._values:
                raise not_in_graph(self._model.graph, name)
            if count > 1:
                raise ValueError(f"{name!r} is named as an {role} {count} times")
        return [self._values[name] for name in counts]

    def _port(self, value: Value, *, is_input: bool) -> ValueInfoProto:
        stated = _declaration_for_readers(value) if is_input else value.info
        info = ValueInfoProto(name=value.name) if stated is None else copy.deepcopy(stated)
        if _is_complete(from_type_proto(info.type)):
            return info
        if value.type != UNKNOWN:
            info.type.MergeFrom(to_type_proto(_shape_to_add(value.type, info)))
        if not _is_complete(value.type):
            is_typeless = value.element is None
            fact = f"the {'type' if is_typeless else 'rank'} of {value.name!r} cannot be inferred"
            if is_typeless and is_input:
                raise ValueError(f"{fact}: declare it in the graph's value_info")
            warn(f"{fact}, so the checker will not accept the part")
        return info

    def _rename_replaced_results(self, graph: GraphProto, inputs: list[Value], cut: Cut) -> None:
        """A node may be needed for one result, while another has become an input."""
        replaced = {value.name for value in inputs if value.producer in cut.nodes}
        if replaced:
            taken = {value.name for value in self._model.graph.values()}
            new_names = {name: fresh_name(f"{name}_unused", taken) for name in sorted(replaced)}
            for node in graph.node:
                if not replaced.isdisjoint(node.output):
                    alone = GraphProto(node=[node])
                    rename_values([alone], new_names)
                    node.CopyFrom(alone.node[0])

    def _annotate(self, graph: GraphProto, values: Iterable[Value]) -> None:
        """Keeps quantization annotations, and the scales that only they refer to."""
        present = dict.fromkeys(values)
        for note in filter(None, [self._annotations.get(value.name) for value in present]):
            parameters = [self._values.get(e.value) for e in note.quant_parameter_tensor_names]
            absent = [value for value in dict.fromkeys(parameters) if value not in present]
            stored = {v: t for v in absent if v and isinstance(t := v.initializer, TensorProto)}
            if len(stored) < len(absent):
                continue  # a node outside the part computes one of them
            graph.quantization_annotation.append(note)
            graph.initializer.extend(stored.values())
            present |= dict.fromkeys(stored)
            if 0 < self._model.ir_version < 4:
                graph.input.extend(self._port(value, is_input=True) for value in stored)


def _declaration_for_readers(value: Value) -> ValueInfoProto | None:
    return proved_declaration(value) if value.is_output and not value.is_input else value.info


def _is_complete(type_: Type) -> bool:
    return not isinstance(type_, TensorType) or None not in (type_.element, type_.shape)


def _shape_to_add(type_: Type, info: ValueInfoProto) -> Type:
    """Merging a shape into one that is declared would join their dimensions."""
    if isinstance(type_, TensorType) and info.type.tensor_type.HasField("shape"):
        return type_.with_shape(None)
    return type_


def _without_contents(proto: ModelProto) -> ModelProto:
    shell = copy.deepcopy(proto)
    for field in "functions", "producer_version":
        shell.ClearField(field)
    for field in "node", "input", "output", "value_info", "initializer", "sparse_initializer":
        shell.graph.ClearField(field)
    shell.graph.ClearField("quantization_annotation")
    shell.producer_name = "onnx.utils.extract_model"
    shell.graph.name = f"Extracted from {{{proto.graph.name}}}"
    return shell

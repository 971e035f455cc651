"""If, Loop and Scan as Python statements."""

from zonnx._graph.graph import Graph
from zonnx._graph.node import Node
from zonnx._graph.value import Value
from zonnx._messages import TensorProto
from zonnx._storage.element_types import BY_CODE
from zonnx.codegen._arrays.naming import hint_for
from zonnx.codegen._arrays.table import Emitted, common
from zonnx.codegen._arrays.traversal import GraphWriter
from zonnx.codegen._arrays.writer import Writer
from zonnx.codegen._python.literals import as_tuple, call

_INT64, _BOOL = BY_CODE[TensorProto.INT64], BY_CODE[TensorProto.BOOL]


@common("If")
def if_(w: GraphWriter, node: Node) -> Emitted:
    results = [w.variable(hint_for(value)) for value in node.outputs]
    for header, branch in (f"if {w.number(node.inputs[0])}", "then"), ("else", "else"):
        with w.block(header):
            w.assign(results, w.graph(node.attributes[f"{branch}_branch"]))
    return results


def may_stop_early(w: Writer, node: Node) -> bool:
    """Whether a Loop's condition matters. With only a limit, the standard ignores the body's."""
    body, limit, condition = node.attributes["body"], node.input(0), node.input(1)
    if condition is None:
        return limit is None
    verdict = body.outputs[0]
    while verdict.producer and verdict.producer.op_type == "Identity":
        verdict = verdict.producer.inputs[0]
    stays_true = verdict is body.inputs[1] or w.constants(verdict) == (True,)
    return not (stays_true and w.constants(condition) == (True,))


def counters(w: Writer, body: Graph, index: str) -> list[str]:
    """The first two inputs of a Loop's body, which some models declare as vectors."""
    return [
        w.create(w.spellings["array"], element, f"[{source}]" if value.rank else source)
        for value, element, source in zip(
            body.inputs, (_INT64, _BOOL), (index, "True"), strict=False
        )
    ]


@common("Loop")
def loop(w: GraphWriter, node: Node) -> Emitted:
    body, limit, condition = node.attributes["body"], node.input(0), node.input(1)
    states = _carried(w, node.inputs[2:], body.inputs[2:])
    columns = [w.let("[]", "steps") for _ in body.outputs[1 + len(states) :]]
    going = w.variable("going") if may_stop_early(w, node) else None
    if going:
        w.assign([going], [w.number(condition) if condition else "True"])
    index = w.variable("index")
    indices = f"range({w.number(limit)})" if limit else "itertools.count()"
    with w.block(f"for {index} in {indices}", index):
        if going:
            with w.block(f"if not {going}"):
                w.line("break")
        _, *results = w.graph(body, [*counters(w, body, index), *states])
        if going:
            w.assign([going], [w.number(body.outputs[0])])
        _end_step(w, states, columns, results)
    rows = body.outputs[1 + len(states) :]
    return *states, *(
        _stacked(w, column, row, 0) for column, row in zip(columns, rows, strict=True)
    )


@common("Scan")
def scan(w: GraphWriter, node: Node) -> Emitted:
    body, config = node.attributes["body"], node.config
    count = len(node.inputs) - config.num_scan_inputs
    states = _carried(w, node.inputs[:count], body.inputs)
    columns = [w.let("[]", "steps") for _ in body.outputs[count:]]

    def setting(name: str, index: int) -> int:
        return int(config[name][index]) if config[name] else 0

    scanned = []
    for index, value in enumerate(node.inputs[count:]):
        slices = w.spell("unstack", w.tensor(value), setting("scan_input_axes", index))
        scanned.append(slices + "[::-1]" * setting("scan_input_directions", index))
    items = [w.variable(hint_for(value)) for value in body.inputs[count:]]
    steps = scanned[0] if len(items) == 1 else call("zip", *scanned, strict=True)
    with w.block(f"for {', '.join(items)} in {steps}", *items):
        _end_step(w, states, columns, w.graph(body, [*states, *items]))
    stacks = (
        _stacked(
            w,
            column + "[::-1]" * setting("scan_output_directions", index),
            row,
            setting("scan_output_axes", index),
        )
        for index, (column, row) in enumerate(zip(columns, body.outputs[count:], strict=True))
    )
    return *states, *stacks


def _carried(w: Writer, initial: tuple[Value, ...], formals: tuple[Value, ...]) -> list[str]:
    states = [
        w.variable(hint_for(formal)._replace(is_telling=True)) for formal in formals[: len(initial)]
    ]
    w.assign(states, list(map(w.tensor, initial)))
    return states


def _end_step(w: Writer, states: list[str], columns: list[str], results: list[str]) -> None:
    for column, row in zip(columns, results[len(states) :], strict=True):
        w.line(f"{column}.append({row})")
    w.assign(states, results[: len(states)])


def _stacked(w: Writer, column: str, row: Value, axis: int) -> str:
    """Without any step, only the type says what the rows would have been."""
    sizes = [w.sizes.spell(size) if w.sizes.can_spell(size) else "0" for size in row.shape or ()]
    sizes.insert(axis if axis >= 0 else len(sizes) + 1 + axis, "0")
    empty = w.create("zeros", w.element(row), as_tuple(sizes))
    return f"{w.spell('stack', column, axis)} if {column} else {empty}"

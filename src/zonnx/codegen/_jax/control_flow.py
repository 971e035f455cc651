"""Control flow that depends on data. Its bodies are functions, which JAX can trace."""

from zonnx._graph.node import Node
from zonnx._graph.value import Value
from zonnx.codegen._arrays.emitters.control_flow import may_stop_early
from zonnx.codegen._arrays.naming import hint_for
from zonnx.codegen._arrays.table import Emitted, need
from zonnx.codegen._jax.writer import JaxWriter, emits
from zonnx.codegen._python.literals import as_tuple, call


def _returned(w: JaxWriter, source: str, outputs: tuple[Value, ...]) -> Emitted:
    w.data_reads += 1
    return source if len(outputs) == 1 else w.unpack(source, *map(hint_for, outputs))


@emits("If")
def if_(w: JaxWriter, node: Node) -> Emitted:
    functions = []
    for attribute in "then_branch", "else_branch":
        functions.append(name := w.variable(attribute))
        with w.block(f"def {name}()", name):
            w.line(f"return {', '.join(w.graph(node.attributes[attribute]))}")
    return _returned(w, call("branch", w.tensor(node.inputs[0]), *functions), node.outputs)


@emits("Loop")
def loop(w: JaxWriter, node: Node) -> Emitted:
    body, limit, initial = node.attributes["body"], node.input(0), node.inputs[2:]
    need(len(body.outputs) == 1 + len(initial), "it collects rows")
    stops_early = may_stop_early(w, node)
    need(stops_early or (limit and not w.items(limit)), "its length is known")
    name, formals = w.variable("step"), [w.parameter(value) for value in body.inputs]
    with w.block(f"def {name}({', '.join(formals)})", name, *formals):
        counters = [
            f"{v}[None]" if x.rank else v for v, x in zip(formals, body.inputs[:2], strict=False)
        ]
        going, *states = w.graph(body, [*counters, *formals[2:]])
        w.line(f"return {as_tuple([going if stops_early else 'True', *states])}")
    condition = w.optional(node, 1) if stops_early else None
    run = call("repeat", name, w.optional(node, 0), condition or True, *map(w.tensor, initial))
    return _returned(w, run + "[0]" * (len(node.outputs) == 1), node.outputs)

"""RNN, GRU and LSTM, a step at a time."""

from zonnx._graph.node import Node
from zonnx.codegen._arrays.table import Emitted, choice, common, need
from zonnx.codegen._arrays.writer import Writer
from zonnx.codegen._python.literals import call, literal

_USUAL = {"RNN": ("Tanh",), "GRU": ("Sigmoid", "Tanh"), "LSTM": ("Sigmoid", "Tanh", "Tanh")}


def activations_of(node: Node) -> tuple[str, ...]:
    """Those of one direction, or Declined if the cell is not an ordinary one."""
    config, usual = node.config, _USUAL[node.op_type]
    choice(node, "direction", "forward", "reverse", "bidirectional")
    need(config.clip is None and not config.get("input_forget"), "it clips or couples its gates")
    names = tuple(str(name).capitalize() for name in config.activations or usual)
    own = names[: len(usual)]
    is_covered = names in (own, own * 2) and own in (usual, ("Relu",) * (node.op_type == "RNN"))
    need(is_covered, "it has unusual activations")
    return own


@common("RNN", "GRU", "LSTM")
def recurrent(w: Writer, node: Node) -> Emitted:
    config, kind = node.config, node.op_type.lower()
    if activations_of(node) == ("Relu",):
        kind = "relu"
    elif config.get("linear_before_reset"):
        kind = "gru_reset_after"
    x, weight, recurrence = map(w.tensor, node.inputs[:3])
    bias, lengths, hidden, cell, peepholes = (w.optional(node, index) for index in range(3, 8))
    if config.layout:
        x = w.spell("swap", x, 0, 1)
        hidden, cell = (state and w.spell("swap", state, 0, 1) for state in (hidden, cell))
    run = call(
        "recurrent",
        literal(kind),
        x,
        weight,
        recurrence,
        bias=bias,
        lengths=lengths,
        hidden=hidden,
        cell=cell,
        peepholes=peepholes,
        reverse=config.direction == "reverse" or None,
    )
    outputs, *states = w.unpack(run, "outputs", "hidden", "cell")
    if config.layout:
        return w.spell("permute", outputs, "2, 0, 1, 3"), *(
            w.spell("swap", s, 0, 1) for s in states
        )
    return outputs, *states

"""Slices, gathers and scatters."""

from zonnx import _dims
from zonnx._graph.node import Node
from zonnx.codegen._arrays.table import Declined, Emitted, choice, common, need
from zonnx.codegen._arrays.writer import Writer
from zonnx.codegen._python.literals import call, literal, unless

# Exporters write "to the end" as the largest int64.
_ENDLESS = 2**62


def subscript(x: str, indices: dict[int, str], rank: int | None) -> str:
    """`x[...]`, with these indices on these axes, which count from the front."""
    if not indices:
        return x
    if rank and rank > 2 and list(indices) == [rank - 1]:
        return f"{x}[..., {indices[rank - 1]}]"
    return f"{x}[{', '.join(indices.get(axis, ':') for axis in range(max(indices) + 1))}]"


@common("Slice")
def slice_by_lists(w: Writer, node: Node) -> str:
    x, starts, ends = node.inputs[:3]
    axes, steps = (value and w.numbers(value) for value in (node.input(3), node.input(4)))
    return call(
        "take_slices", w.tensor(x), w.numbers(starts), w.numbers(ends), axes=axes, steps=steps
    )


@common("Slice")
def slice_by_subscript(w: Writer, node: Node) -> str:
    x, (count,) = node.inputs[0], w.fixed_shape(node.inputs[1])
    axes = w.constants(node.inputs[3]) if node.input(3) else range(count)
    steps = w.constants(node.inputs[4]) if node.input(4) else (1,) * count
    starts, ends = (w.elements(value) for value in node.inputs[1:3])
    if axes is None or steps is None or starts is None or ends is None:
        raise Declined("its bounds are tensors")
    source, ranges = w.tensor(x), {}
    for axis, start, end, step in zip(axes, starts, ends, steps, strict=True):
        if (start, step) == (-1, -1) and _dims.at_most(end, -_ENDLESS):
            source = w.spell("flip", source, axis)
            continue
        need(step > 0, "it steps backward")
        need(step < 2**31 - 1, "its step would overflow a stride")
        first = "" if start == 0 else w.sizes.spell(start)
        last = "" if _dims.at_most(_ENDLESS, end) else w.sizes.spell(end)
        ranges[w.axis(x, axis)] = f"{first}:{last}" + f":{step}" * (step != 1)
    return subscript(source, ranges, x.rank)


@common("Gather")
def gather(w: Writer, node: Node) -> str:
    x, indices = node.inputs
    axis = w.axis(x, node.config.axis)
    return w.checked(subscript(w.tensor(x), {axis: w.index(indices)}, x.rank), indices, x, axis)


@common("GatherElements")
def gather_elements(w: Writer, node: Node) -> str:
    return call("gather_elements", *map(w.tensor, node.inputs), node.config.axis)


@common("GatherND")
def gather_nd(w: Writer, node: Node) -> str:
    batch_dims = node.config.batch_dims or None
    return call("gather_nd", *map(w.tensor, node.inputs), batch_dims=batch_dims)


@common("ScatterElements", "ScatterND")
def scatter(w: Writer, node: Node) -> str:
    operands = list(map(w.tensor, node.inputs))
    reduction = choice(node, "reduction", "none", "add", "mul", "max", "min")
    how = unless(literal(reduction), '"none"')
    need(how is None or w.element(node.output).kind != "bool", "it reduces booleans")
    if node.op_type == "ScatterND":
        return call("scatter_nd", *operands, reduction=how)
    return call("scatter_elements", *operands, node.config.axis, reduction=how)


@common("TensorScatter")
def tensor_scatter(w: Writer, node: Node) -> str:
    cache, update = map(w.tensor, node.inputs[:2])
    axis, is_circular = node.config.axis, choice(node, "mode", "linear", "circular") == "circular"
    return call("write_cache", cache, update, w.optional(node, 2), axis, circular=is_circular)


@common("ReverseSequence")
def reverse_sequence(w: Writer, node: Node) -> str:
    x, lengths = map(w.tensor, node.inputs)
    if node.config.time_axis == 0:
        return call("reverse_within", x, lengths)
    return w.spell("swap", call("reverse_within", w.spell("swap", x, 0, 1), lengths), 0, 1)


@common("NonZero")
def nonzero(w: Writer, node: Node) -> str:
    need(node.inputs[0].rank != 0, "it takes a scalar")
    w.data_reads += 1
    return w.spell("nonzero", w.tensor(node.inputs[0]))


@common("Compress")
def compress(w: Writer, node: Node) -> str:
    (x, condition), axis = node.inputs, node.config.axis
    w.data_reads += 1
    size = f"math.prod({w.tensor(x)}.shape)" if axis is None else w.size(x, axis)
    kept = w.spell("nonzero", f"{w.tensor(condition)}[:{size}]") + "[0]"
    if axis is None:
        return f"{w.tensor(x)}.flatten()[{kept}]"
    return subscript(w.tensor(x), {w.axis(x, axis): kept}, x.rank)


@common("TopK")
def top_k(w: Writer, node: Node) -> Emitted:
    x, count = node.inputs
    largest = bool(node.config.largest)
    found = call("top_k", w.tensor(x), w.number(count), node.config.axis, largest=largest)
    return w.unpack(found, "values", "indices")


@common("Unique")
def unique(w: Writer, node: Node) -> Emitted:
    w.data_reads += 1
    x, config = w.tensor(node.inputs[0]), node.config
    found = call("unique", x, config.axis, ascending=bool(config.sorted))
    return w.unpack(found, "values", "firsts", "inverse", "counts")

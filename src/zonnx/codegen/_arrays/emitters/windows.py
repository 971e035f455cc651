"""The geometry of convolution and pooling, and Resize."""

from typing import Any, NamedTuple

from zonnx._graph.node import Node
from zonnx.codegen._arrays import helpers
from zonnx.codegen._arrays.table import Emitted, choice, common, need
from zonnx.codegen._arrays.writer import Writer
from zonnx.codegen._python.literals import call, literal, unless

_TRANSFORMS = (
    "half_pixel",
    "half_pixel_symmetric",
    "pytorch_half_pixel",
    "align_corners",
    "asymmetric",
    "tf_half_pixel_for_nn",
    "tf_crop_and_resize",
)
_ROUNDINGS = "round_prefer_floor", "round_prefer_ceil", "floor", "ceil"


class Window(NamedTuple):
    kernel: tuple[int, ...]
    strides: tuple[int, ...]
    dilations: tuple[int, ...]
    pads: list[int] | str
    """Before and then after each axis: numbers, or source if they depend on the input."""

    @property
    def rank(self) -> int:
        return len(self.kernel)

    @property
    def even_pads(self) -> tuple[int, ...] | None:
        """One number for each axis, if that says all."""
        if isinstance(self.pads, str) or self.pads[: self.rank] != self.pads[self.rank :]:
            return None
        return tuple(self.pads[: self.rank])


def window_of(w: Writer, node: Node) -> Window:
    """For ConvTranspose, `pads` is what is cut off, after `output_padding` has been added."""
    x, config = node.inputs[0], node.config
    choice(node, "auto_pad", "NOTSET", "", "VALID", "SAME_UPPER", "SAME_LOWER")
    kernel = config.kernel_shape
    need(kernel and all(isinstance(size, int) for size in kernel), "its kernel size is not fixed")
    rank = len(kernel)
    strides, dilations = config.strides, config.get("dilations") or (1,) * rank
    need(len(strides) == len(dilations) == rank, "its strides or dilations do not fit its kernel")
    extents = [(size - 1) * gap + 1 for size, gap in zip(kernel, dilations, strict=True)]
    is_same, wanted = config.auto_pad in ("SAME_UPPER", "SAME_LOWER"), config.get("output_shape")
    extras = config.get("output_padding") or (0,) * rank
    if not (is_same or wanted):
        pads = list(config.pads if config.pads and config.auto_pad != "VALID" else [0] * 2 * rank)
        need(len(pads) == 2 * rank, "its pads do not fit its kernel")
        pads[rank:] = [after - extra for after, extra in zip(pads[rank:], extras, strict=True)]
        return Window(kernel, strides, dilations, pads)
    function: Any = helpers.same_pads
    arguments: list[Any] = [extents, strides]
    if node.op_type == "ConvTranspose":
        function, arguments = (
            helpers.transposed_crops,
            [*arguments, extras, wanted and wanted[-rank:]],
        )
    upper, sizes = config.auto_pad == "SAME_UPPER", (x.shape or ())[2:]
    if set(strides) == {1} and not wanted:
        sizes = (1,) * rank  # Then any size gives the same.
    if sizes and all(isinstance(size, int) for size in sizes):
        return Window(kernel, strides, dilations, function(sizes, *arguments, upper=upper))
    source = call(function.__name__, f"{w.tensor(x)}.shape[2:]", *arguments, upper=upper)
    return Window(kernel, strides, dilations, source)


@common("MaxPool", "AveragePool", "LpPool")
def pool(w: Writer, node: Node) -> Emitted:
    x, window, config = w.tensor(node.inputs[0]), window_of(w, node), node.config
    is_same = config.auto_pad in ("SAME_UPPER", "SAME_LOWER")
    ceil_mode = bool(config.ceil_mode and not is_same) or None
    if node.op_type == "AveragePool":
        count_pads = bool(config.count_include_pad)
        return call("average_pool", x, *window, ceil_mode=ceil_mode, count_pads=count_pads)
    if node.op_type == "LpPool":
        summed = call("sum_pool", f"abs({x}) ** {config.p}", *window, ceil_mode=ceil_mode)
        return f"{summed} ** (1 / {config.p})"
    return call("max_pool", x, *window, ceil_mode=ceil_mode)


@common("Resize")
def resize(w: Writer, node: Node) -> str:
    x, config = node.inputs[0], node.config
    transform = choice(node, "coordinate_transformation_mode", *_TRANSFORMS)
    mode = choice(node, "mode", "nearest", "linear", "cubic")
    rounding = choice(node, "nearest_mode", *_ROUNDINGS) if mode == "nearest" else None
    policy = choice(node, "keep_aspect_ratio_policy", "stretch", "not_larger", "not_smaller")
    need(mode == "nearest" or w.is_float(x), "it interpolates integers")
    crops = transform == "tf_crop_and_resize"
    roi, scales, sizes = (
        w.numbers(value) if value and value.shape != (0,) else None
        for value in (node.input(1) if crops else None, node.input(2), node.input(3))
    )
    return call(
        "resize",
        w.tensor(x),
        scales=scales,
        sizes=sizes,
        axes=config.axes,
        policy=unless(literal(policy), '"stretch"'),
        roi=roi,
        fill=config.extrapolation_value if crops else None,
        transform=unless(literal(transform), '"half_pixel"'),
        rounding=rounding and literal(rounding),
        cubic=config.cubic_coeff_a if mode == "cubic" else None,
        antialias=bool(config.antialias) or None,
        exclude_outside=bool(config.exclude_outside) or None,
    )

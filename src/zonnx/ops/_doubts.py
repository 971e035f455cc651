"""The nodes whose results no rewrite may rely on.

The standard is unclear about them, or onnxruntime departs from it. Kernels and the inference that
users ask for follow the standard; a rewrite treats what is in doubt as unknown. A doubt about
particular elements, such as NaN, arises only where they are known, since otherwise the node stays
and the runtime decides.
"""

import math
import sys
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from zonnx import _dims
from zonnx._dims import Dim, Expr
from zonnx._graph.node import Node
from zonnx._graph.types import TensorType, Type
from zonnx._graph.value import Value
from zonnx._graph.weights import Weight
from zonnx._storage.element_types import BY_CODE
from zonnx.ops._arrays import Array, widened
from zonnx.ops._binding import parameters_of
from zonnx.ops._families._unions import without_shapes
from zonnx.ops._registry import Operator, cached_until_redefined, operator_of, split_name
from zonnx.ops._rewrite import NotExpressible, known_array, known_shape, known_values
from zonnx.ops._shapes import MALFORMED, MAX_RANK


class Doubt(NamedTuple):
    """Why a node's results are uncertain. Their elements always are, and their shapes may be."""

    reason: str
    of_sizes: bool = False
    axes: Collection[int] | None = None
    """With `of_sizes`, the only axes whose sizes are in doubt. If None, even the rank is."""
    first_output: int = 0
    """The outputs before this one are not in doubt."""
    changes_at: Collection[int] = ()
    """The opsets from which onnxruntime gives another result, which no conversion may cross."""

    def certain_part(self, type_: Type, output: int) -> Type:
        """What remains of the type that the standard gives to the output with this index."""
        if output < self.first_output:
            return type_
        if not isinstance(type_, TensorType):
            return without_shapes(type_) if self.of_sizes else type_
        if not self.of_sizes:
            return type_.with_shape(type_.shape)
        if self.axes is None or type_.shape is None:
            return type_.with_shape(None)
        sizes = enumerate(type_.shape)
        return type_.with_shape(_dims.unknown() if i in self.axes else size for i, size in sizes)


Check = Callable[[Node], Doubt | None]

_checks: dict[tuple[str, str], list[Check]] = {}

_POOLS = "MaxPool", "AveragePool", "LpPool"
_CONVOLUTIONS = "Conv", "ConvInteger", "QLinearConv", "com.microsoft.FusedConv"
_SUMS = "ReduceSum", "ReduceMean", "ReduceL1", "ReduceL2", "ReduceSumSquare"

_INT_MAXIMA = 2**31 - 1, 2**63 - 1
_EXACT_IN_DOUBLE = 2**53
# The exponential of anything up to this fits a float32.
_SAFE_EXPONENT = 80
_SIGMOID_TAIL = -8
# Below this size, float32 multiplies exactly by any scale for which Resize's rule gives a formula.
_EXACTLY_SCALED = 2**18


def doubt_about(node: Node) -> Doubt | None:
    """What is uncertain about a node whose inputs are typed."""
    if unknown := _unknown_part(node):
        return Doubt(f"its {unknown} is not known", of_sizes=True)
    return next(_listed_doubts(node), None)


def doubt_between(node: Node, opset: int) -> Doubt | None:
    """Why the node would not give the same result in onnxruntime once it is converted."""
    low, high = sorted((node.opset, opset))
    crossed = (d for d in _listed_doubts(node) if any(low < at <= high for at in d.changes_at))
    return next(crossed, None)


def loses_its_kernel(node: Node, opset: int) -> bool:
    """Whether onnxruntime would go from a stable kernel to the standard's body, which overflows."""
    if node.op_type != "ReduceLogSumExp" or node.domain:
        return False
    element = node.inputs[0].element
    return node.opset < (18 if element and element.name == "FLOAT16" else 28) <= opset


def _listed_doubts(node: Node) -> Iterator[Doubt]:
    for check in _checks.get((node.domain, node.op_type), ()):
        try:
            if doubt := check(node):
                yield doubt
        except MALFORMED:
            yield Doubt("its inputs and attributes do not fit together", of_sizes=True)


def require_certain(node: Node) -> None:
    """For an adapter that would have to pick one reading of a node that has several."""
    if doubt := doubt_about(node):
        raise NotExpressible(doubt.reason)


def require_known_form(node: Node) -> None:
    """onnxruntime gives its operators new inputs and attributes without a new version."""
    if node.schema and node.schema._is_vendors and (unknown := _unknown_part(node)):
        raise NotExpressible(f"zonnx does not cover its {unknown}")


def _unknown_part(node: Node) -> str | None:
    attributes, input_count = _understood(operator_of(node))
    if attributes is not None and not node.attributes.keys() <= attributes:
        for name in node.attributes:
            if name not in attributes and not name.startswith("__"):
                return f"attribute {name}"
    for index in range(input_count, len(node.inputs)):
        if node.input(index):
            return f"input {index}"
    return None


@cached_until_redefined
def _understood(operator: Operator) -> tuple[frozenset[str] | None, int]:
    """The attributes, or None for all, and the number of inputs that the operator's parts know."""
    if schema := operator.schema:
        return frozenset(schema.attributes), schema.max_input
    functions = operator.shape_rule, *(p and p.function for p in (operator.kernel, operator.body))
    parts = [parameters_of(function) for function in functions if function]
    if not parts or any(part.takes_all_attributes for part in parts):
        return None, sys.maxsize
    return frozenset(name for part in parts for name in part.keywords), sys.maxsize


def _doubts(*names: str) -> Callable[[Check], Check]:
    """Adds a check. Only a node's first doubt counts, so those that cover more must come first."""

    def register(check: Check) -> Check:
        for name in names:
            _checks.setdefault(split_name(name), []).append(check)
        return check

    return register


def _elements(value: Value | None) -> Array | None:
    if value is not None and (known_values(value) is not None or value.is_constant):
        with suppress(NotExpressible):
            return known_array(value)
    return None


def _kind(value: Value) -> str | None:
    return value.element.kind if value.element else None


def _may_be_below(size: Dim, limit: int) -> bool:
    return not _dims.at_most(limit, size)


# Functions


@_doubts("Softmax", "LogSoftmax", "Hardmax", "RoiAlign", "DFT")
def _in_function_of_other_opset(node: Node) -> Doubt | None:
    if node.graph is None or node.graph.model is None:
        return None
    opset = node.graph.model.opsets.get("", node.opset)
    return None if node.graph.opset_of("") == opset else doubt_in_function(node, opset)


def doubt_in_function(node: Node, opset: int) -> Doubt | None:
    """For a node that is valid in its model's `opset` too, but means something else there."""
    stated = node.attributes
    match None if node.domain else node.op_type:
        case "Softmax" | "LogSoftmax" | "Hardmax":
            axis, rank = stated.get("axis"), node.inputs[0].rank
            is_last = axis == -1 or (rank is not None and (1 if axis is None else axis) == rank - 1)
            changed_at = 0 if is_last else 13
        case "RoiAlign":
            changed_at = 0 if "coordinate_transformation_mode" in stated else 16
        case "DFT":
            changed_at = 0 if "axis" in stated or node.input(2) or node.inputs[0].rank == 3 else 20
        case _:
            return None
    if (opset < changed_at) == (node.opset < changed_at):
        return None
    reason = f"onnxruntime reads it in the model's opset {opset}, where it means something else"
    return Doubt(reason, of_sizes=node.op_type == "DFT")


# Windows


class _Axis(NamedTuple):
    """A spatial axis of a convolution or a pool."""

    number: int
    size: Dim
    taps: Dim
    stride: int
    dilation: int
    padding: int

    @property
    def extent(self) -> Dim:
        return (self.taps - 1) * self.dilation + 1


def _spatial_axes(node: Node) -> Iterator[_Axis]:
    settings, shape = node.config, node.inputs[0].shape
    if (taps := settings.kernel_shape) is None:
        return
    pads, dilations = settings.pads or (0,) * (2 * len(taps)), settings.get("dilations")
    for index, count in enumerate(taps):
        size = _dims.unknown() if shape is None else shape[2 + index]
        stride, dilation = settings.strides[index], dilations[index] if dilations else 1
        yield _Axis(2 + index, size, count, stride, dilation, sum(pads[index :: len(taps)]))


def _pads_to_same_size(node: Node) -> bool:
    return str(node.attributes.get("auto_pad")).startswith("SAME")


def _may_pad_below(node: Node, limit: int) -> bool:
    """SAME padding is negative where the last window ends before the input does."""
    for axis in _spatial_axes(node) if _pads_to_same_size(node) else ():
        rest = axis.stride if isinstance(axis.size, Expr) else (axis.size - 1) % axis.stride + 1
        if _may_be_below(axis.extent - rest, limit):
            return True
    return False


def _about_axes(reason: str, axes: Collection[int]) -> Doubt | None:
    return Doubt(reason, of_sizes=True, axes=axes) if axes else None


@_doubts(*_POOLS, *_CONVOLUTIONS, "ConvTranspose")
def _pads_beside_auto_pad(node: Node) -> Doubt | None:
    stated = node.attributes
    if stated.get("auto_pad", "") in ("", "NOTSET") or not any(stated.get("pads", ())):
        return None
    return Doubt("it has both pads and auto_pad", True, range(2, 2 + len(stated["pads"]) // 2))


@_doubts(*_POOLS)
def _dilated_same_padding(node: Node) -> Doubt | None:
    if not _pads_to_same_size(node):
        return None
    dilated = [axis.number for axis in _spatial_axes(node) if axis.extent != axis.taps]
    return _about_axes("onnxruntime works out SAME padding without the dilations", dilated)


@_doubts(*_POOLS)
def _window_longer_than_input(node: Node) -> Doubt | None:
    if _pads_to_same_size(node) or node.attributes.get("ceil_mode"):
        return None
    # onnxruntime refuses an empty axis, so a size is at least 1.
    short = [
        axis.number
        for axis in _spatial_axes(node)
        if axis.stride > 1
        and _may_be_below(_dims.maximum(axis.size, 1) + axis.padding - axis.extent, 0)
    ]
    return _about_axes("onnxruntime applies a window that is longer than the input", short)


@_doubts(*_POOLS, *_CONVOLUTIONS)
def _negative_same_padding(node: Node) -> Doubt | None:
    if _may_pad_below(node, -1):
        return Doubt("onnxruntime shifts the windows where SAME padding comes out negative")
    return None


@_doubts("AveragePool")
def _average_with_negative_padding(node: Node) -> Doubt | None:
    stated = node.attributes
    runs_from = 10 if stated.get("count_include_pad") and stated.get("ceil_mode") else 19
    if node.opset >= runs_from and _may_pad_below(node, 0):
        reason = f"before opset {runs_from}, onnxruntime refuses SAME padding that is negative"
        return Doubt(reason, changes_at=[runs_from])
    return None


@_doubts("AveragePool")
def _overhanging_average(node: Node) -> Doubt | None:
    """Where a size is open, the adapters make up for the difference."""
    counts_pads = node.attributes.get("count_include_pad") and not node.attributes.get("ceil_mode")
    for axis in _spatial_axes(node) if counts_pads and not _pads_to_same_size(node) else ():
        if isinstance(room := axis.size + axis.padding - axis.extent, int) and room < 0:
            reason = "from opset 19, onnxruntime does not count what a window has beyond the pads"
            return Doubt(reason, changes_at=[19])
    return None


@_doubts("ConvTranspose")
def _stride_longer_than_filter(node: Node) -> Doubt | None:
    if not _pads_to_same_size(node) or node.attributes.get("output_shape"):
        return None
    reason = "onnxruntime does not fill up to the SAME size where a stride exceeds the filter"
    if not (axes := list(_spatial_axes(node))):
        return Doubt(reason, of_sizes=True)
    return _about_axes(reason, [a.number for a in axes if _may_be_below(a.extent, a.stride)])


@_doubts("Col2Im")
def _dilated_volume(node: Node) -> Doubt | None:
    dilations = node.attributes.get("dilations", ())
    if len(dilations) > 2 and max(dilations) > 1:
        return Doubt("onnxruntime misplaces dilated blocks of more than two axes", changes_at=[18])
    return None


def _scaled_axes(node: Node) -> list[tuple[int, Dim, float]]:
    """The axes that known scales other than 1 apply to, each with its size and its scale."""
    shape, stated = node.inputs[0].shape, node.attributes.get("scales")
    has_roi = node.op_type == "Resize" and node.opset >= 11
    scales = _elements(node.input(2 if has_roi else 1)) if stated is None else stated
    if scales is None or shape is None:
        return []
    pairs = zip(node.attributes.get("axes") or range(len(shape)), scales, strict=False)
    return [(axis % len(shape), shape[axis], float(scale)) for axis, scale in pairs if scale != 1]


@_doubts("Resize")
def _ratio_of_negative_axes(node: Node) -> Doubt | None:
    keeps_ratio = node.attributes.get("keep_aspect_ratio_policy", "stretch") != "stretch"
    if keeps_ratio and any(axis < 0 for axis in node.attributes.get("axes", ())):
        return Doubt("onnxruntime keeps the aspect ratio only of axes counted from the front", True)
    return None


@_doubts("Resize", "Upsample")
def _scaled_in_float32(node: Node) -> Doubt | None:
    large = [
        axis for axis, size, _ in _scaled_axes(node) if not _dims.at_most(size, _EXACTLY_SCALED)
    ]
    return _about_axes("onnxruntime rounds a large size to float32 before it scales it", large)


@_doubts("Resize", "Upsample")
def _scale_that_keeps_the_size(node: Node) -> Doubt | None:
    keeps_ratio = node.attributes.get("keep_aspect_ratio_policy", "stretch") != "stretch"
    if (keeps_ratio and node.attributes.get("antialias")) or any(
        isinstance(size, int) and int(size * scale) == size for _, size, scale in _scaled_axes(node)
    ):
        return Doubt("onnxruntime ignores a scale that leaves the size as it is")
    return None


@_doubts("Resize", "Upsample")
def _nearest_of_two_pixels(node: Node) -> Doubt | None:
    x = node.inputs[0]
    if node.attribute("mode") != "nearest" or not x.is_constant:
        return None
    sizes = _elements(node.input(3))
    if sizes is None or not sizes.size:
        factors = [scale for *_, scale in _scaled_axes(node)]
    else:
        shape = known_shape(x)
        axes = node.attributes.get("axes") or range(len(shape))
        factors = [new / (shape[axis] or 1) for axis, new in zip(axes, sizes.tolist(), strict=True)]
    if any(math.frexp(factor)[0] != 0.5 for factor in factors):
        return Doubt("unless it scales by a power of two, rounding decides between two pixels")
    return None


@_doubts("Resize", "Upsample")
def _interpolated_integers(node: Node) -> Doubt | None:
    if node.attribute("mode") != "nearest" and _kind(node.inputs[0]) in ("int", "uint"):
        return Doubt("the standard does not say how interpolated integers are rounded")
    return None


@_doubts("Resize")
def _cropped(node: Node) -> Doubt | None:
    if node.attributes.get("coordinate_transformation_mode") == "tf_crop_and_resize":
        return Doubt("onnxruntime does not crop an axis that keeps its size")
    return None


@_doubts("GridSample")
def _nearest_to_known_points(node: Node) -> Doubt | None:
    if node.attribute("mode") == "nearest" and node.inputs[1].is_constant:
        return Doubt("rounding decides between two pixels")
    return None


@_doubts("AffineGrid")
def _corners_of_one_pixel(node: Node) -> Doubt | None:
    if node.attribute("align_corners") and 1 in (known_values(node.inputs[1]) or ())[2:]:
        return Doubt("the standard does not say with which corner a lone pixel is aligned")
    return None


# Shapes


@_doubts("SplitToSequence")
def _parts_that_keep_no_axis(node: Node) -> Doubt | None:
    split = node.input(1)
    if split and not split.rank and not node.attribute("keepdims"):
        return Doubt("onnxruntime heeds keepdims beside a scalar split", of_sizes=True)
    return None


@_doubts("Squeeze")
def _empty_axes(node: Node) -> Doubt | None:
    axes = node.input(1)
    may_be_empty = axes and axes.shape and _may_be_below(axes.shape[0], 1)
    if may_be_empty or node.attributes.get("axes") == ():
        return Doubt("with empty axes, onnxruntime squeezes every axis of size 1", of_sizes=True)
    return None


@_doubts(
    "Squeeze", *_SUMS, "ReduceLogSum", "ReduceLogSumExp", "ReduceMax", "ReduceMin", "ReduceProd"
)
def _axes_that_may_repeat(node: Node) -> Doubt | None:
    axes = node.input(1)
    if (
        axes
        and axes.shape
        and axes.shape != (1,)
        and not node.attribute("keepdims")
        and _elements(axes) is None
    ):
        return Doubt("onnxruntime drops an axis once, however often it is listed", of_sizes=True)
    return None


@_doubts("GatherND")
def _broadcast_batch(node: Node) -> Doubt | None:
    data, indices = (value.shape or () for value in node.inputs)
    batch_axes = range(min(node.attributes.get("batch_dims", 0), len(data), len(indices)))
    loose = [i for i in batch_axes if data[i] != indices[i] and not _dims.differ(data[i], 1)]
    return _about_axes("onnxruntime broadcasts a batch of one in the data", loose)


@_doubts("PRelu")
def _slope_wider_than_input(node: Node) -> Doubt | None:
    x, slope = (value.shape or () for value in node.inputs)
    last_axes = range(-min(len(x), len(slope)), 0) if node.opset >= 7 else ()
    loose = [
        len(x) + i for i in last_axes if slope[i] not in (1, x[i]) and not _dims.differ(x[i], 1)
    ]
    return _about_axes("onnxruntime broadcasts the input to the slope", loose)


@_doubts("Slice")
def _reversal_to_largest_integer(node: Node) -> Doubt | None:
    ends, steps = (value and known_values(value) for value in (node.input(2), node.input(4)))
    if not ends or not node.input(4):
        return None
    pairs = zip(ends, steps or (-1,) * len(ends), strict=True)
    if any(end in _INT_MAXIMA and _may_be_below(step, 0) for end, step in pairs):
        reason = "going backwards, onnxruntime takes an end of INT_MAX for the front of the axis"
        return Doubt(reason, of_sizes=True, axes=range(MAX_RANK))
    return None


@_doubts("Concat")
def _empty_part_of_other_shape(node: Node) -> Doubt | None:
    shapes = [shape for value in node.inputs if (shape := value.shape)]
    if not any(0 in shape for shape in shapes):
        return None
    axis = node.attributes.get("axis", 1) % len(shapes[0])
    if len({shape[:axis] + shape[axis + 1 :] for shape in shapes}) > 1:
        return Doubt("onnxruntime passes over an empty input, whatever its shape", of_sizes=True)
    return None


@_doubts("NonZero")
def _scalar_without_coordinates(node: Node) -> Doubt | None:
    is_scalar = node.inputs[0].rank == 0
    return _about_axes("onnxruntime gives a scalar one coordinate", [0]) if is_scalar else None


@_doubts("Compress")
def _condition_longer_than_axis(node: Node) -> Doubt | None:
    x, flags, axis = node.inputs[0].shape, _elements(node.input(1)), node.attribute("axis")
    if x is None or flags is None or not flags.any():
        return None
    room = math.prod(x) if axis is None else x[axis]
    if _may_be_below(room, int(np.flatnonzero(flags)[-1]) + 1):
        reason = "onnxruntime ignores what the condition selects past the end"
        return _about_axes(reason, [0 if axis is None else axis % len(x)])
    return None


@_doubts("StringSplit")
def _blank_text(node: Node) -> Doubt | None:
    if (texts := _elements(node.inputs[0])) is None:
        return None
    if node.attribute("delimiter") and all(texts.flat):
        return None
    return _about_axes("runtimes differ on white space and on empty strings", [texts.ndim])


@_doubts("Range")
def _length_depends_on_precision(node: Node) -> Doubt | None:
    if _kind(node.inputs[0]) != "float":
        return None
    known = [array.ravel() for value in node.inputs if (array := _elements(value)) is not None]
    if len(known) < 3:
        return None
    numbers = np.concatenate(known)
    with np.errstate(all="ignore"):
        lengths = {
            float(np.maximum(np.ceil((limit - start) / delta), 0))
            for start, limit, delta in (widened(numbers), numbers.astype(np.float64))
        }
    reason = "its length depends on the precision in which it is worked out"
    return _about_axes(reason, [0]) if len(lengths) > 1 else None


@_doubts("Loop")
def _ignored_condition(node: Node) -> Doubt | None:
    if node.input(1) or not node.input(0):
        return None
    body = node.attribute("body")
    verdict = body.outputs[0]
    while verdict.producer and verdict.producer.op_type == "Identity":
        verdict = verdict.producer.inputs[0]
    if verdict is body.inputs[1] or _is_true(verdict):
        return None
    return Doubt("onnxruntime heeds the body's condition, though it has none", of_sizes=True)


def makes_a_trip(loop: Node) -> bool:
    """Whether a Loop is sure to run its body."""
    limit, condition = loop.input(0), loop.input(1)
    trips = (1,) if limit is None else known_values(limit)
    return bool(trips and _dims.at_most(1, trips[0]) and (condition is None or _is_true(condition)))


@_doubts("Loop")
def _scan_outputs_of_no_iteration(node: Node) -> Doubt | None:
    if makes_a_trip(node):
        return None
    state_count = len(node.inputs[2:])
    for result in node.attribute("body").outputs[1 + state_count :]:
        if result.shape is None or any(isinstance(size, Expr) for size in result.shape):
            reason = "the standard gives no shape to what no iteration has produced"
            return Doubt(reason, of_sizes=True, first_output=state_count)
    return None


def _is_true(flag: Value) -> bool:
    return (elements := _elements(flag)) is not None and bool(elements.all())


# Elements


def _has_nan(value: Value) -> bool:
    elements = _elements(value) if _kind(value) == "float" else None
    return elements is not None and bool(np.isnan(elements).any())


@_doubts("ReduceMax", "ReduceMin", "ArgMax", "ArgMin", "Hardmax", "TopK", "Unique")
def _order_of_nan(node: Node) -> Doubt | None:
    if _has_nan(node.inputs[0]):
        return Doubt("the standard does not order NaN", of_sizes=node.op_type == "Unique")
    return None


@_doubts("MaxPool", "GlobalMaxPool")
def _pooled_from_lowest_float(node: Node) -> Doubt | None:
    x = _elements(node.inputs[0]) if _kind(node.inputs[0]) == "float" else None
    if x is not None and not np.all(widened(x) > -np.inf):
        return Doubt("onnxruntime passes over NaN and minus infinity")
    return None


@_doubts("Clip")
def _bound_of_nan(node: Node) -> Doubt | None:
    stated = (node.attributes.get(name, 0) for name in ("min", "max"))
    if any(map(_has_nan, node.inputs[1:])) or any(bound != bound for bound in stated):
        return Doubt("onnxruntime ignores a bound that is NaN")
    return None


@_doubts("Clip")
def _unbounded_infinity(node: Node) -> Doubt | None:
    x = _elements(node.inputs[0]) if node.opset == 11 and _kind(node.inputs[0]) == "float" else None
    if x is not None and x.dtype == np.float16 and np.isinf(x).any():
        return Doubt("in opset 11, onnxruntime clips float16 to the range of float32")
    return None


@_doubts("TopK")
def _unsorted(node: Node) -> Doubt | None:
    is_sorted = node.attributes.get("sorted", 1)
    return None if is_sorted else Doubt("its results may come in any order", changes_at=[11])


@_doubts("OneHot")
def _negative_class(node: Node) -> Doubt | None:
    indices = _elements(node.inputs[0]) if node.opset < 11 else None
    if indices is not None and (indices < 0).any():
        return Doubt("before opset 11, only runtimes count a negative index from the end")
    return None


@_doubts("Dropout")
def _mask_outside_training(node: Node) -> Doubt | None:
    if node.opset < 12 and any(mask.is_used for mask in node.outputs[1:]):
        return Doubt("before opset 12, the standard leaves its mask open", first_output=1)
    return None


@_doubts("Attention")
def _lone_causal_query(node: Node) -> Doubt | None:
    if not (node.attribute("is_causal") and node.input(4)):
        return None
    queries, keys = (x.shape[-2] if x.shape else _dims.unknown() for x in node.inputs[:2])
    if _dims.differ(queries, 1) or _dims.at_most(keys, _dims.maximum(queries, 1)):
        return None
    reason = "if it has a cache and one query, onnxruntime lets that see several new keys"
    return Doubt(reason, changes_at=[23, 25] if node.opset < 25 else ())


@_doubts("Attention")
def _masked_scores(node: Node) -> Doubt | None:
    if len(node.outputs) > 3 and node.attribute("qk_matmul_output_mode") == 2:
        return Doubt("onnxruntime masks a score with the lowest finite number", first_output=3)
    return None


@_doubts("RNN", "GRU", "LSTM")
def _default_parameters(node: Node) -> Doubt | None:
    names = {name.lower() for name in node.attributes.get("activations", ())}
    if names & {"thresholdedrelu", "affine", "scaledtanh"} and node.inputs[0].is_constant:
        return Doubt("onnxruntime has defaults of its own for the parameters of its activations")
    return None


@_doubts("DFT")
def _spectrum_of_other_length(node: Node) -> Doubt | None:
    if not (node.attribute("inverse") and node.attribute("onesided") and node.input(1)):
        return None
    stated = node.attributes.get("axis", 1) if node.opset < 20 else -2
    axis = _elements(node.input(2)) if node.input(2) else np.array(stated)
    length, shape = _elements(node.input(1)), node.inputs[0].shape
    if axis is None or length is None or not shape:
        return None
    if _dims.differ(shape[axis.item()], length.item() // 2 + 1):
        reason = "onnxruntime takes a spectrum's last bin for the highest, whatever dft_length is"
        return Doubt(reason, changes_at=[17])
    return None


@_doubts("ReduceMean")
def _mean_of_nothing(node: Node) -> Doubt | None:
    is_empty = 0 in (node.inputs[0].shape or ())
    return Doubt("the mean of no elements is not defined") if is_empty else None


def _exceeds_exact_range(x: Array, magnitude: Any) -> bool:
    return bool(np.any(magnitude >= min(np.iinfo(x.dtype).max, _EXACT_IN_DOUBLE)))


def _known_integers(value: Value) -> Array | None:
    return _elements(value) if _kind(value) in ("int", "uint") else None


@_doubts(*_SUMS, "ReduceProd")
def _large_integer_totals(node: Node) -> Doubt | None:
    if (x := _known_integers(node.inputs[0])) is None:
        return None
    sizes = np.abs(x.astype(np.float64))
    with np.errstate(over="ignore"):
        if node.op_type == "ReduceProd":
            bound = np.maximum(sizes, 1).prod()
        else:
            bound = np.sum(sizes**2 if node.op_type in ("ReduceL2", "ReduceSumSquare") else sizes)
    if _exceeds_exact_range(x, bound):
        return Doubt("onnxruntime reduces integers as doubles, which round and do not wrap")
    return None


@_doubts("Pow")
def _large_integer_powers(node: Node) -> Doubt | None:
    if (x := _known_integers(node.inputs[0])) is None or (y := _elements(node.input(1))) is None:
        return None
    with np.errstate(all="ignore"):
        powers = np.abs(x.astype(np.float64) ** y.astype(np.float64))
    if np.isnan(powers).any() or _exceeds_exact_range(x, powers):
        return Doubt("onnxruntime raises integers as doubles, which round and do not wrap")
    return None


@_doubts("Cast", "CastLike")
def _undefined_cast(node: Node) -> Doubt | None:
    x = node.inputs[0]
    target = (
        node.inputs[1].element if node.op_type == "CastLike" else BY_CODE.get(node.attribute("to"))
    )
    kinds = _kind(x), target and target.kind
    if kinds == ("float", "string") or (kinds[0] == "string" and kinds[1] != "string"):
        return Doubt("the standard leaves open how numbers are spelled")
    if kinds not in (("float", "int"), ("float", "uint")) or (numbers := _elements(x)) is None:
        return None
    assert target is not None
    whole, span = np.trunc(numbers.astype(np.float64)), target.integer_range()
    if not np.all((whole >= span.start) & (whole < span.stop)):
        return Doubt("the standard leaves open what becomes of a float that the integers lack")
    return None


@_doubts("ReduceLogSumExp")
def _exponentials_of_integers(node: Node) -> Doubt | None:
    if _kind(node.inputs[0]) in ("int", "uint"):
        return Doubt("onnxruntime truncates each exponential of an integer")
    return None


@_doubts("Sigmoid")
def _tail_of_sigmoid(node: Node) -> Doubt | None:
    x = _elements(node.inputs[0]) if _kind(node.inputs[0]) == "float" else None
    if x is not None and np.any(widened(x) < _SIGMOID_TAIL):
        return Doubt("onnxruntime loses the digits of a tiny result, and then gives 0")
    return None


@_doubts("ReduceLogSumExp")
def _overflowing_exponentials(node: Node) -> Doubt | None:
    x = _elements(node.inputs[0]) if node.opset >= 28 else None
    if x is not None and np.any(np.abs(widened(x)) > _SAFE_EXPONENT):
        return Doubt("from opset 28, onnxruntime lets the exponentials overflow")
    return None


@_doubts("ai.onnx.ml.LabelEncoder")
def _key_of_nan(node: Node) -> Doubt | None:
    if node.opset < 4 and any(map(math.isnan, node.attributes.get("keys_floats", ()))):
        return Doubt("before version 4, onnxruntime does not find a key that is NaN")
    return None


@_doubts("ai.onnx.ml.LabelEncoder")
def _repeated_key(node: Node) -> Doubt | None:
    for name in "keys_floats", "keys_int64s", "keys_strings", "keys_tensor":
        if node.inputs[0].is_constant and (stated := node.attributes.get(name)) is not None:
            keys = stated.array().tolist() if isinstance(stated, Weight) else stated
            if len(set(keys)) < len(keys):
                return Doubt("onnxruntime takes the first value of a repeated key")
    return None


@_doubts(*(f"ai.onnx.ml.{kind}Regressor" for kind in ("Linear", "SVM", "TreeEnsemble")))
def _transform_of_one_target(node: Node) -> Doubt | None:
    targets = node.attributes.get("targets", node.attributes.get("n_targets", 1))
    if targets == 1 and node.attribute("post_transform") not in ("NONE", "PROBIT"):
        return Doubt("onnxruntime does not transform the score of a lone target", changes_at=[5])
    return None


@_doubts("ai.onnx.ml.TreeEnsembleClassifier")
def _logits_without_sign(node: Node) -> Doubt | None:
    stated = node.attributes
    labels = stated.get("classlabels_int64s") or stated.get("classlabels_strings", ())
    if len(labels) != 2 or node.attribute("post_transform") in ("NONE", "PROBIT"):
        return None
    if len(set(stated.get("class_ids", ()))) == 1 and min(stated.get("class_weights") or [-1]) >= 0:
        reason = "if no vote is negative, onnxruntime takes the one score for a probability"
        return Doubt(reason, changes_at=[5])
    return None


@_doubts("ai.onnx.ml.LinearClassifier")
def _one_score_for_two_classes(node: Node) -> Doubt | None:
    labels = node.attribute("classlabels_ints") or node.attribute("classlabels_strings")
    if len(labels) == 2 and len(node.attribute("intercepts") or ()) < 2:
        return Doubt("the standard does not say how one score serves two classes")
    return None


@_doubts("com.microsoft.MatMulNBits")
def _scattered_blocks(node: Node) -> Doubt | None:
    if not node.input(4):
        return None
    if node.attribute("bits") != 4:
        return Doubt("onnxruntime follows g_idx only with 4 bits")
    if (zero_points := node.input(3)) and _kind(zero_points) != "float":
        count = -(-node.attribute("K") // node.attribute("block_size"))
        if (packed := _elements(zero_points)) is not None:
            rows = packed.reshape(node.attribute("N"), -1)
            if np.all(rows & 15 == 8) and np.all(rows[:, : count // 2] >> 4 == 8):
                return None
        return Doubt("with g_idx, onnxruntime takes each packed zero point for 8 on a CPU")
    return None

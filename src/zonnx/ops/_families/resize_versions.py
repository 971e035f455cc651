"""Resize and Upsample: the steps between their versions."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from zonnx._graph.value import Value
from zonnx.ops._arrays import Array
from zonnx.ops._families._wider_types import has_kind
from zonnx.ops._registry import became_input, downgrade, function_body, upgrade
from zonnx.ops._rewrite import NotExpressible, Rewriter, known_array, known_shape, known_values

became_input("Upsample", at=9, scales=1)

_NOTHING = np.zeros(0, np.float32)
# A scale from this on changes the size of every axis that has several pixels.
_LEAST_SURE_GROWTH = 1.5


@upgrade("Upsample", to=7)
def list_scales(
    op: Rewriter, x: Value, *, height_scale: float, width_scale: float, mode: str
) -> Value:
    scales = [1.0, 1.0, height_scale, width_scale]
    mode = mode.removeprefix("bi")
    return op.same(x, scales=scales, mode=mode, height_scale=None, width_scale=None)


@downgrade("Upsample", below=7)
def name_scales(op: Rewriter, x: Value, *_: Any, scales: tuple[float, ...], mode: str) -> Value:
    if len(scales) != 4 or scales[:2] != (1, 1):
        raise NotExpressible("it scales other axes than an image's height and width")
    mode = "bilinear" if mode == "linear" else mode
    return op.same(x, scales=None, mode=mode, height_scale=scales[2], width_scale=scales[3])


@function_body("Upsample", since=10, opset=10)
@upgrade("Upsample", to=10, opset=10)
def upsample_as_resize(op: Rewriter, x: Value, scales: Value, *, mode: str) -> Value:
    return op.Resize(x, scales, mode=mode.removeprefix("bi"))


@downgrade("Resize", below=10, opset=9)
def resize_as_upsample(op: Rewriter, x: Value, scales: Value, *, mode: str) -> Value:
    if (known_array(scales) < 1).any():
        raise NotExpressible("it shrinks an axis")
    return op.Upsample(x, scales, mode=mode)


@upgrade("Resize", to=11)
def state_old_conventions(op: Rewriter, x: Value, scales: Value, *, mode: str) -> Value:
    def resized(image: Value, by: Value, rounding: str | None) -> Value:
        return op.same(
            image, _NOTHING, by, coordinate_transformation_mode="asymmetric", nearest_mode=rounding
        )

    if mode != "nearest":
        return resized(x, scales, None)
    # Version 10 rounds up on the axes that shrink, and down on those that grow.
    known = scales.array
    if known is not None and ((known >= 1).all() or (known <= 1).all()):
        return resized(x, scales, "floor" if (known >= 1).all() else "ceil")
    shrunk, growth = resized(x, op.Min(scales, 1.0), "ceil"), op.Max(scales, 1.0)
    if known is not None and (known[known > 1] >= _LEAST_SURE_GROWTH).all():
        return resized(shrunk, growth, "floor")
    # onnxruntime skips a node that changes no size, so the shrunk axes are doubled for this one.
    doubling = op.Where(op.Less(scales, 1.0), op.constant(2, scales), op.constant(1, scales))
    grown = resized(shrunk, op.Mul(growth, doubling), "floor")
    return resized(grown, op.Reciprocal(doubling), "floor")


@downgrade("Resize", below=11)
def keep_to_old_conventions(
    op: Rewriter,
    x: Value,
    roi: Value,
    scales: Value,
    sizes: Value | None,
    *,
    mode: str,
    coordinate_transformation_mode: str,
    nearest_mode: str,
) -> Value:
    if mode == "cubic":
        raise NotExpressible("its mode is cubic")
    if _is_given(sizes):
        scales = op.constant(_scales_for(x, sizes))
    if mode == "nearest":
        _require_old_rounding(known_array(scales), coordinate_transformation_mode, nearest_mode)
    elif coordinate_transformation_mode != "asymmetric":
        raise NotExpressible(f"its coordinates are {coordinate_transformation_mode}")
    return op.same(x, scales, **dict.fromkeys(op.node.attributes.keys() - {"mode"}))


def _is_given(vector: Value | None) -> bool:
    return vector is not None and vector.shape != (0,)


def _scales_for(x: Value, sizes: Any) -> Array:
    """Scales that give these sizes: on an axis that stays as it is, the size may be symbolic."""
    wanted = known_values(sizes) or known_array(sizes).tolist()
    scales = []
    for old, new in zip(known_shape(x), wanted, strict=True):
        if old == new:
            scales.append(1.0)
        elif not (isinstance(old, int) and isinstance(new, int) and old):
            raise NotExpressible(f"the ratio of {new} to {old} is not a known number")
        elif int(np.float32(new / old) * np.float32(old)) != new:
            raise NotExpressible(f"the scale from {old} to {new} rounds to another size")
        else:
            scales.append(new / old)
    return np.array(scales, np.float32)


def _require_old_rounding(scales: Array, transform: str, rounding: str) -> None:
    if transform == "asymmetric":
        same = {"floor": scales >= 1, "ceil": scales <= 1}.get(rounding, scales == 1)
    else:
        # Growing by a whole factor repeats each pixel under these conventions too.
        centered = transform in ("half_pixel", "pytorch_half_pixel")
        same = (scales % 1 == 0) & (centered and rounding.startswith("round"))
    if not same.all():
        raise NotExpressible(f"it picks pixels by {transform} and {rounding}")


@upgrade("Resize", to=13)
def replace_dropped_transform(
    op: Rewriter, *inputs: Any, coordinate_transformation_mode: str, mode: str, nearest_mode: str
) -> Value | None:
    if coordinate_transformation_mode != "tf_half_pixel_for_nn":
        return None
    if (mode, nearest_mode) != ("nearest", "floor"):
        raise NotExpressible("its coordinates are tf_half_pixel_for_nn")
    # Rounding a coordinate down is rounding half a pixel less to the nearest.
    return op.same(
        *inputs, coordinate_transformation_mode="half_pixel", nearest_mode="round_prefer_ceil"
    )


@downgrade("Resize", below=13)
def fill_omitted_inputs(
    op: Rewriter, x: Value, roi: Value | None, scales: Value | None, sizes: Value | None
) -> Value:
    return op.same(x, roi or _NOTHING, scales or _NOTHING, sizes)


@downgrade("Resize", below=18)
def cover_all_axes(
    op: Rewriter,
    x: Value,
    roi: Value | None,
    scales: Value | None,
    sizes: Value | None,
    *,
    axes: Sequence[int] | None,
    antialias: int,
    mode: str,
    keep_aspect_ratio_policy: str,
    coordinate_transformation_mode: str,
) -> Value:
    if keep_aspect_ratio_policy != "stretch" and _is_given(sizes):
        raise NotExpressible(f"its keep_aspect_ratio_policy is {keep_aspect_ratio_policy}")
    if axes:
        rank = len(known_shape(x))
        places = [axis % rank for axis in axes]
        if coordinate_transformation_mode == "tf_crop_and_resize" and _is_given(roi):
            whole = op.constant([0] * rank + [1] * rank, like=roi)
            roi = _scattered(op, whole, places + [place + rank for place in places], roi)
        else:
            roi = None
        if _is_given(sizes):
            scales, sizes = None, _scattered(op, op.Shape(x), places, sizes)
        else:
            scales, sizes = _scattered(op, op.constant([1.0] * rank), places, scales), None
    if antialias and mode != "nearest":
        if not _only_grows(x, scales, sizes):
            raise NotExpressible("it antialiases")
        if not has_kind(x, "float"):
            raise NotExpressible("runtimes round integers differently without antialias")
    return op.same(x, roi, scales, sizes, axes=None, antialias=None, keep_aspect_ratio_policy=None)


def _scattered(op: Rewriter, base: Value, places: list[int], updates: Any) -> Value:
    if base.array is None or updates.array is None:
        return op.ScatterElements(base, places, updates)
    merged = base.array.copy()
    merged[places] = updates.array
    return op.constant(merged)


def _only_grows(x: Value, scales: Any, sizes: Value | None) -> bool:
    factors = _scales_for(x, sizes) if _is_given(sizes) else known_array(scales)
    return bool((factors >= 1).all())


@downgrade("Resize", below=19)
def drop_symmetry(
    op: Rewriter,
    x: Value,
    roi: Value | None,
    scales: Any,
    sizes: Value | None,
    *,
    coordinate_transformation_mode: str,
    keep_aspect_ratio_policy: str,
) -> Value | None:
    if coordinate_transformation_mode != "half_pixel_symmetric":
        return None
    if _is_given(sizes):
        is_rounded = keep_aspect_ratio_policy != "stretch"
    else:
        is_rounded = bool((known_array(scales) % 1).any())
    if is_rounded:
        raise NotExpressible("its coordinates are half_pixel_symmetric")
    return op.same(x, roi, scales, sizes, coordinate_transformation_mode="half_pixel")

from collections.abc import Iterator
from typing import Any

import numpy as np

from zonnx.ops._registry import samples
from zonnx.ops._sample import Sample, floats, ints

_TRANSFORMS = "half_pixel", "pytorch_half_pixel", "asymmetric"
_ROUNDINGS = "round_prefer_floor", "round_prefer_ceil", "floor", "ceil"


@samples("Resize")
def resize_samples(rng: np.random.Generator) -> Iterator[Sample]:
    x = floats(rng, 1, 2, *rng.integers(4, 9, 2))
    scales = np.array([1, 1, *rng.choice([0.5, 0.6, 0.75, 1.5, 2, 2.3], 2)], np.float32)
    sizes = ints(1, 2, *rng.integers(1, 12, 2))
    for mode in "nearest", "linear", "cubic":
        attributes: dict[str, Any] = {
            "mode": mode,
            "coordinate_transformation_mode": str(rng.choice(_TRANSFORMS)),
            "nearest_mode": str(rng.choice(_ROUNDINGS)),
            "exclude_outside": int(mode == "cubic" and rng.integers(2)),
        }
        yield Sample(f"{mode}_scales", [x, None, scales], attributes, constants=[2])
        attributes["coordinate_transformation_mode"] = str(
            rng.choice(["align_corners", *_TRANSFORMS])
        )
        yield Sample(f"{mode}_sizes", [x, None, None, sizes], attributes, constants=[3])
    for mode in "linear", "cubic":
        # Not for "nearest": a middle pixel is an exact tie there, which rounding errors decide.
        attributes = {"mode": mode, "coordinate_transformation_mode": "half_pixel_symmetric"}
        yield Sample(f"{mode}_symmetric", [x, None, scales], attributes, constants=[2])
        yield Sample(f"{mode}_antialias", [x, None, scales], {"mode": mode, "antialias": 1})
    for policy in "stretch", "not_larger", "not_smaller":
        attributes = {"mode": "linear", "axes": [3, 2], "keep_aspect_ratio_policy": policy}
        yield Sample(policy, [x, None, None, sizes[2:] + 1], attributes, constants=[3])
    crop = {
        "mode": "linear",
        "axes": [2, 3],
        "coordinate_transformation_mode": "tf_crop_and_resize",
        "extrapolation_value": 7.0,
    }
    roi = np.array([0.25, -0.25, 1.25, 0.75], np.float32)
    yield Sample("crop", [x, roi, None, ints(3, 9)], crop, constants=[1, 3])
    yield Sample("doubled", [x, None, np.array([1, 1, 2, 2], np.float32)], constants=[2])
    for mode in "nearest", "linear":
        yield Sample(f"old_{mode}", [x, scales], {"mode": mode}, opset=10)


@samples("Upsample")
def upsample_samples(rng: np.random.Generator) -> Iterator[Sample]:
    x = floats(rng, 1, 2, 3, 4)
    scales = np.array([1, 1, *rng.choice([1, 1.5, 2, 3], 2)], np.float32)
    for mode in "nearest", "linear":
        yield Sample(mode, [x, scales], {"mode": mode}, constants=[1])
    yield Sample("attribute", [x], {"scales": scales.tolist()}, opset=7)

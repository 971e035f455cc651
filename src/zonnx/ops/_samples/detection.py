from collections.abc import Iterator

import numpy as np

from zonnx.ops._arrays import Array
from zonnx.ops._registry import samples
from zonnx.ops._sample import Sample, floats, ints


def _boxes(rng: np.random.Generator, *shape: int) -> Array:
    corners = rng.uniform(-2, 10, (*shape, 2))
    return np.concatenate([corners, corners + rng.uniform(0, 9, (*shape, 2))], -1, dtype=np.float32)


@samples("RoiAlign")
def roi_align_samples(rng: np.random.Generator) -> Iterator[Sample]:
    inputs = [floats(rng, 2, 2, 6, 7), _boxes(rng, 4), rng.integers(0, 2, 4)]
    for mode in "avg", "max":
        for transform in "half_pixel", "output_half_pixel":
            attributes = {
                "mode": mode,
                "coordinate_transformation_mode": transform,
                "output_height": 2,
                "output_width": 3,
                "sampling_ratio": int(rng.integers(3)),
                "spatial_scale": 0.75,
            }
            yield Sample(f"{mode}_{transform}", inputs, attributes)


@samples("MaxRoiPool")
def max_roi_pool_samples(rng: np.random.Generator) -> Iterator[Sample]:
    rois = np.column_stack([rng.integers(0, 2, 5), _boxes(rng, 5)]).astype(np.float32)
    attributes = {"pooled_shape": [2, 3], "spatial_scale": 0.75}
    yield Sample("scaled", [floats(rng, 2, 2, 6, 7), rois], attributes)


@samples("NonMaxSuppression")
def non_max_suppression_samples(rng: np.random.Generator) -> Iterator[Sample]:
    inputs = [_boxes(rng, 2, 12), floats(rng, 2, 3, 12).round(1)]
    limits = [ints(5), np.array([0.2], np.float32), np.array([-0.55], np.float32)]
    yield Sample("corners", inputs + limits)
    yield Sample("centers", [np.abs(inputs[0]), inputs[1], *limits[:2]], {"center_point_box": 1})
    yield Sample("nothing_wanted", inputs)


@samples("ImageDecoder")
def image_decoder_samples(rng: np.random.Generator) -> Iterator[Sample]:
    stream = np.frombuffer(b"P6 3 2 255\n" + rng.bytes(18), np.uint8)
    for pixel_format in "RGB", "BGR", "Grayscale":
        yield Sample(pixel_format.lower(), [stream], {"pixel_format": pixel_format})
    yield Sample("cut_short", [stream[:14]])

"""ImageDecoder, which needs the `images` extra."""

import io

import numpy as np

from zonnx import _dims
from zonnx._graph.types import TensorType
from zonnx.ops._arrays import Array
from zonnx.ops._registry import kernel, shape_rule
from zonnx.ops._shapes import dims_of_rank, require_one_of, shaped

_CHANNELS = {"RGB": 3, "BGR": 3, "Grayscale": 1}

# Only the standard's: for some of its other formats, Pillow starts a program.
_FORMATS = "BMP", "JPEG", "JPEG2000", "TIFF", "PNG", "WEBP", "PPM"


def _channels(pixel_format: str) -> int:
    require_one_of("pixel_format", pixel_format, _CHANNELS)
    return _CHANNELS[pixel_format]


@shape_rule("ImageDecoder")
def image_decoder_shape(stream: TensorType, *, pixel_format: str) -> TensorType:
    dims_of_rank(stream, 1, "encoded_stream")
    return shaped(_dims.unknown(), _dims.unknown(), _channels(pixel_format))


@kernel("ImageDecoder")
def image_decoder(stream: Array, *, pixel_format: str) -> Array:
    try:
        from PIL import Image
    except ImportError:
        raise ImportError("ImageDecoder needs pillow: run `pip install zonnx[images]`") from None
    channels = _channels(pixel_format)
    try:
        with Image.open(io.BytesIO(stream.tobytes()), formats=_FORMATS) as image:
            pixels = np.array(image.convert("L" if channels == 1 else "RGB"))
    except (OSError, SyntaxError, ValueError, EOFError, Image.DecompressionBombError):
        # The standard asks for an empty result, whatever the reason.
        return np.zeros((0, 0, channels), np.uint8)
    return pixels[..., ::-1] if pixel_format == "BGR" else np.atleast_3d(pixels)

import numpy as np

from tests.support.operators import family_tests
from tests.support.single_node import case_of
from zonnx.ops._sample import ints

TestDetection = family_tests("RoiAlign", "MaxRoiPool", "NonMaxSuppression", "ImageDecoder")


def test_boxes_that_overlap_by_exactly_the_threshold_are_kept():
    boxes = np.array([[[0, 0, 1, 2], [1, 1, 0, 0], [0, 0, 1, 1.5]]], np.float32)
    scores = np.array([[[3, 2, 1]]], np.float32)
    case = case_of("NonMaxSuppression", boxes, scores, ints(2**62), np.array(0.5, np.float32))
    assert case.run()[0].tolist() == [[0, 0, 0], [0, 0, 1]]


def test_decoding():
    stream = np.frombuffer(b"P6 1 1 255\n\x01\x02\x03", np.uint8)
    assert case_of("ImageDecoder", stream, pixel_format="BGR").run()[0].tolist() == [[[3, 2, 1]]]
    assert case_of("ImageDecoder", stream[1:]).run()[0].shape == (0, 0, 3)

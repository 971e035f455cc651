from collections.abc import Iterator

import numpy as np

from zonnx.ops._registry import samples
from zonnx.ops._sample import Sample, floats, ints

_WORDS = np.array([["a", "bc", ""], ["d", "é", "f"]], object)


@samples("Shape")
def shape_samples(rng: np.random.Generator) -> Iterator[Sample]:
    x = floats(rng, 2, 0, 4)
    start, end = rng.integers(-5, 5, 2).tolist()
    yield Sample("whole", [x])
    yield Sample("scalar", [floats(rng)])
    yield Sample("tail", [x], {"start": start})
    yield Sample("part", [x], {"start": start, "end": end})


@samples("Size")
def size_samples(rng: np.random.Generator) -> Iterator[Sample]:
    yield Sample("matrix", [floats(rng, 2, int(rng.integers(4)))])
    yield Sample("scalar", [floats(rng)])


@samples("Reshape")
def reshape_samples(rng: np.random.Generator) -> Iterator[Sample]:
    x, empty = floats(rng, 2, 3, 4), floats(rng, 0, 3, 4)
    literal = {"allowzero": 1}
    yield Sample("left_over", [x, rng.permutation(ints(-1, 2, 2))], constants=[1])
    yield Sample("copied_size", [x, ints(0, -1)], constants=[1])
    yield Sample("computed", [x, ints(4, 0, -1)])
    yield Sample("to_scalar", [floats(rng, 1, 1), ints()], constants=[1])
    yield Sample("literal_zero", [empty, ints(3, 4, 0)], literal, constants=[1])
    yield Sample("literal_zeros", [empty, ints(2, 0, 0, 5)], literal, constants=[1])
    yield Sample("computed_literal_zero", [empty, rng.permutation(ints(3, 0))], literal)
    yield Sample("computed_without_zero", [x, ints(4, -1)], literal)
    yield Sample("attribute", [x], {"shape": [0, -1]}, opset=1)


@samples("Flatten")
def flatten_samples(rng: np.random.Generator) -> Iterator[Sample]:
    yield Sample("default_axis", [floats(rng, 2, 3, 4)])
    yield Sample("any_axis", [floats(rng, 2, 3, 4)], {"axis": int(rng.integers(-3, 4))})
    yield Sample("empty", [floats(rng, 2, 0, 4)], {"axis": -1})


@samples("Squeeze")
def squeeze_samples(rng: np.random.Generator) -> Iterator[Sample]:
    x = floats(rng, 1, 3, 1, 2)
    yield Sample("all", [x])
    yield Sample("listed", [x, ints(-2, 0)], constants=[1])
    yield Sample("computed", [x, ints(2)])
    yield Sample("attribute", [x], {"axes": [-2]}, opset=11)


@samples("Unsqueeze")
def unsqueeze_samples(rng: np.random.Generator) -> Iterator[Sample]:
    x = floats(rng, 3, 2)
    yield Sample("listed", [x, rng.permutation(4)[:2] - ints(4, 0)], constants=[1])
    yield Sample("computed", [x, ints(1)])
    yield Sample("scalar", [floats(rng), ints(0)], constants=[1])
    yield Sample("attribute", [x], {"axes": [0, 3]}, opset=1)


@samples("Transpose")
def transpose_samples(rng: np.random.Generator) -> Iterator[Sample]:
    yield Sample("reversed", [floats(rng, 2, 3, 4)])
    yield Sample("permuted", [floats(rng, 2, 3, 4)], {"perm": rng.permutation(3).tolist()})


@samples("Concat")
def concat_samples(rng: np.random.Generator) -> Iterator[Sample]:
    parts = [floats(rng, 2, int(size)) for size in rng.integers(0, 4, 3)]
    yield Sample("last_axis", parts, {"axis": -1})
    yield Sample("strings", [_WORDS, _WORDS], {"axis": 0})
    yield Sample("default_axis", parts, opset=1)


@samples("Split")
def split_samples(rng: np.random.Generator) -> Iterator[Sample]:
    x, sizes = floats(rng, 6, 7), rng.permutation(ints(0, 2, 5))
    yield Sample("listed", [x, sizes], {"axis": -1}, outputs=3, constants=[1])
    yield Sample("computed", [x, sizes], {"axis": 1}, outputs=3)
    yield Sample("even", [x], {"num_outputs": 2}, outputs=2)
    yield Sample("uneven", [x], {"axis": -1, "num_outputs": 3}, outputs=3)
    yield Sample("by_outputs", [x], outputs=3, opset=13)
    yield Sample("attribute", [x], {"split": [2, 4]}, outputs=2, opset=2)


@samples("Slice")
def slice_samples(rng: np.random.Generator) -> Iterator[Sample]:
    x, every = floats(rng, 4, 5, 3), [1, 2, 3, 4]
    for index in range(3):
        starts, ends = rng.integers(-7, 8, (2, 2))
        steps = rng.choice(ints(-2, -1, 1, 1, 3), 2)
        yield Sample(f"random_{index}", [x, starts, ends, ints(-2, 0), steps], constants=every)
    yield Sample("to_the_end", [x, ints(1), ints(2**63 - 1)], constants=[1, 2])
    yield Sample("reversed", [x, ints(-1), ints(-(2**63)), ints(1), ints(-1)], constants=every)
    yield Sample("computed", [x, ints(1), ints(-1), ints(-1)])
    yield Sample("attributes", [x], {"starts": [1, -3], "ends": [9, -1]}, opset=1)


@samples("Expand")
def expand_samples(rng: np.random.Generator) -> Iterator[Sample]:
    x = floats(rng, 3, 1)
    yield Sample("more_axes", [x, ints(2, 1, int(rng.integers(4)))], constants=[1])
    yield Sample("computed", [x, ints(4)])
    yield Sample("scalar", [floats(rng), ints(2, 2)], constants=[1])


@samples("Tile")
def tile_samples(rng: np.random.Generator) -> Iterator[Sample]:
    x = floats(rng, 2, 3)
    yield Sample("listed", [x, rng.integers(0, 4, 2)], constants=[1])
    yield Sample("computed", [x, ints(2, 1)])
    yield Sample("one_axis", [x, np.float32(2), np.float32(1)], constants=[1, 2], opset=1)


@samples("Pad")
def pad_samples(rng: np.random.Generator) -> Iterator[Sample]:
    x = floats(rng, 4, 5)
    for mode in "constant", "reflect", "edge", "wrap":
        yield Sample(mode, [x, rng.integers(0, 4, 4)], {"mode": mode}, constants=[1])
        yield Sample(f"{mode}_cropped", [x, ints(-1, 2, 1, -1)], {"mode": mode}, constants=[1])
    yield Sample("axes", [x, ints(1, 2), np.float32(1.5), ints(-1)], constants=[1, 2, 3])
    yield Sample("computed", [x, ints(1, 0, 2, 3), None, ints(-1, 0)])
    yield Sample("attributes", [x], {"pads": [0, 1, 2, 0], "value": 2.0}, opset=2)


@samples("CenterCropPad")
def center_crop_pad_samples(rng: np.random.Generator) -> Iterator[Sample]:
    x = floats(rng, 4, 5, 2)
    yield Sample("every_axis", [x, rng.integers(1, 8, 3)], constants=[1])
    yield Sample("some_axes", [x, rng.integers(1, 8, 2, np.int32)], {"axes": [-2, 0]})


@samples("DepthToSpace")
def depth_to_space_samples(rng: np.random.Generator) -> Iterator[Sample]:
    for mode in "DCR", "CRD":
        yield Sample(mode, [floats(rng, 2, 12, 2, 3)], {"blocksize": 2, "mode": mode})


@samples("SpaceToDepth")
def space_to_depth_samples(rng: np.random.Generator) -> Iterator[Sample]:
    for mode in "DCR", "CRD":
        yield Sample(mode, [floats(rng, 2, 3, 4, 6)], {"blocksize": 2, "mode": mode})

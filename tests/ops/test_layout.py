from tests.support.operators import family_tests

TestLayout = family_tests(
    *("Shape", "Size", "Reshape", "Flatten", "Squeeze", "Unsqueeze", "Transpose"),
    *("Concat", "Split", "Slice", "Expand", "Tile", "Pad", "CenterCropPad"),
    *("DepthToSpace", "SpaceToDepth"),
)

from tests.support.operators import family_tests

TestLayout = family_tests(
    *("Shape", "Size", "Reshape", "Flatten", "Squeeze", "Unsqueeze", "Transpose"),
    *("Concat", "Split", "Slice", "Expand", "Tile", "Pad", "CenterCropPad"),
    *("DepthToSpace", "SpaceToDepth"),
    onnxruntime_is_wrong={
        "CenterCropPad_some_axes$": "it cannot load the int32 shape that the standard allows"
    },
)

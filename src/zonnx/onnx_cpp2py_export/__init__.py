"""The names under which onnx exposes its extension, for packages that reach in there."""

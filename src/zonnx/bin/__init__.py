"""The entry points of onnx's console scripts."""

"""The entry points of onnx's console scripts."""

__all__: list[str] = []

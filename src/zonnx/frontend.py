"""Empty, as in onnx, where it is kept for code that imports it."""

__all__: list[str] = []

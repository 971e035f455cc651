"""The interface of an ONNX runtime, and a kit that tests one. See docs/evaluator.md."""

__all__: list[str] = []

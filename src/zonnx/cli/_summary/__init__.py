"""What a model is and holds, as `zonnx info` reports it."""

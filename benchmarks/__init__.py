"""zonnx beside its peers: python -m benchmarks --help."""

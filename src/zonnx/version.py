"""The release of onnx that zonnx stands in for. Its own is `zonnx.__version__`."""

__all__ = ["git_version", "version"]

version = "1.24.0"
git_version = ""

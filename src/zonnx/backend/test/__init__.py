"""Tests a backend on sample cases of every operator."""

from zonnx.backend.test.runner import Runner as BackendTest

__all__ = ["BackendTest"]

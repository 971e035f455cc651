"""Exporters that fill spec/ from the installed onnx, and generators that turn spec/ into code."""

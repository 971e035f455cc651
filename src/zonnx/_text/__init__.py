"""The three text formats: ONNX's own syntax, and protobuf's JSON and text format."""

"""Small models, written in the ONNX syntax."""

from zonnx import parser


def model_of(text, opset=21, ir_version=10):
    """`text` is a graph, followed by any functions of the domain `local`."""
    imports = f'["": {opset}, "local": 1, "custom": 1]'
    text = text.replace("def ", f'<domain: "local", opset_import: {imports}> ')
    return parser.parse_model(f"<ir_version: {ir_version}, opset_import: {imports}> {text}")

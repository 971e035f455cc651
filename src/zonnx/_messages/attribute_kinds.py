"""The types of attributes: the field that holds each, and its word in the ONNX syntax."""

from zonnx._messages import AttributeProto

_FIELDS = {
    "float": "f",
    "int": "i",
    "string": "s",
    "tensor": "t",
    "graph": "g",
    "sparse_tensor": "sparse_tensor",
    "type_proto": "tp",
}

KINDS = {label.lower(): kind for label, kind in AttributeProto.AttributeType.items() if kind}
WORD_OF = {kind: word for word, kind in KINDS.items()}
FIELD_OF = {kind: _FIELDS.get(word, word) for word, kind in KINDS.items()}
LIST_OF = {KINDS[word]: KINDS[f"{word}s"] for word in _FIELDS}
SINGLE_OF = {several: single for single, several in LIST_OF.items()}


def kind_of(attribute: AttributeProto) -> int:
    """The type of the attribute's value, or 0. The oldest models leave `type` unset."""
    present = {field.name for field, _ in attribute.ListFields()}
    return next((kind for kind, field in FIELD_OF.items() if field in present), 0)

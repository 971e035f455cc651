"""Small random edits to a model, of any field, through the schema's own description."""

import random

import onnx
from google.protobuf.descriptor import FieldDescriptor

# Not -1, which onnx takes for "not imported" when it is the version of an opset.
_NUMBERS = [-2, 0, 1, 2, 3, 4, 7, 8, 9, 11, 13, 14, 17, 22, 27, 99]
_WORDS = ["", "unheard_of", "__private", "Relu", "Upsample", "Scale", "ai.onnx.ml", "axis"]


def _messages(message):
    yield message
    for field, value in message.ListFields():
        if field.message_type:
            for child in value if field.is_repeated else [value]:
                yield from _messages(child)


def _words(messages):
    words = []
    for field, value in (pair for message in messages for pair in message.ListFields()):
        if field.type == FieldDescriptor.TYPE_STRING:
            words += value if field.is_repeated else [value]
    return words


def _scalar(rng, field, words):
    if field.type == FieldDescriptor.TYPE_STRING:
        return rng.choice(words if words and rng.random() < 0.7 else _WORDS)
    if field.type == FieldDescriptor.TYPE_BYTES:
        return rng.randbytes(rng.choice([0, 1, 4, 8, 64]))
    if field.enum_type:
        return rng.choice(field.enum_type.values).number
    number = rng.choice(_NUMBERS)
    return abs(number) if field.type == FieldDescriptor.TYPE_UINT64 else number


def _edit_list(rng, items, field, words):
    action = rng.choice(["add", "drop", "repeat", "swap", "set"]) if items else "add"
    index = rng.randrange(len(items) or 1)
    if action == "drop":
        del items[index]
    elif action == "repeat":
        items.append(items[index])
    elif action == "swap":
        items.append(items.pop(index))
    elif field.message_type:
        items.add()
    elif action == "add":
        items.append(_scalar(rng, field, words))
    else:
        items[index] = _scalar(rng, field, words)
    return action


def mutated(encoded, seed):
    """The bytes of the model after one edit, and what the edit was."""
    rng = random.Random(seed)
    model = onnx.ModelProto.FromString(encoded)
    messages = list(_messages(model))
    kind = rng.choice(sorted({message.DESCRIPTOR.full_name for message in messages}))
    target = rng.choice([message for message in messages if message.DESCRIPTOR.full_name == kind])
    in_use = [field for field, _ in target.ListFields()]
    field = rng.choice(in_use if in_use and rng.random() < 0.75 else target.DESCRIPTOR.fields)
    if field.is_repeated:
        action = _edit_list(rng, getattr(target, field.name), field, _words(messages))
    elif field in in_use and (field.message_type or rng.random() < 0.25):
        action = "clear"
        target.ClearField(field.name)
    elif field.message_type:
        action = "create"
        getattr(target, field.name).SetInParent()
    else:
        action = "set"
        setattr(target, field.name, _scalar(rng, field, _words(messages)))
    return model.SerializeToString(), f"{action} {field.full_name}"

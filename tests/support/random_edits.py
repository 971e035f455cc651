"""Random edits of messages and lists, and a way to apply them to zonnx or to onnx."""

import copy
import pickle
import random
from collections.abc import MutableSequence
from dataclasses import dataclass

import numpy as np

from tests.support.random_messages import ENUMS, FLOATS, INTEGERS, MESSAGES, TEXTS, encoding

MISFITS = [None, "x", b"\xff", "\ud800", 1.5, True, 2**64, -1, 10**400, bytearray(b"a"), [1]]
VALUES = {
    "int32": [*INTEGERS, np.int8(3)],
    "int64": [*INTEGERS, np.uint32(7)],
    "uint64": [*INTEGERS, 2**64 - 1],
    "float": [*FLOATS, 3, 1e40, np.float32(0.3)],
    "double": [*FLOATS, 3, 1e300],
    "string": [*TEXTS, "é".encode()],
    "bytes": [*(text.encode() for text in TEXTS), bytes(5000)],
}
HELPERS = {"copy": copy, "pickle": pickle, "np": np, "inf": np.inf, "nan": np.nan}


class Side:
    """One library, and the messages and lists of it that the test holds, as h0, h1, ..."""

    def __init__(self, library):
        self.held = []
        self.scope = HELPERS | {
            name: getattr(library, name) for name in MESSAGES if "." not in name
        }

    def run(self, edit):
        """Runs a line of Python; holds what it assigns to `hold`; describes its `result`."""
        self.scope.update(result=None, hold=None)
        try:
            exec(edit, self.scope)
        except Exception as error:
            return "raised", type(error).__name__
        value = self.scope["hold"]
        if value is not None and not any(value is held for held in self.held):
            self.scope[f"h{len(self.held)}"] = value
            self.held.append(value)
        return describe(self.scope["result"]), [value is held for held in self.held]


def describe(value):
    if hasattr(value, "SerializeToString"):
        return type(value).__qualname__, value.SerializeToString()
    if isinstance(value, MutableSequence | tuple):
        return isinstance(value, list), [describe(item) for item in value]
    return repr(value)


@dataclass
class Editor:
    """Writes random edits as lines of Python, so that a failure reads as a script."""

    rng: random.Random

    def message(self, name):
        if self.rng.random() < 0.02:
            return self.rng.choice(["OperatorSetProto()", "None", "1"])
        return f"{name}.FromString({encoding(self.rng, name, depth=2)!r})"

    def value(self, field):
        if field.type == "message":
            return self.message(field.target)
        if self.rng.random() < 0.1:
            return repr(self.rng.choice(MISFITS))
        if field.type == "enum":
            labels = ENUMS[field.target].values
            return repr(self.rng.choice([*labels, *labels.values(), 99]))
        return repr(self.rng.choice(VALUES[field.type]))

    def values(self, field):
        return f"[{', '.join(self.value(field) for _ in range(self.rng.randrange(4)))}]"

    def keywords(self, name):
        fields = self.rng.sample(MESSAGES[name].fields, k=self.rng.randrange(2))
        return ", ".join(
            f"{f.name}={(self.values if f.repeated else self.value)(f)}" for f in fields
        )

    def slice(self, length):
        bounds = self.rng.choices([None, None, -9, -2, -1, 0, 1, 2, 9], k=2)
        stepped = slice(*bounds, self.rng.choice([None, None, None, 2, -1, -2]))
        # Deleting an empty slice that has a step crashes protobuf.
        return stepped if range(length)[stepped] else slice(*bounds)

    def edit_message(self, m, name):
        """An edit, and the field that a list would belong to if the edit held one."""
        spec = MESSAGES[name]
        field = self.rng.choice(spec.fields)
        key = self.rng.choice([field.name] * 8 + spec.oneofs * 4 + ["absent"])
        if self.rng.random() < 0.5:
            if (field.repeated or field.type == "message") and self.rng.random() < 0.9:
                return f"hold = {m}.{field.name}", field
            return f"{m}.{field.name} = {self.value(field)}", field
        data = encoding(self.rng, name, depth=2)
        edits = [
            f"result = {m}.{field.name}",
            f"result = {m}.HasField({key!r})",
            f"result = {m}.WhichOneof({key!r})",
            f"result = {field.name!r} in {m}",
            f"result = [(field.name, value) for field, value in {m}.ListFields()]",
            f"result = {m}.ByteSize(), {m}.IsInitialized(), str({m})",
            f"result = {m} == {self.message(name)}, {m} != copy.deepcopy({m})",
            f"result = {m}.ClearField({key!r})",
            f"result = {m}.{self.rng.choice(['Clear', 'SetInParent', 'DiscardUnknownFields'])}()",
            f"result = {m}.CopyFrom({self.message(name)})",
            f"result = {m}.MergeFrom({self.message(name)})",
            f"result = {m}.{self.rng.choice(['CopyFrom', 'MergeFrom'])}({m})",
            f"result = {m}.ParseFromString({data!r})",
            f"result = {m}.MergeFromString({data!r})",
            f"hold = copy.{self.rng.choice(['copy', 'deepcopy'])}({m})",
            f"result = pickle.loads(pickle.dumps({m}))",
            f"hold = {name}({self.keywords(name)})",
        ]
        return self.rng.choice(edits), field

    def edit_list(self, r, field, length):
        index = self.rng.randint(-length - 1, length)
        # Past the end, protobuf's pop only warns.
        valid_index = self.rng.randrange(-length, length) if length else -1
        value, values = self.value(field), self.values(field)
        part = self.slice(length)
        take = "hold" if field.type == "message" else "result"
        edits = [
            f"{r}.append({value})",
            f"{r}.extend({values})",
            f"{r}.extend(iter({values}))",
            f"{r}.extend({r}[{part}])",
            f"{r}.MergeFrom({values})",
            f"{r}.insert({self.rng.randint(-9, 9)}, {value})",
            f"{take} = {r}[{index}]",
            f"{take} = {r}.pop({valid_index})",
            f"{r}.remove({r}[{index}])",
            f"{r}.remove({value})",
            f"del {r}[{index}]",
            f"del {r}[{part}]",
            f"{r}.{self.rng.choice(['reverse', 'reverse', 'clear'])}()",
            f"{r}.sort(key=lambda item: len(str(item)), reverse={self.rng.random() < 0.5})",
            f"result = {r}[{part}]",
            f"result = len({r}), bool({r}), list(reversed({r})), {value} in {r}",
            f"result = {r} == list({r}), {r} == tuple({r}), {r} != {values}",
            f"result = copy.deepcopy({r})",
            f"{r}[{index}] = {value}",
        ]
        if field.type == "message":
            edits += [f"hold = {r}.add({self.keywords(field.target)})"] * 3
        else:
            # A refused value leaves protobuf's slice half written, so try them on a copy first.
            assign = f"copy.deepcopy({r}).extend({values}); {r}[{part}] = {values}"
            edits += [assign, f"{r}.sort()", f"result = repr({r})"]
        return self.rng.choice(edits), field

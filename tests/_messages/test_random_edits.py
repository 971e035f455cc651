"""The same random edits on a zonnx message and an onnx one give the same results, errors and bytes.

A failure prints the edits that led to it. ZONNX_TEST_EFFORT=100 runs a hundred times as many.
"""

import operator
import random
from collections.abc import MutableSequence

import onnx
import pytest

import zonnx
from tests.support.random_edits import Editor, Side, describe
from tests.support.random_messages import MESSAGES, encoding, seeds

ROOTS = ["ModelProto", "GraphProto", "AttributeProto", "TensorProto", "TypeProto", *MESSAGES]


def differs_on_purpose(edit, target, held):
    """Whether `edit` meets a quirk of protobuf that zonnx does not copy."""
    if ".CopyFrom(" in edit:
        # Protobuf detaches a held empty list, but only if it was ever written to.
        lists = [getattr(target, f.name) for f in target.DESCRIPTOR.fields if f.is_repeated]
        return any(each is other for each in lists if not each for other in held)
    if ".ClearField(" in edit and isinstance(target, onnx.TypeProto):
        # Clearing an unset member of a oneof while it is held makes protobuf clear the set one.
        unset = [name for name in target.DESCRIPTOR.fields_by_name if not target.HasField(name)]
        return any(getattr(target, n) is other for n in unset if repr(n) in edit for other in held)
    if isinstance(target, MutableSequence) and (".sort(" in edit or "deepcopy(" in edit):
        # Protobuf can neither sort nor copy a list with a string that is not UTF-8.
        return any(isinstance(item, bytes) and not item.isascii() for item in target)
    return False


def run_edits(seed, count=60):
    rng = random.Random(seed)
    editor, ours, theirs = Editor(rng), Side(zonnx), Side(onnx)
    script = [f"# seed {seed}"]
    origins = []  # for each thing held, the field that it came from

    def apply(edit, field):
        script.append(edit)
        outcomes = [(side.run(edit), describe(side.held)) for side in (ours, theirs)]
        assert operator.eq(*outcomes), "\n".join(script)
        if len(origins) < len(theirs.held):
            origins.append(field)

    root = rng.choice(ROOTS)
    apply(f"hold = {root}.FromString({encoding(rng, root)!r})", None)
    for _ in range(count):
        index = rng.randrange(len(origins))
        target = theirs.held[index]
        if isinstance(target, MutableSequence):
            edit, field = editor.edit_list(f"h{index}", origins[index], len(target))
        else:
            edit, field = editor.edit_message(f"h{index}", type(target).__qualname__)
        if not differs_on_purpose(edit, target, theirs.held):
            apply(edit, field)


@pytest.mark.filterwarnings("ignore:pop index out of range")
@pytest.mark.parametrize("batch", seeds(10))
def test_edits_agree_with_protobuf(batch):
    for seed in range(10 * batch, 10 * batch + 10):
        run_edits(seed)

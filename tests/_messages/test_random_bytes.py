"""On random encodings, whole or damaged, the codec gives protobuf's verdict, bytes and text."""

import operator
import random

import onnx
import pytest
from google.protobuf.message import DecodeError as ProtobufDecodeError

import zonnx
from tests.support.random_messages import MESSAGES, encoding, mutated, seeds
from zonnx._core import DecodeError


def reread(library, error, name, data):
    try:
        message = operator.attrgetter(name)(library).FromString(data)
    except error:
        return None
    return message.SerializeToString(), message.ByteSize(), str(message)


@pytest.mark.parametrize("seed", seeds(5))
def test_codec_agrees_with_protobuf(seed):
    rng = random.Random(seed)
    verdicts = set()
    for name in MESSAGES:
        for _ in range(5):
            whole = encoding(rng, name)
            for data in [whole, *(mutated(rng, whole) for _ in range(8))]:
                expected = reread(onnx, ProtobufDecodeError, name, data)
                assert reread(zonnx, DecodeError, name, data) == expected, (name, data)
                verdicts.add(expected is None)
    assert verdicts == {True, False}


@pytest.mark.parametrize("seed", seeds(2))
def test_equality_agrees_with_protobuf(seed):
    rng = random.Random(seed)
    for name in MESSAGES:
        for _ in range(10):
            first, second = encoding(rng, name), encoding(rng, name, depth=0)
            ours, theirs = (
                cls.FromString(first + second) == cls.FromString(second + first)
                for cls in map(operator.attrgetter(name), (zonnx, onnx))
            )
            assert ours == theirs, (name, first, second)

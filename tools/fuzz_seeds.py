"""Write a first corpus for the decoder's fuzzer: python -m tools.fuzz_seeds FOLDER."""

import argparse
import random
from collections.abc import Iterator
from pathlib import Path

from tests.support import wire
from tests.support.random_messages import MESSAGES, encoding


def seeds() -> Iterator[tuple[str, bytes]]:
    rng = random.Random(0)
    for name in MESSAGES:
        for _ in range(12):
            yield name, encoding(rng, name)
    yield "GraphProto", wire.nested([1, 5, 6], 85)  # just inside the limit on nesting
    yield "TensorProto", wire.delimited(4, bytes(8192)) + wire.delimited(9, bytes(8192))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    for count, (name, data) in enumerate(seeds()):
        (folder / f"{name}-{count}").write_bytes(bytes([list(MESSAGES).index(name)]) + data)


if __name__ == "__main__":
    main()

"""Load, inspect, edit and save a model with zonnx, and let onnxruntime check the result."""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import judge
import numpy as np
from transformer import build_transformer

import zonnx
from zonnx._runtime.random_inputs import random_inputs


@contextmanager
def step(title: str) -> Iterator[None]:
    print(f"\n== {title}", flush=True)
    start = time.perf_counter()
    yield
    print(f"({(time.perf_counter() - start) * 1000:,.1f} ms)", flush=True)


def command(*arguments: str | Path) -> None:
    if status := subprocess.call([sys.executable, "-m", "zonnx", *arguments]):
        sys.exit(status)


def edit(model: zonnx.ModelProto) -> None:
    for index, node in enumerate(model.graph.node):
        node.name = f"{index}/{node.op_type}"
    model.producer_name, model.producer_version = "zonnx", zonnx.__version__


def reference_run(source: Path, inputs: Path | None) -> tuple[dict[str, Any], list[Any]]:
    """Inputs that the original model accepts, and its outputs for them."""
    model = zonnx.ir.from_proto(zonnx.load(source, mmap=True), typed=False)
    for free_size in 8, 1:
        try:
            feed = dict(np.load(inputs)) if inputs else random_inputs(model, size=free_size)
            return feed, judge.run(source, feed)
        except Exception as error:  # onnxruntime's errors have no base class of their own.
            cause = error
    advice = "" if inputs else "\nThe inputs were guessed: give real ones with INPUTS=file.npz"
    sys.exit(f"onnxruntime cannot run the original model: {ascii(str(cause))[1:-1]}{advice}")


def demonstrate(source: Path | None, inputs: Path | None, scratch: Path) -> None:
    if source is None:
        source = scratch / "transformer.onnx"
        with step("Build a small transformer with zonnx.helper"):
            zonnx.save(build_transformer(), source)
    with step("Inspect it with `zonnx info`"):
        command("info", "--", source)
    with step("Run it in onnxruntime"):
        feed, expected = reference_run(source, inputs)
    with step("Load it"):
        model = zonnx.load(source)
    with step("Edit it: rename every node, and set the producer"):
        edit(model)
    with step("Save it, with its weights in a file of their own"):
        edited = scratch / "edited.onnx"
        zonnx.save(model, edited, save_as_external_data=True)
    with step("Run the edited model in onnxruntime"):
        np.testing.assert_equal(judge.run(edited, feed), expected)
    print("\nonnxruntime gives the same outputs from the edited model.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", nargs="?", type=Path, help="by default, a small transformer")
    parser.add_argument("--inputs", type=Path, help="an .npz file; by default they are guessed")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        demonstrate(given.model and given.model.expanduser(), given.inputs, Path(folder))

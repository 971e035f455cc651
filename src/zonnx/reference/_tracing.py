"""What `verbose` prints: from 2 the nodes, from 3 the values' ranges, from 4 their elements."""

from typing import Any

import numpy as np

from zonnx._graph.node import Node
from zonnx._runtime.steps import Step

_SHOWN_ELEMENTS = 5


class Trace:
    def __init__(self, verbose: int) -> None:
        self._verbose = verbose

    def value(self, mark: str, name: str, value: Any) -> None:
        if self._verbose >= 3:
            print(f" +{mark} {_printable(name)}: {self._summary(value)}")

    def __call__(self, node: Node, step: Step) -> Step:
        inputs, outputs = (", ".join(v.name for v in side) for side in (node.inputs, node.outputs))
        op_type = _printable(node.op_type)

        def traced(arguments: list[Any]) -> list[Any]:
            print(f"{op_type}({_printable(inputs)}) -> {_printable(outputs)}")
            if self._verbose > 10:
                print(f"-- begin {op_type}.run({len(node.inputs)} inputs)")
            results = step(arguments)
            if self._verbose > 10:
                print(f"-- done {op_type}.run -> {len(node.outputs)} outputs")
            for value, result in zip(node.outputs, results, strict=False):
                self.value("", value.name, result)
            return results

        return traced

    def _summary(self, value: Any) -> str:
        if isinstance(value, list):
            return ", ".join(map(self._summary, value))
        if not isinstance(value, np.ndarray):
            return repr(value)
        head = f"{value.dtype}:{value.shape}"
        if self._verbose < 4:
            if not value.size:
                return f"{head} (empty)"
            return _printable(f"{head} in [{value.min()}, {value.max()}]")
        first = value.flat[:_SHOWN_ELEMENTS].tolist()
        if value.size > _SHOWN_ELEMENTS:
            return f"{head}:{','.join(map(repr, first))}..."
        return f"{head}:{first}"


def _printable(text: str) -> str:
    return text if text.isprintable() else repr(text)[1:-1]

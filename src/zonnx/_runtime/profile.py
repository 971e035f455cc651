"""Times each node of a run."""

import time
from collections import defaultdict
from typing import Any

from zonnx._graph.node import Node
from zonnx._runtime.compiler import Compiler
from zonnx._runtime.steps import Step


class Profiler(Compiler):
    """A node's time leaves out that of the nodes in its subgraphs, function or body."""

    def __init__(self) -> None:
        super().__init__()
        self.seconds: defaultdict[Node, float] = defaultdict(float)
        self._counted = 0.0

    def compile(self, node: Node) -> Step:
        step = super().compile(node)

        def timed(inputs: list[Any]) -> list[Any]:
            counted, start = self._counted, time.perf_counter()
            results = step(inputs)
            own = time.perf_counter() - start - (self._counted - counted)
            self.seconds[node] += own
            self._counted += own
            return results

        return timed

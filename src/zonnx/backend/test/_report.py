"""How many of each operator's tests a backend passed."""

import unittest
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from zonnx._messages import ModelProto
from zonnx.ops._registry import join_name


class Report:
    def __init__(self) -> None:
        self._run: Counter[str] = Counter()
        self._failed: Counter[str] = Counter()

    @contextmanager
    def counting(self, model: ModelProto) -> Iterator[None]:
        """A test counts for each operator of its main graph, unless it is skipped."""
        operators = {join_name(node.domain, node.op_type) for node in model.graph.node}
        try:
            yield
        except unittest.SkipTest:
            operators.clear()
            raise
        except Exception:
            self._failed.update(operators)
            raise
        finally:
            self._run.update(operators)

    def show(self) -> None:
        print(f"{len(self._run) - len(self._failed)} of {len(self._run)} operators pass every test")
        width = max(map(len, self._run), default=0)
        for name, count in sorted(self._run.items()):
            print(f"  {name:{width}}  {count - self._failed[name]} of {count}")

"""Definitions that are copied into generated code when it uses them.

They are read as text, so the frameworks that they import need not be installed.
"""

import ast
import re
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path


class Library:
    def __init__(self, files: Iterable[Path], imports: Mapping[str, str]) -> None:
        """`imports` has the line that brings in each name, in the order in which to write them."""
        self._files, self._imports = list(files), imports

    @cached_property
    def _definitions(self) -> dict[str, tuple[str, set[str]]]:
        found = {}
        for file in self._files:
            lines = file.read_text(encoding="utf-8").splitlines()
            for tree in ast.parse("\n".join(lines)).body:
                if isinstance(tree, ast.FunctionDef | ast.ClassDef):
                    first = min(part.lineno for part in (tree, *tree.decorator_list))
                    source = "\n".join(lines[first - 1 : tree.end_lineno])
                    found[tree.name] = source, _free_names(tree)
        return found

    @property
    def names(self) -> set[str]:
        """All that a variable must not hide."""
        return {*self._definitions, *self._imports}

    def needed_by(self, *parts: str) -> set[str]:
        """The names that this code uses, itself or through the definitions."""
        needed = set().union(*map(_free_names, ast.parse("\n".join(parts)).body))
        pending = list(needed)
        while pending:
            _, names = self._definitions.get(pending.pop(), ("", set[str]()))
            pending += names - needed
            needed |= names
        return needed

    def module(self, docstring: str, *parts: str, ending: str = "") -> str:
        """`parts`, after the imports and decorators and before the other definitions they need."""
        needed = self.needed_by(*parts, ending)
        copied = {name: source for name, (source, _) in self._definitions.items() if name in needed}
        decorators = re.findall(r"^@(\w+)$", "\n".join(parts), re.MULTILINE)
        early = [copied.pop(name) for name in decorators if name in copied]
        start = f"{self._head(docstring, needed)}\n\n{parts[0]}"
        return (
            "\n\n\n".join([start, *early, *parts[1:], *copied.values()])
            + ("\n" + ending if ending else "")
            + "\n"
        )

    def _head(self, docstring: str, needed: set[str]) -> str:
        lines: list[str] = []
        for name, line in self._imports.items():
            if name not in needed and line:
                continue
            start = line.rpartition(" ")[0]
            if line.startswith("from ") and lines and lines[-1].startswith(f"{start} "):
                lines[-1] += f", {name}"
            else:
                lines.append(line)
        return f'"""{docstring}"""\n\n' + "\n".join(lines).strip()


def _free_names(tree: ast.AST) -> set[str]:
    loaded, bound = set[str](), set[str]()
    for part in ast.walk(tree):
        if isinstance(part, ast.Name):
            (loaded if isinstance(part.ctx, ast.Load) else bound).add(part.id)
        elif isinstance(part, ast.arg):
            bound.add(part.arg)
    return loaded - bound


STANDARD_IMPORTS = {
    "itertools": "import itertools",
    "math": "import math",
    "secrets": "import secrets",
    "struct": "import struct",
    "sys": "import sys",
    "Callable": "from collections.abc import Callable",
    "Sequence": "from collections.abc import Sequence",
    "ContextVar": "from contextvars import ContextVar",
    "cache": "from functools import cache",
    "lru_cache": "from functools import lru_cache",
    "wraps": "from functools import wraps",
    "Path": "from pathlib import Path",
    "Any": "from typing import Any",
    "": "",
}
"""With the blank line that ends them."""

"""Breaks long lines at brackets and commas, as formatters do."""

import re
from collections.abc import Iterator

from zonnx.codegen._python.literals import STRING

WIDTH = 100
INDENT = "    "
_MAX_ITEMS_ON_OWN_LINES = 5

_TOKENS = re.compile(STRING.pattern + r"|[][(){},]| for ")


def wrapped(line: str, depth: int = 0) -> list[str]:
    """One logical line, indented `depth` times."""
    margin = INDENT * depth
    groups = list(_groups(line)) if len(margin + line) > WIDTH else []
    if not groups:
        return [margin + line]
    # The last bracket that leaves a head which fits, and that holds most of what is left.
    fitting = [group for group in groups if len(margin) + group[0] < WIDTH] or groups[:1]
    opening, closing, commas = max(fitting, key=lambda group: group[1] - group[0])
    head, body, tail = line[: opening + 1], line[opening + 1 : closing], line[closing:]
    if commas is None:
        return _comprehension(head, body, tail, depth)
    follows_name = bool(re.search(r"[\w)\]]$", head[:-1]))
    is_call = follows_name and head[-1] == "("
    is_collection = not follows_name and (head[-1] != "(" or bool(commas))
    if (len(margin + INDENT + body) <= WIDTH and not is_collection) or not (
        commas or is_collection
    ):
        inner = wrapped(body, depth + 1)
    else:
        edges = zip([opening, *commas], [*commas, closing], strict=True)
        items = [item for start, end in edges if (item := line[start + 1 : end].strip())]
        comma = "," if is_call or is_collection or commas else ""
        inner = [part for item in items for part in wrapped(item + comma, depth + 1)]
        if len(items) > _MAX_ITEMS_ON_OWN_LINES and not re.search(r"[][({\"']", body):
            inner = _filled([item + comma for item in items], margin + INDENT)
    return [margin + head, *inner, *_closing(tail, depth)]


def _comprehension(head: str, body: str, tail: str, depth: int) -> list[str]:
    clauses = [body]
    if len(INDENT * (depth + 1) + body) > WIDTH:
        start = next(
            token.start() for token, level in _levels(body) if token[0] == " for " and not level
        )
        clauses = [body[:start], body[start + 1 :]]
    inner = [part for clause in clauses for part in wrapped(clause, depth + 1)]
    return [INDENT * depth + head, *inner, *_closing(tail, depth)]


def _closing(tail: str, depth: int) -> list[str]:
    margin = INDENT * depth
    first, *rest = wrapped("_" + tail[1:], depth)
    return [margin + tail[0] + first[len(margin) + 1 :], *rest]


def _filled(items: list[str], margin: str) -> list[str]:
    lines = [margin + items[0]]
    for item in items[1:]:
        if len(lines[-1]) + len(item) < WIDTH:
            lines[-1] += f" {item}"
        else:
            lines.append(margin + item)
    return lines


def _groups(line: str) -> Iterator[tuple[int, int, list[int] | None]]:
    """The outermost pairs of brackets that hold something, each with the places of its commas.

    A comprehension has None, since its commas part no items.
    """
    opening = 0
    commas: list[int] | None = []
    for token, level in _levels(line):
        if level == 0 and token[0] in ("(", "[", "{"):
            opening, commas = token.start(), []
        elif level == 0 and token[0] in (")", "]", "}") and token.start() > opening + 1:
            yield opening, token.start(), commas
        elif level == 1 and token[0] == " for ":
            commas = None
        elif level == 1 and token[0] == "," and commas is not None:
            commas.append(token.start())


def _levels(line: str) -> Iterator[tuple[re.Match[str], int]]:
    """The tokens, each with the number of brackets around it."""
    level = 0
    for token in _TOKENS.finditer(line):
        level -= token[0] in (")", "]", "}")
        yield token, level
        level += token[0] in ("(", "[", "{")

"""All that a command prints goes through here, so that text from a model stays text."""

import json
import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TextIO

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

CLOSED_PIPE = 141  # what a shell reports for a process that SIGPIPE ended


class _Console(Console):
    def on_broken_pipe(self) -> None:
        # rich would exit with 1, which here means that a command has findings.
        os.dup2(os.open(os.devnull, os.O_WRONLY), self.file.fileno())
        raise SystemExit(CLOSED_PIPE)


def console(stream: TextIO) -> Console:
    """A console that interprets nothing in what it prints, and wraps only for a terminal."""
    width = None if stream.isatty() else sys.maxsize
    return _Console(file=stream, width=width, markup=False, emoji=False, highlight=False)


def is_standard_output(path: Path) -> bool:
    try:
        return os.path.samestat(path.stat(), os.fstat(1))
    except OSError:
        return False


def harmless(text: str) -> str:
    """`text` with escapes in place of what a terminal would obey, hide or fail to encode."""
    if not text.isprintable():
        text = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
    encoding = sys.stdout.encoding or "utf-8"
    return text.encode(encoding, "backslashreplace").decode(encoding)


def say(line: str = "", style: str = "") -> None:
    console(sys.stdout).print(Text(harmless(line), style), soft_wrap=True)


def _print_plain(text: str) -> None:
    # Not through rich, which takes seconds to lay out a long report.
    try:
        print(text, flush=True)
    except BrokenPipeError:
        console(sys.stdout).on_broken_pipe()


def print_lines(lines: Iterable[str]) -> None:
    """Like `say` for each line, at a pace that suits 100,000 of them."""
    if text := "\n".join(map(harmless, lines)):
        _print_plain(text)


def note(line: str) -> None:
    """Tell of something done, on stderr: stdout may be carrying JSON or a model."""
    console(sys.stderr).print(Text(harmless(line)), soft_wrap=True)


def complain(severity: str, message: str) -> None:
    """Print to stderr. Further lines are indented, so that none can pose as a new message."""
    style = "bold red" if severity == "error" else "bold yellow"
    body = "\n  ".join(map(harmless, message.split("\n")))
    console(sys.stderr).print(Text.assemble((f"{severity}: ", style), body), soft_wrap=True)


def print_json(document: object) -> None:
    _print_plain(json.dumps(document, indent=2))


def print_table(headers: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Print a blank line and a table, if it has rows. A header starting with `>` aligns right."""
    columns = [
        Column(h.removeprefix(">"), justify="right" if h[:1] == ">" else "left", overflow="fold")
        for h in headers
    ]
    table = Table(*columns, box=None, pad_edge=False)
    for row in rows:
        table.add_row(*(Text(harmless(cell)) for cell in row))
    if table.row_count:
        stdout = console(sys.stdout)
        with stdout.capture() as padded:
            stdout.print(table)
        stdout.out("", *map(str.rstrip, padded.get().splitlines()), sep="\n")


def print_fields(fields: Mapping[str, str]) -> None:
    """Print aligned labels and values, leaving out the empty ones."""
    shown = [(label, value) for label, value in fields.items() if value]
    width = max(len(label) for label, _ in shown) + 2
    for label, value in shown:
        line = Text.assemble((harmless(label).ljust(width), "bold"), harmless(value))
        console(sys.stdout).print(line, soft_wrap=True)

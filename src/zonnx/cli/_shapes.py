"""The `--shape` option, which gives an input a shape."""

import re
from typing import Annotated

import typer

from zonnx.cli._errors import UserError

Shapes = Annotated[
    list[str] | None,
    typer.Option(
        "--shape",
        metavar="INPUT=SIZES",
        help="An input's shape, such as x=1,3,224,224 or ids=batch,128. A ? keeps a size as it is "
        "declared. May be repeated.",
    ),
]


def parse_shapes(options: list[str] | None) -> dict[str, list[int | str | None]]:
    shapes: dict[str, list[int | str | None]] = {}
    for option in options or ():
        name, _, sizes = option.rpartition("=")
        if not name:
            raise UserError(f"--shape {option}: write the input and its sizes, as in x=1,3,224,224")
        if name in shapes:
            raise UserError(f"--shape is given twice for {name!r}")
        listed = sizes.strip().strip("[]()")
        shapes[name] = [_size(size.strip(), option) for size in listed.split(",")] if listed else []
    return shapes


def _size(text: str, option: str) -> int | str | None:
    if re.fullmatch(r"[0-9]{1,19}", text):
        return int(text)
    if text != "?" and not text.isidentifier():
        raise UserError(f"--shape {option}: {text!r} is not a size, a name or ?")
    return None if text == "?" else text

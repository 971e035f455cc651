"""Arguments and options that mean the same in every command."""

import re
from decimal import Decimal
from pathlib import Path
from typing import Annotated

import typer

_SIZE = re.compile(r"(\d{1,20}(?:\.\d{1,20})?) ?(?:([kmgt])(i)?)?b?", re.IGNORECASE | re.ASCII)
_LARGEST_SIZE = 2**63 - 1


def parse_size(text: str) -> int:
    """Bytes in `4096`, `500MB` (powers of 1000) or `1.5GiB` (powers of 1024)."""
    match = _SIZE.fullmatch(text.strip())
    if not match:
        raise typer.BadParameter(f"{text!r} is not a size such as 4096, 500MB or 1.5GiB")
    number, prefix, binary = match.groups()
    power = "kmgt".index(prefix.lower()) + 1 if prefix else 0
    size = int(Decimal(number) * (1024 if binary else 1000) ** power)
    if not 1 <= size <= _LARGEST_SIZE:
        raise typer.BadParameter(f"{text!r} is not between 1 byte and 8 EiB")
    return size


Model = Annotated[Path, typer.Argument(metavar="MODEL", help="The model to read.")]
Output = Annotated[Path, typer.Option("--output", "-o", metavar="OUT", help="The file to write.")]
Json = Annotated[bool, typer.Option("--json", help="Print the report as JSON.")]
Feeds = Annotated[
    Path | None, typer.Option("--inputs", metavar="FILE.npz", help="The inputs, by name.")
]
Seed = Annotated[int, typer.Option("--seed", min=0, metavar="N", help="Picks the random inputs.")]
ExternalData = Annotated[
    bool | None,
    typer.Option(
        "--external-data/--single-file",
        help="Put the weights in OUT.data, or inside OUT. By default they go outside only if the "
        "model is over 2 GiB.",
        show_default=False,
    ),
]
ShardSize = Annotated[
    int | None,
    typer.Option(
        "--shard-size",
        parser=parse_size,
        metavar="SIZE",
        help="Split the weights over data files of at most this size, such as 500MB or 2GiB.",
    ),
]

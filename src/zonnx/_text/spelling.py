"""What a wrong name may have meant."""

import heapq
from collections.abc import Iterable
from difflib import get_close_matches

_COMPARED = 50
_COMPARED_LENGTH = 200


def nearest(name: str, known: Iterable[str]) -> str | None:
    """difflib is slow, so it sees only the names that share most pairs of letters."""

    def folded(text: str) -> str:
        return str(text)[-_COMPARED_LENGTH:].casefold()

    wanted = folded(name)
    pairs = {wanted[start : start + 2] for start in range(len(wanted))}
    spellings = {folded(candidate): candidate for candidate in known}
    likely = heapq.nlargest(
        _COMPARED, spellings, key=lambda text: (sum(map(text.__contains__, pairs)), -len(text))
    )
    return next((spellings[match] for match in get_close_matches(wanted, likely, 1)), None)

"""How far a save has come, for the command line. It is no parameter of `save`, which is public."""

from __future__ import annotations

from contextvars import ContextVar

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import TypeAlias

    Listener: TypeAlias = Callable[[int, int], object]

listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


class SaveProgress:
    """Within this block, saves call `report(bytes_done, bytes_in_all)`, which may raise."""

    def __init__(self, report: Listener | None) -> None:
        self._report = report

    def __enter__(self) -> None:
        self._token = listener.set(self._report)

    def __exit__(self, *exception: object) -> None:
        listener.reset(self._token)

"""Folds only a small part of every space's state, for workers that must use little memory."""

from collections.abc import Callable, Iterable
from contextlib import aclosing
from typing import Generic, Protocol, TypeVar

from memlane_core.domain.state.stamp import SLEEP as SLEEP
from memlane_core.domain.state.stamp import Stamp
from memlane_core.log.records import Stored, change_types, decode
from memlane_core.log.stream import Log
from memlane_schemas.base import Change
from memlane_schemas.erasure import ErasureFinished
from memlane_schemas.events import ChangesCommitted


class PartialState(Protocol):
    def apply(self, change: Change, stamp: Stamp) -> None: ...


Kept = TypeVar("Kept", bound=PartialState)


class _BySpace(dict[str, Kept]):
    def __init__(self, blank: Callable[[str], Kept]) -> None:
        self._blank = blank

    def __missing__(self, space: str) -> Kept:
        return self.setdefault(space, self._blank(space))


class PartialStates(Generic[Kept]):
    """Keeps a partial state for each space.

    Only commits with a change of one of `topics`, such as `job`, are folded.
    """

    def __init__(self, log: Log, blank: Callable[[str], Kept], topics: Iterable[str]) -> None:
        self.spaces = _BySpace(blank)
        self._log = log
        self._topics = tuple(f"{topic}." for topic in (*topics, "erasure"))

    async def read(self, until: int, space: str = "*") -> None:
        async with aclosing(self._log.read(space, "changes", until=until)) as commits:
            async for stored in commits:
                self._fold(stored)

    async def follow(self, stored: Stored) -> bool:
        """Fold a new message. Return True if it ended an erasure, and the space was read again."""
        if not any(isinstance(change, ErasureFinished) for change in self._fold(stored)):
            return False
        del self.spaces[stored.space]
        await self.read(stored.sequence, stored.space)
        return True

    def _fold(self, stored: Stored) -> tuple[Change, ...]:
        if not any(name.startswith(self._topics) for name in change_types(stored)):
            return ()
        record = decode(stored)
        if not isinstance(record.event, ChangesCommitted):
            return ()
        stamp = Stamp(record.sequence, record.recorded_at, record.event.data.author)
        for change in record.event.data.changes:
            self.spaces[stored.space].apply(change, stamp)
        return record.event.data.changes

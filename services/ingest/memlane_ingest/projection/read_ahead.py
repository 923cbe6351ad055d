"""Reads the log ahead of the fold, to find live turns that wait behind an import."""

import asyncio
import time
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import aclosing

from memlane_core.log.records import Stored
from memlane_schemas.storage.backup import IMPORT_SOURCE

Overtake = Callable[[Stored], Awaitable[None]]

# An importer is never this far ahead, because it waits for the fold.
_AHEAD_BYTES = 16 << 20
_LIVE_BYTES = 16_000
_ENVELOPE_BYTES = 200
_STRETCH_SECONDS, _BREAK_SECONDS = 0.01, 0.001


def _is_bulk(stored: Stored) -> bool:
    """Tell whether a message is part of an import. It is not decoded, because that is slow."""
    is_imported = IMPORT_SOURCE.encode() in stored.data[:_ENVELOPE_BYTES]
    return is_imported or stored.form == "restored" or len(stored.data) > _LIVE_BYTES


class ReadAhead:
    """Gives the messages in order. `overtake` is awaited at once for turns behind bulk ones."""

    def __init__(self, messages: AsyncGenerator[Stored], overtake: Overtake) -> None:
        self._messages, self._overtake = messages, overtake
        self._queue: asyncio.Queue[Stored] = asyncio.Queue()
        self._bytes = self._bulk = 0
        self._has_room = asyncio.Event()
        self._right_of_way = asyncio.Lock()
        self._break_due = 0.0

    async def run(self) -> None:
        async with aclosing(self._messages):
            async for stored in self._messages:
                self._queue.put_nowait(stored)
                self._bytes += len(stored.data)
                if _is_bulk(stored):
                    self._bulk += 1
                elif self._bulk and stored.lane == "turns" and stored.data:
                    async with self._right_of_way:
                        await self._overtake(stored)
                while self._bytes > _AHEAD_BYTES:
                    self._has_room.clear()
                    await self._has_room.wait()

    async def next(self) -> Stored:
        # A delivery takes many rounds of the event loop. Without breaks each would wait for a fold.
        if self._bulk and time.monotonic() > self._break_due:
            await asyncio.sleep(_BREAK_SECONDS)
            self._break_due = time.monotonic() + _STRETCH_SECONDS
        stored = await self._queue.get()
        async with self._right_of_way:
            self._bytes -= len(stored.data)
            self._bulk -= _is_bulk(stored)
            self._has_room.set()
            return stored

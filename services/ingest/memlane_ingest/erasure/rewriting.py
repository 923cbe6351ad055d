"""The only code that changes the log: it restates what remains of a message, then deletes it."""

import asyncio
import dataclasses
import gzip
import secrets
from collections import defaultdict
from collections.abc import AsyncIterator, Sequence
from typing import Self

from memlane.errors import MemlaneError
from memlane.publishing import append_bytes, event_room
from memlane_core.log.consumer import consume
from memlane_core.log.records import Record, Stored, decode
from memlane_core.log.stream import STREAM, Log
from memlane_schemas import subjects
from memlane_schemas.events import LANES, EventRestated, Restatement


def restatement(record: Record, room: int) -> tuple[str, bytes]:
    """Return the subject and data of a message that stands in for `record`.

    Raises unless it reads back as the same record, because the original is deleted next.
    """
    assert record.event
    data = Restatement(
        replaces=record.sequence,
        position=record.position,
        recorded_at=record.recorded_at,
        event=record.event,
    )
    message = EventRestated(id=secrets.token_hex(8), source="memlane-ingest", data=data)
    body = message.model_dump_json().encode()
    # The envelope, or the placeholders for credentials, can be larger than what was removed.
    if len(body) > room:
        body = gzip.compress(body)
    subject = subjects.restated(record.space, LANES[type(record.event)])
    read_back = decode(Stored.of(0, subject, 0, body))
    if read_back != dataclasses.replace(record, screened=True):
        raise MemlaneError(
            f"The message at position {record.position} was kept, because its replacement "
            f"does not read back the same ({read_back.problem or 'it differs'})."
        )
    return subject, body


class Rewriter:
    """Rewrites the messages of one space.

    A message is identified by its place, which is the sequence that it first had and which its
    restatements keep.
    """

    def __init__(self, log: Log, space: str) -> None:
        self._log = log
        self._space = space
        self._restated: defaultdict[int, list[int]] = defaultdict(list)
        self._aside: dict[int, str] = {}

    @classmethod
    async def open(cls, log: Log, space: str, after: int = 0) -> Self:
        """Open a rewriter for the messages after the sequence `after`."""
        rewriter = cls(log, space)
        rewriter._aside = await log.aside(space)
        subject = subjects.restated(space, "*")
        async for batch in consume(log.connection, STREAM, subject, after, follow=False):
            for stored in batch:
                if (place := decode(stored).sequence) < stored.sequence:
                    rewriter._restated[place].append(stored.sequence)
        return rewriter

    def _copies(self, place: int) -> list[int]:
        return [place, *self._restated.get(place, ())]

    async def read(self, places: Sequence[int]) -> AsyncIterator[Stored]:
        """Yield the latest form of the message at each of these places."""
        place_of = {self._copies(place)[-1]: place for place in places}
        async for stored in self._log.fetch(list(place_of)):
            place = place_of[stored.sequence]
            yield stored._replace(sequence=place, set_aside=place in self._aside)

    async def replace(self, place: int, remains: Record | None) -> None:
        """Replace or delete a message. This is safe to repeat after a crash at any point."""
        copies = self._copies(place)
        if remains:
            self._restated[place] = [await self._restate(remains)]
        elif copies[-1] == await self._log.end():
            # Whoever waits for the last position must still see something arrive.
            notice = subjects.restated(self._space, "turns")
            await append_bytes(self._log.connection, notice, b"")
        # The oldest copy goes first, because deleting a restatement would uncover what it replaces.
        for sequence in copies:
            await self._log.delete(sequence)

    async def delete_replaced(self) -> None:
        """Delete the originals that a crash between restating and deleting has left behind."""
        replaced = [older for place in self._restated for older in self._copies(place)[:-1]]
        async for stored in self._log.fetch(replaced):
            await self._log.delete(stored.sequence)

    async def _restate(self, record: Record) -> int:
        subject, body = await asyncio.to_thread(
            restatement, record, event_room(self._log.connection)
        )
        return await append_bytes(self._log.connection, subject, body)

"""Putting the events of an export back into the log."""

import asyncio
from collections.abc import Iterator
from contextlib import aclosing
from dataclasses import dataclass, field
from datetime import datetime

from pydantic import ValidationError

from memlane import InvalidRequest, Memlane, TooLarge
from memlane.publishing import append_bytes
from memlane_core.base.json_values import fields, string
from memlane_core.domain.screening import without_erased
from memlane_core.domain.state import State
from memlane_core.log.records import decode
from memlane_core.log.stream import Log, is_notice
from memlane_core.transfer import export_lines
from memlane_core.transfer.importing.items import Skipped
from memlane_core.transfer.importing.reading import SourceFile, values_in
from memlane_core.transfer.importing.report import ERASED
from memlane_schemas import subjects
from memlane_schemas.base import explain
from memlane_schemas.erasure import ErasureOrdered
from memlane_schemas.events import (
    LANES,
    ChangesCommitted,
    Event,
    EventRestored,
    Original,
    TurnsRecorded,
)
from memlane_schemas.jobs import JobAdded
from memlane_schemas.proposals import ProposalOpened

# Each position that has to be skipped costs a write.
GAP_POSITIONS = 1_000_000
_IN_FLIGHT = 16
_NOT_CARRIED_OUT = Skipped("an erasure, which is not carried out on what this space already held")


def _identity(event: Event, recorded_at: datetime) -> int:
    """Identify an event. A publisher may reuse an id, but not within one microsecond."""
    return hash((event.source, event.id, recorded_at))


@dataclass
class _Space:
    """What a space held before the restore."""

    state: State = field(default_factory=State)
    positions: dict[int, int] = field(default_factory=dict)
    unmatched: int = 0
    """How many of its events have not yet appeared in the export at the same position."""

    @classmethod
    async def read(cls, log: Log, name: str) -> "_Space":
        space = cls()
        async with aclosing(log.read(name)) as messages:
            async for stored in messages:
                if not is_notice(stored) and (record := decode(stored)).event:
                    space.state.evolve(record)
                    space.positions[_identity(record.event, record.recorded_at)] = record.position
        space.unmatched = len(space.positions)
        return space


class _Writer:
    """Appends in order. An event waits for the acknowledgement of any that it may build on."""

    def __init__(self, log: Log, head: int) -> None:
        self._log = log
        self.head = head
        self._gaps = 0
        self._flight: dict[object, asyncio.Task[int]] = {}

    async def land(self) -> None:
        flight, self._flight = self._flight, {}
        self.head = max([self.head, *await asyncio.gather(*flight.values())])

    def can_keep(self, position: int) -> bool:
        return self._gaps + position - self.head <= GAP_POSITIONS

    async def _fill_up_to(self, position: int) -> None:
        """Advance the log to `position` with empty restatements, which every reader ignores.

        Later writes must come after that position, and a stream advances only by taking messages.
        """
        await self.land()
        subject = subjects.restated(subjects.ALL, "turns")
        while (count := min(position - self.head, _IN_FLIGHT)) > 0:
            fillers = (append_bytes(self._log.connection, subject, b"") for _ in range(count))
            self.head = max(await asyncio.gather(*fillers))
            self._gaps += count

    async def append(self, space: str, original: Original) -> None:
        event = original.event
        if original.position and original.position > self.head + len(self._flight) + 1:
            await self._fill_up_to(original.position - 1)
        follows = (space, event.data.thread if isinstance(event, TurnsRecorded) else None)
        if follows in self._flight or len(self._flight) == _IN_FLIGHT:
            await self.land()
        self._flight[follows] = asyncio.create_task(self._append(space, original))

    async def _append(self, space: str, original: Original) -> int:
        event = original.event
        message = EventRestored(id=event.id, source="memlane-restore", data=original)
        try:
            return await self._log.append(subjects.restored(space, LANES[type(event)]), message)
        except TooLarge:  # The event was close to the limit, and wrapping it has made it too large.
            if not isinstance(event, TurnsRecorded) or not (half := len(event.data.turns) // 2):
                raise
        for turns in (event.data.turns[:half], event.data.turns[half:]):
            part = event.model_copy(update={"data": event.data.model_copy(update={"turns": turns})})
            position = await self._append(space, original.model_copy(update={"event": part}))
        return position


def _only_space(source: SourceFile, wanted: str) -> str:
    """Return the space of the export that is to be restored into the `wanted` one."""
    held = values_in(source.file, lambda line: string(line.get(export_lines.SPACE)))
    if len(held) > 1 and wanted not in held:
        raise InvalidRequest(
            f"{source.file.path} holds the spaces {', '.join(sorted(held)[:10])}. Name one of them "
            "with --space, or leave it out to restore them all."
        )
    return held.pop() if len(held) == 1 else wanted


def _orders_erasure(event: ChangesCommitted) -> bool:
    return any(isinstance(change, ErasureOrdered) for change in event.data.changes)


def _adds_export_job(event: Event) -> bool:
    changes = event.data.changes if isinstance(event, ChangesCommitted) else ()
    proposed = [inner for c in changes if isinstance(c, ProposalOpened) for inner in c.changes]
    return any(isinstance(change, JobAdded) and change.path for change in (*changes, *proposed))


def _novel(space: _Space, original: Original) -> Original | Skipped | None:
    """Return the event to append, or why it is skipped, or None if the log already has it."""
    identity = _identity(original.event, original.recorded_at)
    if (position := space.positions.get(identity)) is not None:
        space.unmatched -= position == original.position
        return None
    space.positions[identity] = 0
    event = without_erased(original.event, space.state.erasures)
    if event is None:
        return ERASED
    if space.unmatched and isinstance(event, ChangesCommitted) and _orders_erasure(event):
        return _NOT_CARRIED_OUT
    # Positions are kept as long as the space holds nothing but the start of this export.
    kept = None if space.unmatched else original.position
    return original.model_copy(update={"event": event, "position": kept})


def _events(source: SourceFile) -> Iterator[tuple[str, Original]]:
    """Yield each event with its space.

    Counting restarts after a total, so exports can be concatenated.
    """
    count, is_whole = 0, True
    for line in (fields(record.value) for record in source.records()):
        try:
            event = export_lines.read(line)
        except ValidationError as error:
            source.skip(Skipped("not an event of an export", explain(error)))
            is_whole = False
            continue
        count += 1
        if export_lines.TOTAL in line:
            count, is_whole = 0, is_whole and line[export_lines.TOTAL] == str(count)
        yield event
    if count or not is_whole:
        source.report.mark_incomplete(source.file.path)


async def restore(
    memlane: Memlane, source: SourceFile, every_space: bool, export_jobs: bool
) -> None:
    only = None if every_space else _only_space(source, memlane.space)
    log, report = await Log.open(memlane.connection), source.report
    writer = _Writer(log, await log.end())
    spaces: dict[str, _Space] = {}
    for name, original in _events(source):
        await asyncio.sleep(0)
        if only not in (None, name):
            source.skip(Skipped("an event of another space"))
            continue
        if not export_jobs and _adds_export_job(original.event):
            source.skip(Skipped("an export job, which only the owner of all spaces may add"))
            continue
        name = memlane.space if only else name
        if name not in spaces:
            spaces[name] = await _Space.read(log, name)
        novel = _novel(spaces[name], original)
        if isinstance(novel, Skipped):
            source.skip(novel)
            continue
        report.count(report.events, "new" if novel else "known")
        if novel and novel.position and not writer.can_keep(novel.position):
            spaces[name].unmatched, novel = 1, novel.model_copy(update={"position": None})
        if novel and not novel.position:
            report.warn(f"The events were added after what {name} held, at new positions.")
        if novel and not report.dry_run:
            await writer.append(name, novel)
    await writer.land()

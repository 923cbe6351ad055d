"""Keeps every space's timetable in step with the log."""

import asyncio
from collections.abc import Callable
from contextlib import aclosing
from functools import partial

from memlane_core.domain.partial_states import PartialStates
from memlane_core.log.consumer import consume
from memlane_core.log.records import Stored, decode
from memlane_core.log.stream import STREAM, Cursor, Log, is_notice
from memlane_scheduler.timetable import BuiltInIntervals, Timetable
from memlane_schemas import subjects
from memlane_schemas.events import JobDue, TurnsRecorded


def _is_synthetic(event: TurnsRecorded) -> bool:
    """Sleep learns nothing from such turns, so they are no reason to run it."""
    return all(turn.synthetic for turn in event.data.turns)


class TimetableFollower:
    def __init__(self, log: Log, intervals: BuiltInIntervals) -> None:
        self._log = log
        self._intervals = intervals
        self._states = PartialStates(
            log, partial(Timetable, intervals), ("job", "sleep", "memory", "space")
        )
        self._cursor = Cursor(-1)
        self.timetables = self._states.spaces

    async def catch_up(self) -> int:
        """Wait until the timetables hold every write acknowledged so far."""
        await self._cursor.reach(await self._log.head())
        return self._cursor.position

    async def run(self, changed: Callable[[str, bool], None]) -> None:
        """Follow the log. `changed` is given each space that changes, and True for a restore."""
        head = await self._log.head()
        await self._states.read(head)
        spoken = await self._log.subjects(subjects.turns("*")) if self._intervals.sleep else []
        for space in {*self.timetables, *(subjects.parts(subject)[0] for subject in spoken)}:
            if subjects.is_space(space):
                await self._look_back(space)
        await self._read_restored_slots()
        self._cursor.advance(head)
        for space in list(self.timetables):
            changed(space, False)
        async with aclosing(self._log.read(after=head, follow=True)) as messages:
            async for stored in messages:
                if await self._states.follow(stored):
                    await self._look_back(stored.space)
                    await self._read_restored_slots(stored.space)
                elif not is_notice(stored):
                    self._take(stored, live=True)
                self._cursor.advance(stored.sequence)
                if stored.space in self.timetables:
                    changed(stored.space, stored.form == "restored")
                await asyncio.sleep(0)

    async def _look_back(self, space: str) -> None:
        """Only the last message of each subject matters, so the turns are never replayed."""
        known = self.timetables.get(space) or Timetable(self._intervals, space)
        for subject in (*(subjects.job(space, job) for job in known.ids), subjects.turns(space)):
            if stored := await self._log.find(subject):
                self._take(stored)

    async def _read_restored_slots(self, space: str = "*") -> None:
        subject = subjects.restored(space, "jobs")
        async for batch in consume(self._log.connection, STREAM, subject, 0, follow=False):
            for stored in batch:
                self._take(stored)

    def _take(self, stored: Stored, *, live: bool = False) -> None:
        if stored.lane == "changes" or (stored.lane == "turns" and not self._intervals.sleep):
            return
        record = decode(stored)
        match record.event:
            case JobDue(data=due):
                self.timetables[stored.space].came_due(due.job, due.slot, record.sequence)
            # When looking back only the last message is read, and real turns may precede it.
            case TurnsRecorded(data=turns) if not (live and _is_synthetic(record.event)):
                timetable = self.timetables[stored.space]
                timetable.heard(turns.thread, record.sequence, record.recorded_at)

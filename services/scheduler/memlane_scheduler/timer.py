"""Waits for the next slot and appends its due event."""

import asyncio
import heapq
import secrets
from contextlib import suppress
from datetime import datetime, timedelta

import structlog

from memlane.errors import Unavailable
from memlane.publishing import SequenceConflict
from memlane_core.base import times
from memlane_core.log.stream import Log
from memlane_scheduler.follower import TimetableFollower
from memlane_schemas import subjects
from memlane_schemas.events import Due, JobDue

logger = structlog.get_logger()
# A timer stands still while the machine is suspended, so the clock is read at least this often.
_LONGEST_WAIT = 30.0
_RETRY = timedelta(seconds=1)
# A restored job arrives before the record of its past slots.
_RESTORE_LULL = timedelta(seconds=10)


class JobTimer:
    def __init__(self, log: Log, follower: TimetableFollower) -> None:
        self._log = log
        self._follower = follower
        self._next: dict[str, datetime] = {}
        self._queue: list[tuple[datetime, str]] = []
        """A heap of the entries of `_next`. Outdated entries stay in it until their time comes."""
        self._held_until: dict[str, datetime] = {}
        self._changed: set[str] = set()
        self._woken = asyncio.Event()

    def reconsider(self, space: str, restoring: bool = False) -> None:
        if restoring:
            self._held_until[space] = times.now() + _RESTORE_LULL
        self._changed.add(space)
        self._woken.set()

    async def run(self) -> None:
        while True:
            self._woken.clear()
            while self._changed:
                self._reschedule(self._changed.pop())
            now = times.now()
            while self._queue and self._queue[0][0] <= now:
                at, space = heapq.heappop(self._queue)
                if self._next.get(space) == at:
                    del self._next[space]
                    await self._fire_due_jobs(space)
            soonest = self._queue[0][0] if self._queue else None
            wait = min((soonest - times.now()).total_seconds(), _LONGEST_WAIT) if soonest else None
            with suppress(TimeoutError):
                await asyncio.wait_for(self._woken.wait(), wait)
            await asyncio.sleep(0.05)  # The pause lets a flood of turns be considered in batches.

    def _reschedule(self, space: str) -> None:
        timetable = self._follower.timetables.get(space)
        if earliest := timetable.earliest() if timetable else None:
            at = max(earliest, self._held_until.get(space, earliest))
            if self._next.get(space) != at:
                self._next[space] = at
                heapq.heappush(self._queue, (at, space))
        else:
            self._next.pop(space, None)

    async def _fire_due_jobs(self, space: str) -> None:
        try:
            for job_id in self._follower.timetables[space].ids:
                if self._follower.timetables[space].due(job_id, times.now()):
                    await self._fire(space, job_id)
        except Unavailable as error:
            logger.warning("will retry", space=space, reason=str(error))
            self._held_until[space] = times.now() + _RETRY
        self.reconsider(space)

    async def _fire(self, space: str, job_id: str) -> None:
        """Append a due event. Only one replica succeeds, because each expects the same sequence."""
        subject = subjects.job(space, job_id)
        last = await self._log.last(subject)
        await self._follower.catch_up()
        if slot := self._follower.timetables[space].due(job_id, times.now()):
            due = Due(job=job_id, slot=slot)
            event = JobDue(id=secrets.token_hex(8), source="memlane-scheduler", data=due)
            with suppress(SequenceConflict):
                await self._log.append(subject, event, after=last)

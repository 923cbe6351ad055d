"""Works out which of a space's jobs is due when. It uses no clock and no I/O."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime, timedelta

from memlane_core.base.hashing import digest
from memlane_core.base.times import EPOCH
from memlane_core.domain.cron import latest_slot, next_slot
from memlane_core.domain.partial_states import SLEEP
from memlane_core.domain.state.jobs import JobState
from memlane_core.domain.state.sleep import SleepState
from memlane_core.domain.state.stamp import Stamp
from memlane_schemas.base import Change
from memlane_schemas.jobs import BUILT_IN, JobSpec
from memlane_schemas.memories import MemoryAsserted, MemoryRetracted, MemorySuperseded
from memlane_schemas.sleep import SleepFinished

_Withdrawal = MemoryRetracted | MemorySuperseded
# Threads that fall quiet close together share a slot.
_SLOTS_PER_QUIET_SPELL = 4


@dataclass(frozen=True)
class BuiltInIntervals:
    """The seconds that govern the built-in jobs. None turns one off."""

    sleep: int | None
    extract: int | None
    upkeep: int | None

    def of(self, job_id: str) -> int | None:
        return {"sleep": self.sleep, "extract": self.extract, "upkeep": self.upkeep}[job_id]


class Timetable:
    def __init__(self, intervals: BuiltInIntervals, space: str) -> None:
        self._space = space
        self.intervals = intervals
        self.jobs = JobState(defaultdict(set))
        self.last_due: dict[str, datetime] = {}
        self._sleeps = SleepState(defaultdict(set))
        self._sleep_due_at = 0
        self._latest_news = 0
        self._latest_change = 0
        self._changed_since: datetime | None = None
        self._idle_through: int | None = None
        """The position up to which the last run left nothing to do."""
        self._news_since: datetime | None = None
        self._quiet_at: dict[str, datetime] = {}

    @property
    def ids(self) -> list[str]:
        return [*BUILT_IN, *self.jobs.added]

    @property
    def inhabited(self) -> bool:
        return self._latest_news > 0

    def apply(self, change: Change, stamp: Stamp) -> None:
        self.jobs.apply(change, stamp)
        if change.type.startswith(("memory.", "space.")) and stamp.author != SLEEP:
            self._note_change(stamp.position, stamp.at)
        if isinstance(change, SleepFinished) and change.task in ("sleep", "upkeep"):
            self._note_upkeep(change, stamp)
        if change.type.startswith("sleep."):
            self._sleeps.apply(change, stamp)
        elif isinstance(change, MemoryAsserted | _Withdrawal) and stamp.author != SLEEP:
            self._note_news(stamp.position, stamp.at)

    def _note_upkeep(self, report: SleepFinished, stamp: Stamp) -> None:
        # A model that has been set since the run has the whole history to read.
        idle = report.idle and (report.with_model or not self.intervals.extract)
        self._idle_through = min(report.through, stamp.position) if idle else None

    def heard(self, thread: str, position: int, at: datetime) -> None:
        """Note that turns were recorded in a thread."""
        self._note_news(position, at)
        if quiet := self.intervals.extract:
            step = timedelta(seconds=quiet) / _SLOTS_PER_QUIET_SPELL
            slot = EPOCH + step * ((at - EPOCH) // step + _SLOTS_PER_QUIET_SPELL + 1)
            if slot > self.last_due.get("extract", EPOCH):
                self._quiet_at[thread] = slot

    def came_due(self, job_id: str, slot: datetime, position: int) -> None:
        self.last_due[job_id] = max(slot, self.last_due.get(job_id, slot))
        if job_id == "sleep":
            self._sleep_due_at = max(self._sleep_due_at, position)
        if job_id == "extract":
            self._quiet_at = {thread: at for thread, at in self._quiet_at.items() if at > slot}

    def _has_news(self) -> bool:
        return self._latest_news > max(self._sleeps.slept_through, self._sleep_due_at)

    def _note_news(self, position: int, at: datetime) -> None:
        if not self._has_news():
            self._news_since = at
        self._latest_news = max(self._latest_news, position)
        self._note_change(position, at)

    def _is_idle(self) -> bool:
        return self._idle_through is not None and self._idle_through >= self._latest_change

    def _note_change(self, position: int, at: datetime) -> None:
        """Note a change that could give upkeep something to do."""
        if self._changed_since is None or self._is_idle():
            self._changed_since = at
        self._latest_change = max(self._latest_change, position)

    def _spec(self, job_id: str) -> tuple[JobSpec, datetime]:
        """Return a job's schedule, and the time from which its intervals count."""
        if job := self.jobs.added.get(job_id):
            return job.spec, job.added.at
        # Each space has its own slots, so that thousands do not come due at once.
        every = self.intervals.of(job_id) or 1
        offset = timedelta(seconds=digest(f"{job_id} {self._space}") % every)
        return JobSpec(kind="sleep", every=every), EPOCH - offset

    def _waiting_since(self, job_id: str) -> datetime | None:
        if job := self.jobs.added.get(job_id):
            return job.added.at
        if self.intervals.of(job_id) is None:
            return None
        if job_id == "sleep":
            return self._news_since if self._has_news() else None
        return self._changed_since if self.inhabited and not self._is_idle() else None

    def next_due(self, job_id: str) -> datetime | None:
        """Return when the job is next due, which is in the past if it is overdue."""
        if job_id in self.jobs.paused:
            return None
        if job_id == "extract":
            return min(self._quiet_at.values(), default=None)
        if (since := self._waiting_since(job_id)) is None:
            return None
        spec, start = self._spec(job_id)
        if spec.at:
            return None if job_id in self.last_due else spec.at
        resumed = self.jobs.resumed.get(job_id)
        after = max(since, self.last_due.get(job_id, since), resumed.at if resumed else since)
        return next_slot(spec, start, after)

    def due(self, job_id: str, now: datetime) -> datetime | None:
        """Return the slot to fire now, if any. It stands for all the slots that were missed."""
        if job_id not in BUILT_IN and job_id not in self.jobs.added:
            return None
        if (first := self.next_due(job_id)) is None or first > now:
            return None
        if job_id == "extract":
            return max(at for at in self._quiet_at.values() if at <= now)
        return latest_slot(*self._spec(job_id), now)

    def earliest(self) -> datetime | None:
        return min(filter(None, map(self.next_due, self.ids)), default=None)

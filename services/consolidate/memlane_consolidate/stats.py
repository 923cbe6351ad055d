"""Folds the reports of runs and the cost of model calls from the log."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping
from contextlib import aclosing
from datetime import date, datetime

from memlane_consolidate.settings import ConsolidateSettings
from memlane_core.domain.partial_states import PartialStates
from memlane_core.domain.state.sleep import SleepState
from memlane_core.domain.state.stamp import Stamp
from memlane_core.log.stream import Cursor, Log
from memlane_schemas import subjects
from memlane_schemas.base import Change
from memlane_schemas.jobs import JobFinished, JobRemoved
from memlane_schemas.sleep import ModelUsed, ParkedView, Report, SleepFinished, SleepStatus, Spend

_REPORTS = 100
_SHOWN = 20


def _added(spends: Iterable[Spend]) -> Spend:
    calls, tokens, cost = 0, 0, 0.0
    for spend in spends:
        calls, tokens, cost = calls + spend.calls, tokens + spend.tokens, cost + spend.cost
    return Spend(calls=calls, tokens=tokens, cost=cost)


class SleepStats:
    """The reports, model costs and failed jobs of one space."""

    def __init__(self) -> None:
        self.sleeps = SleepState(defaultdict(set))
        self.reports: deque[Report] = deque(maxlen=_REPORTS)
        self.last_sleep: datetime | None = None
        self.spent: defaultdict[date, Spend] = defaultdict(Spend)
        self.capped: defaultdict[date, int] = defaultdict(int)
        self.failed_jobs: dict[str, str] = {}

    def apply(self, change: Change, stamp: Stamp) -> None:
        # The bookmarks, one for each thread, are not needed here.
        if not change.type.startswith("turns."):
            self.sleeps.apply(change, stamp)
        match change:
            case SleepFinished():
                self.reports.appendleft(change)
                self.last_sleep = change.started_at if change.task == "sleep" else self.last_sleep
            case ModelUsed():
                day, tokens = stamp.at.date(), change.prompt_tokens + change.completion_tokens
                call = Spend(calls=1, tokens=tokens, cost=change.cost or 0)
                self.spent[day] = _added((self.spent[day], call))
                self.capped[day] += tokens if change.capped else 0
            case JobFinished(problem=str(problem)):
                self.failed_jobs[change.id] = problem
            case JobFinished() | JobRemoved():
                self.failed_jobs.pop(change.id, None)

    def problems(self) -> Iterator[str]:
        if self.reports:
            yield from self.reports[0].problems
        for job_id, problem in self.failed_jobs.items():
            yield f"the job {job_id} failed: {problem}"


class SleepStatsFollower:
    def __init__(self, log: Log) -> None:
        self._log = log
        self._states = PartialStates(log, lambda _: SleepStats(), ("job", "sleep", "work", "model"))
        self._cursor = Cursor(0)

    async def run(self) -> None:
        async with aclosing(self._log.read("*", "changes", follow=True)) as commits:
            async for stored in commits:
                await self._states.follow(stored)
                self._cursor.advance(stored.sequence)

    async def current(self) -> tuple[Mapping[str, SleepStats], int]:
        """Return each space's statistics, with every commit so far, and their position."""
        await self._cursor.reach(await self._log.last(subjects.log_of("*", "changes")))
        return self._states.spaces, self._cursor.position


def status_of(
    by_space: Mapping[str, SleepStats], space: str, day: date, settings: ConsolidateSettings
) -> SleepStatus:
    asked = {name: stats for name, stats in by_space.items() if space in (name, subjects.ALL)}
    parked = [
        ParkedView(**dict(work), space=name, parked_at=stamp.at)
        for name, stats in asked.items()
        for work, stamp in stats.sleeps.parked.values()
    ]
    slept = filter(None, (stats.last_sleep for stats in asked.values()))
    problems = [
        f"{name}: {problem}" for name in sorted(asked) for problem in asked[name].problems()
    ]
    capped = sum(stats.capped.get(day, 0) for stats in by_space.values())
    return SleepStatus(
        model=settings.model,
        day=day,
        today=_added(stats.spent.get(day, Spend()) for stats in asked.values()),
        total=_added(spend for stats in asked.values() for spend in stats.spent.values()),
        daily_tokens=settings.daily_tokens,
        tokens_left=max(settings.daily_tokens - capped, 0),
        parked=len(parked),
        latest_parked=tuple(sorted(parked, key=lambda work: work.parked_at)[::-1][:_SHOWN]),
        last_sleep=max(slept, default=None),
        problems=tuple(problems[:_SHOWN]),
    )

"""All of a run's work with the model: what is due, in which order, and what is parked."""

import asyncio
from collections.abc import Awaitable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime

import numpy as np

from memlane.errors import NotFound
from memlane_consolidate.learn import insights, planning, summaries
from memlane_consolidate.learn.batches import Part
from memlane_consolidate.learn.model_client import ModelClient
from memlane_consolidate.learn.planning import ReadingPlan, UnreadRows
from memlane_consolidate.learn.reading import BatchReader
from memlane_consolidate.settings import ConsolidateSettings
from memlane_consolidate.space import waiting
from memlane_consolidate.space.history import TurnHistory
from memlane_consolidate.space.writer import MemoryWriter
from memlane_core.base import times
from memlane_core.base.arrays import Ints
from memlane_core.base.hashing import digest
from memlane_core.index.lance import LanceTables
from memlane_core.llm.errors import ModelError, ModelUnavailable
from memlane_schemas.sleep import Estimate, TurnsRead, Work, WorkParked, WorkSettled

# A summary serves a thread that is still going, so an import's old threads get none.
_SUMMARISED_FOR = 14 * times.DAY
# A model that fails at everything must not use up the day's tokens, or park a whole history.
_FAILURES_IN_A_ROW = 3


def _work_id(work: Work, *what: object) -> str:
    return f"{work}-{digest(repr(what)) % 2**48:012x}" if what else work


def _describe(estimate: Estimate) -> str:
    cost = "" if estimate.cost is None else f", ${estimate.cost:,.2f}"
    return f"Reading {estimate.user_turns:,} turns (about {estimate.tokens:,} tokens{cost})"


class ModelSteps:
    def __init__(
        self,
        writer: MemoryWriter,
        history: TurnHistory,
        vectors: LanceTables,
        settings: ConsolidateSettings,
    ) -> None:
        self._writer, self._history, self._vectors = writer, history, vectors
        self._model, self._at_once = settings.model, settings.calls_at_once
        self._client = ModelClient(writer, settings)
        self._reader = BatchReader(writer, history, self._client, self._at_once)
        self._failures = 0
        self.estimate: Estimate | None = None
        """What the reading that this run found to be due was expected to cost."""

    def _unread(self, threads: dict[str, Ints]) -> list[UnreadRows]:
        history, marks = self._history, self._writer.state.sleeps.extracted
        spans = (
            planning.span_after(history, rows, history.place(marks.get(thread), rows))
            for thread, rows in threads.items()
        )
        return [span for span in spans if len(span.rows)]

    async def unread(self) -> int:
        if not self._model:
            return 0
        await self._writer.refresh()
        return sum(len(s.rows) for s in self._unread(planning.threads_by_recency(self._history)))

    @contextmanager
    def _until_halted(self) -> Iterator[None]:
        try:
            yield
        except ModelUnavailable as halt:
            self._writer.problems.append(f"work with the model waits. {halt}".rstrip(".")[:500])

    async def _plan(self, spans: Sequence[UnreadRows]) -> ReadingPlan:
        writer = self._writer
        state = await writer.refresh()
        history = self._history
        history.find_owner(state.configuration.owner_name)
        return await planning.make_plan(history, self._vectors, writer.owner.space, state, spans)

    async def _extract(self, spans: Sequence[UnreadRows]) -> None:
        writer = self._writer
        if not spans or not await waiting.embedded(writer):
            return
        plan = await self._plan(spans)
        await writer.record(*(TurnsRead(work="extract", through=end) for end in plan.skipped))
        if plan.batches:
            self.estimate = await asyncio.to_thread(
                planning.estimate, plan, writer.state, self._model or "", self._at_once
            )
        if self.estimate and not writer.dry_run:
            await self._reader.read(plan.batches, self._finish, _describe(self.estimate))

    async def _finish(self, parts: Sequence[Part], failure: ModelError | None) -> None:
        """Move the bookmarks even after a failure, so that later turns are still read."""
        due = [part for part in parts if not part.early]
        ends = [TurnsRead(work="extract", through=part.last) for part in due]
        for part in due if failure else ():
            work_id = _work_id("extract", part.first.turn, part.first.recorded_at)
            work = WorkParked(
                id=work_id, work="extract", reason="new", first=part.first, last=part.last
            )
            await self._park(work, failure)
        await self._writer.record(*ends)
        if parts:
            self._count(failed=bool(failure))

    async def learn(self, quiet_since: datetime | None = None, *, reflect: bool = False) -> None:
        """Read what is new, leaving threads in which something was said after `quiet_since`."""
        if not self._model:
            return
        writer, history = self._writer, self._history
        latest = times.micros(quiet_since) if quiet_since else times.NEVER
        threads = planning.threads_by_recency(history)
        threads = {
            t: rows for t, rows in threads.items() if history.recorded_at[rows[-1]] <= latest
        }
        with self._until_halted():
            await self._extract(self._unread(threads))
            if writer.dry_run:
                return
            recent = times.micros(times.now()) - _SUMMARISED_FOR
            for rows in (rows for rows in threads.values() if history.said_at[rows].max() > recent):
                if len(summaries.uncovered(writer, history, rows)):
                    await self._summarise(rows)
            if reflect and "insights" not in writer.state.sleeps.parked:
                writer.progress("Reflecting")
                await self._reflect("insights", writer.state.sleeps.woke_at)

    async def _read_again(self, work: WorkParked, rows: Ints) -> None:
        history, failures = self._history, []
        rows = rows[: history.place(work.last, rows)]
        span = planning.span_after(history, rows, max(history.place(work.first, rows) - 1, 0))

        async def finish(_: Sequence[Part], failure: ModelError | None) -> None:
            failures.extend([failure] if failure else [])

        plan = await self._plan([span] if len(span.rows) else [])
        await self._reader.read(plan.batches, finish, "Retrying")
        if failures:
            raise failures[0]

    async def retry(self, only: str | None) -> None:
        writer, history = self._writer, self._history
        if only and only not in writer.state.sleeps.parked:
            raise NotFound(f"id: there is no parked work with the id {only}")
        parked = [w for w, _ in writer.state.sleeps.parked.values() if only in (None, w.id)]
        threads = planning.threads_by_recency(history)
        with self._until_halted():
            for done, work in enumerate(parked):
                writer.progress("Retrying", done, len(parked))
                if work.first is None:
                    await self._reflect(work.work, since=0)
                    continue
                rows = threads.get(work.first.turn.thread, np.empty(0, np.int64))
                if work.work == "summary":
                    await self._try(work, summaries.summarise(writer, self._client, history, rows))
                else:
                    await self._try(work, self._read_again(work, rows))

    async def _summarise(self, rows: Ints) -> None:
        [opening] = await self._history.said(rows[:1])
        work_id = _work_id("summary", opening.key)
        if work_id not in self._writer.state.sleeps.parked:
            await self._try(
                WorkParked(id=work_id, work="summary", reason="new", first=opening.bookmark()),
                summaries.summarise(self._writer, self._client, self._history, rows),
            )

    async def _reflect(self, work: Work, since: int) -> None:
        parked = WorkParked(id=_work_id(work), work=work, reason="new")
        await self._try(parked, insights.find_insights(self._writer, self._client, since))

    async def _park(self, work: WorkParked, failure: ModelError | None) -> None:
        self._writer.note("parked", f"{work.work}: {failure}", work.id)
        await self._writer.record(work.model_copy(update={"reason": str(failure)[:500]}))

    def _count(self, *, failed: bool) -> None:
        self._failures = self._failures + 1 if failed else 0
        if self._failures >= _FAILURES_IN_A_ROW:
            raise ModelUnavailable(f"It failed at {self._failures} pieces of work in a row.")

    async def _try(self, work: WorkParked, doing: Awaitable[None]) -> None:
        """Park the work if it fails, and settle it if it was parked and now succeeds."""
        try:
            await doing
        except ModelUnavailable:
            raise
        except ModelError as failure:
            await self._park(work, failure)
            self._count(failed=True)
        else:
            if work.id in self._writer.state.sleeps.parked:
                await self._writer.record(WorkSettled(id=work.id))
            self._count(failed=False)

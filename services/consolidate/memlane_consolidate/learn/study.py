"""All of a run's work with the model: what is due, in which order, and what is parked."""

from collections.abc import AsyncIterator, Awaitable, Iterator
from contextlib import contextmanager
from datetime import datetime

import numpy as np

from memlane.errors import NotFound
from memlane_consolidate.learn import human, insights, reading, rolling
from memlane_consolidate.learn.asking import ModelClient
from memlane_consolidate.learn.extraction import shown
from memlane_consolidate.run.history import History, HistoryTurn, groups
from memlane_consolidate.run.writer import MemoryWriter
from memlane_consolidate.settings import ConsolidateSettings
from memlane_core.base import times
from memlane_core.base.arrays import Ints
from memlane_core.base.hashing import digest
from memlane_core.llm.errors import ModelError, ModelUnavailable
from memlane_schemas.sleep import Progress, TurnsRead, Work, WorkParked, WorkSettled

_BATCH_TURNS = 20
_BATCH_CHARACTERS = 6_000
_CONTEXT_TURNS = 2
_RECENT = 2 * times.DAY
# A model that fails at everything must not use up the day's tokens, or park a whole history.
_FAILURES_IN_A_ROW = 3


def _work_id(work: Work, *what: object) -> str:
    return f"{work}-{digest(repr(what)) % 2**48:012x}" if what else work


class ModelSteps:
    def __init__(
        self, writer: MemoryWriter, history: History, settings: ConsolidateSettings
    ) -> None:
        self._writer = writer
        self._history = history
        self._has_model = bool(settings.model)
        self._asker = ModelClient(writer, settings)
        self._failures = 0

    def _threads(self) -> dict[str, Ints]:
        """Each one's rows. Live threads come first, then history from its start."""
        history, recent = self._history, times.micros(times.now()) - _RECENT
        found = list(groups(np.arange(len(history)), history.thread))
        found.sort(key=lambda rows: (history.said_at[rows[-1]] < recent, history.said_at[rows[0]]))
        return {history.thread_of(rows[0]): rows for rows in found}

    def _unread(self, thread: str, rows: Ints) -> Ints:
        rows = rows[self._history.place(self._writer.state.sleeps.extracted.get(thread), rows) :]
        return rows[self._history.conversation[rows]]

    async def unread(self) -> int:
        if not self._has_model:
            return 0
        await self._writer.refresh()
        return sum(len(self._unread(*thread)) for thread in self._threads().items())

    @contextmanager
    def _until_halted(self) -> Iterator[None]:
        try:
            yield
        except ModelUnavailable as halt:
            self._writer.problems.append(f"work with the model waits: {halt}"[:500])

    async def learn(self, quiet_since: datetime | None = None, *, reflect: bool = False) -> None:
        """Read what is new, leaving threads in which something was said after `quiet_since`."""
        if not self._has_model or self._writer.dry_run:
            return
        writer, latest = self._writer, times.micros(quiet_since) if quiet_since else times.NEVER
        threads = self._threads()
        threads = {t: r for t, r in threads.items() if self._history.recorded_at[r[-1]] <= latest}
        with self._until_halted():
            for done, (thread, rows) in enumerate(threads.items()):
                if len(unread := self._unread(thread, rows)):
                    writer.progress("Reading threads", done, len(threads))
                    await self._read(rows, unread)
                if len(rolling.uncovered(writer, self._history, rows)):
                    await self._summarise(rows)
            for work in ("human", "insights") if reflect else ():
                writer.progress("Reflecting")
                if work not in writer.state.sleeps.parked:
                    await self._reflect(work, writer.state.sleeps.woke_at)

    async def retry(self, only: str | None) -> None:
        writer, history, threads = self._writer, self._history, self._threads()
        if only and only not in writer.state.sleeps.parked:
            raise NotFound(f"id: no work {only} is parked")
        parked = [
            work for work, _ in writer.state.sleeps.parked.values() if only in (None, work.id)
        ]
        with self._until_halted():
            for done, work in enumerate(parked):
                writer.progress("Retrying", done, len(parked))
                if work.first is None:
                    await self._reflect(work.work, since=0)
                    continue
                rows = threads.get(work.first.turn.thread, np.empty(0, np.int64))
                if work.work == "summary":
                    await self._try(work, rolling.summarise(writer, self._asker, history, rows))
                    continue
                span = rows[max(history.place(work.first, rows) - 1, 0) :]
                span = span[: history.place(work.last, span)]
                batch = await history.said(span[history.conversation[span]])
                await self._try(work, reading.read(writer, self._asker, [], batch))

    async def _batches(self, rows: Ints) -> AsyncIterator[list[HistoryTurn]]:
        batch: list[HistoryTurn] = []
        size = 0
        async for _, turn in self._history.each(rows):
            full = len(batch) == _BATCH_TURNS or size + len(shown(turn)) > _BATCH_CHARACTERS
            if batch and (full or turn.project != batch[0].project):
                yield batch
                batch, size = [], 0
            batch.append(turn)
            size += len(shown(turn))
        yield batch

    async def _read(self, rows: Ints, unread: Ints) -> None:
        history = self._history
        earlier = rows[(rows < unread[0]) & history.conversation[rows]]
        before = await history.said(earlier[-_CONTEXT_TURNS:])
        async for batch in self._batches(unread):
            first, last = batch[0].bookmark(), batch[-1].bookmark()
            work_id = _work_id("extract", batch[0].key, first.recorded_at)
            context = [turn for turn in before if turn.project == batch[0].project]
            await self._try(
                WorkParked(id=work_id, work="extract", reason="new", first=first, last=last),
                reading.read(self._writer, self._asker, context, batch),
                TurnsRead(work="extract", through=last),
            )
            before = batch[-_CONTEXT_TURNS:]

    async def _summarise(self, rows: Ints) -> None:
        [opening] = await self._history.said(rows[:1])
        work_id = _work_id("summary", opening.key)
        if work_id not in self._writer.state.sleeps.parked:
            await self._try(
                WorkParked(id=work_id, work="summary", reason="new", first=opening.bookmark()),
                rolling.summarise(self._writer, self._asker, self._history, rows),
            )

    async def _reflect(self, work: Work, since: int) -> None:
        step = human.choose if work == "human" else insights.find_insights
        parked = WorkParked(id=_work_id(work), work=work, reason="new")
        await self._try(parked, step(self._writer, self._asker, since))

    async def _try(self, work: WorkParked, doing: Awaitable[None], *then: Progress) -> None:
        """Park the work if it fails. Either way `then` is recorded, so that later work goes on."""
        writer, steps = self._writer, list(then)
        try:
            await doing
            self._failures = 0
            if work.id in writer.state.sleeps.parked:
                steps.append(WorkSettled(id=work.id))
        except ModelUnavailable:
            raise
        except ModelError as failure:
            self._failures += 1
            writer.note("parked", f"{work.work}: {failure}", work.id)
            steps.append(work.model_copy(update={"reason": str(failure)}))
        if steps:
            await writer.record(*steps)
        if self._failures >= _FAILURES_IN_A_ROW:
            raise ModelUnavailable(f"it failed at {self._failures} pieces of work in a row")

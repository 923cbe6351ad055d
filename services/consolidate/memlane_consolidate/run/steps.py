"""The steps of each kind of run, in order."""

import time
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property

import numpy as np

from memlane.client import Memlane
from memlane.errors import InvalidRequest
from memlane.home import Home
from memlane_consolidate.learn.model_steps import ModelSteps
from memlane_consolidate.run.request import RunRequest
from memlane_consolidate.settings import ConsolidateSettings
from memlane_consolidate.space import waiting
from memlane_consolidate.space.history import TurnHistory
from memlane_consolidate.space.writer import MemoryWriter
from memlane_consolidate.upkeep import (
    cooling,
    duplicates,
    edits,
    entities,
    fading,
    human_block,
    people,
)
from memlane_core.base import times
from memlane_core.base.arrays import Ints
from memlane_core.index import embedding
from memlane_core.index.lance import LanceTables, open_tables
from memlane_core.log.stream import Log
from memlane_core.statements.weights import table_key
from memlane_schemas.sleep import Report, SleepFinished, Slept, TurnsRead


@dataclass
class SleepRun:
    order: RunRequest
    settings: ConsolidateSettings
    writer: MemoryWriter
    history: TurnHistory
    vectors: LanceTables
    now: datetime

    @cached_property
    def model_steps(self) -> ModelSteps:
        return ModelSteps(self.writer, self.history, self.vectors, self.settings)


async def _find_people(run: SleepRun, unseen: Ints) -> None:
    writer, history = run.writer, run.history
    if await waiting.embedded(writer):
        await people.update_people(writer, history)
    if len(unseen):
        writer.tally["turns"] += int(history.conversation[unseen].sum())
        [last] = await history.said(unseen[-1:])
        await writer.record(TurnsRead(work="topics", through=last.bookmark()))


async def _upkeep(run: SleepRun) -> None:
    await run.writer.refresh()
    await fading.archive_faded(run.writer, run.now)
    await cooling.cool_surplus(run.writer, run.history, run.vectors)


async def _carry_out(run: SleepRun) -> None:
    order, writer = run.order, run.writer
    quiet_since = order.slot and order.slot - timedelta(seconds=run.settings.quiet_seconds)
    rows = np.arange(len(run.history))
    rows = rows[run.history.place(writer.state.sleeps.topics, rows) :]  # No sleep has seen these.
    # This comes first, or an edited turn would be skipped as known, and its memory withdrawn
    # afterwards.
    await edits.withdraw_misquotes(writer, run.history, rows)
    match order.task:
        case "sleep":
            await run.model_steps.learn(reflect=True)
            await _find_people(run, rows)  # By now the model has said which turns are fiction.
            await duplicates.merge_duplicates(writer)
            await entities.link_mentions(writer)
            await _upkeep(run)
        case "extract":
            await run.model_steps.learn(quiet_since)
        case "upkeep":
            await _upkeep(run)
            # This reads what the token cap or an outage left unread.
            await run.model_steps.learn(quiet_since)
        case "retry":
            await run.model_steps.retry(order.parked)
    await human_block.remove_list(writer)


async def execute_run(
    order: RunRequest, owner: Memlane, settings: ConsolidateSettings, home: Home
) -> Slept:
    if order.task == "retry" and not settings.model:
        raise InvalidRequest("Parked work needs a model; run `memlane model`.")
    started_at, clock = times.now(), time.monotonic()
    log = await Log.open(owner.connection)
    head = await log.head()
    writer = MemoryWriter(owner, log, f"sleep-{head}", dry_run=order.dry_run)
    status = await waiting.projected(writer, head)
    await writer.refresh()
    inhabited = bool(status.turns or writer.state.memories.entries)
    unread, estimate = 0, None
    if inhabited:
        turns, vectors = await open_tables(
            settings, home, log.id, table_key(embedding.key(settings))
        )
        history = await waiting.copied_turns(writer, log, turns, status.turns)
        run = SleepRun(order, settings, writer, history, vectors, order.now or started_at)
        await _carry_out(run)
        unread, estimate = await run.model_steps.unread(), run.model_steps.estimate
    report = Report(
        task=order.task,
        scheduled=order.slot is not None,
        started_at=started_at,
        seconds=round(time.monotonic() - clock, 3),
        through=head,
        problems=tuple(writer.problems),
        **writer.tally,
    )
    if inhabited:
        idle = order.task in ("sleep", "upkeep") and not (unread or report.problems)
        with_model = bool(settings.model)
        await writer.record(SleepFinished(**dict(report), with_model=with_model, idle=idle))
    return Slept(
        **dict(report),
        space=order.space,
        dry_run=order.dry_run,
        deeds=tuple(writer.deeds),
        unread=unread,
        estimate=estimate,
        position=await log.head(),
    )

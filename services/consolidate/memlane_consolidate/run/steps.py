"""The steps of each kind of run, in order."""

import time
from dataclasses import dataclass
from datetime import datetime, timedelta

import numpy as np

from memlane.client import Memlane
from memlane.errors import InvalidRequest
from memlane.home import Home
from memlane_consolidate.learn import human
from memlane_consolidate.learn.study import Study
from memlane_consolidate.orders import Order
from memlane_consolidate.run import waiting
from memlane_consolidate.run.history import History, Meanings
from memlane_consolidate.run.idle import idle_days
from memlane_consolidate.run.writer import Scribe
from memlane_consolidate.settings import ConsolidateSettings
from memlane_consolidate.upkeep import cooling, duplicates, edits, entities, fading, topics
from memlane_core.base import times
from memlane_core.base.arrays import Ints
from memlane_core.index import embedding
from memlane_core.index.lance import Tables, open_tables
from memlane_core.log.stream import Log
from memlane_schemas.sleep import Report, SleepFinished, Slept, TurnsRead


@dataclass
class Run:
    order: Order
    settings: ConsolidateSettings
    scribe: Scribe
    history: History
    vectors: Tables
    now: datetime

    @property
    def study(self) -> Study:
        return Study(self.scribe, self.history, self.settings)


async def _digest(run: Run, rows: Ints) -> None:
    """Topics and entities, from the turns that no sleep has seen."""
    scribe, history = run.scribe, run.history
    if not len(rows) or not await waiting.embedded(scribe):
        return
    new = rows[history.conversation[rows]]
    meanings, mentions = Meanings(history.digest[new]), entities.Mentions()
    if len(new):
        await meanings.load(run.vectors, run.order.space)
    episodes = topics.episodes(history, new)
    for episode in episodes:
        scribe.progress("Finding topics", scribe.tally["turns"], len(new))
        said = await history.said(episode)
        quota = topics.quota(len(episode), len(new))
        await topics.summarise(scribe, said, meanings.of(history.digest[episode]), quota)
        mentions.read(said)
        scribe.tally["turns"] += len(said)
    await entities.introduce(scribe, mentions, look_back=len(rows) < len(history))
    [last] = await history.said(rows[-1:])
    await scribe.record(TurnsRead(work="topics", through=last.bookmark()))


async def _upkeep(run: Run) -> None:
    await run.scribe.refresh()
    await fading.archive_faded(run.scribe, run.now)
    await cooling.cool_surplus(run.scribe, run.history)


async def _carry_out(run: Run) -> None:
    order, scribe = run.order, run.scribe
    quiet_since = order.slot and order.slot - timedelta(seconds=run.settings.quiet_seconds)
    rows = np.arange(len(run.history))
    rows = rows[run.history.place(scribe.state.sleeps.topics, rows) :]  # no sleep has seen these
    # First, or the edited turn would be skipped as known, and its memory withdrawn afterwards.
    await edits.withdraw_misquotes(scribe, run.history, rows)
    match order.task:
        case "sleep":
            await _digest(run, rows)
            await run.study.learn(reflect=True)
            await duplicates.merge_duplicates(scribe)
            await entities.link_mentions(scribe)
            await _upkeep(run)
        case "extract":
            await run.study.learn(quiet_since)
        case "upkeep":
            await _upkeep(run)
            await run.study.learn(quiet_since)  # what the cap or an outage left
        case "retry":
            await run.study.retry(order.parked)
    await human.revise(scribe)


async def carry_out(
    order: Order, owner: Memlane, settings: ConsolidateSettings, home: Home
) -> Slept:
    if order.task == "retry" and not settings.model:
        raise InvalidRequest("Parked work needs a model; set MEMLANE_MODEL.")
    started_at, clock = times.now(), time.monotonic()
    log = await Log.open(owner.connection)
    head = await log.head()
    scribe = Scribe(owner, log, f"sleep-{head}", dry_run=order.dry_run)
    status = await waiting.projected(scribe, head)
    await scribe.refresh()
    inhabited = bool(status.turns or scribe.state.memories.entries)
    unread = 0
    if inhabited:
        turns, vectors = await open_tables(settings, home, log.id, embedding.key(settings))
        history = await waiting.copied_turns(scribe, log, turns, status.turns)
        run = Run(order, settings, scribe, history, vectors, order.now or started_at)
        await _carry_out(run)
        unread = await run.study.unread()
    report = Report(
        task=order.task,
        scheduled=order.slot is not None,
        started_at=started_at,
        seconds=round(time.monotonic() - clock, 3),
        through=head,
        problems=tuple(scribe.problems),
        **scribe.tally,
    )
    if inhabited:
        finished = SleepFinished(**dict(report), with_model=bool(settings.model))
        if order.task in ("sleep", "upkeep") and not (unread or report.problems):
            days = idle_days(await scribe.refresh(), times.micros(started_at))
            finished = finished.model_copy(update={"idle_days": days})
        await scribe.record(finished)
    return Slept(
        **dict(report),
        space=order.space,
        dry_run=order.dry_run,
        deeds=tuple(scribe.deeds),
        unread=unread,
        position=await log.head(),
    )

"""Carries out erasures: a tombstone, then the log, then every projection, then a last commit.

Each step can be repeated, so whoever owns the shard after a crash finishes the job.
"""

import asyncio
import secrets
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator
from contextlib import AbstractAsyncContextManager
from datetime import datetime
from pathlib import Path
from typing import Protocol

from memlane import Memlane
from memlane.errors import MemlaneError, NotFound
from memlane.home import Home
from memlane.requests import Progress
from memlane_core.base.batches import batched
from memlane_core.capture import spool
from memlane_core.domain.screening import screen
from memlane_core.domain.state.erasure import ErasureState
from memlane_core.log.records import decode
from memlane_core.log.stream import Log
from memlane_core.transport.service import Call
from memlane_ingest.commands import CommandHandler
from memlane_ingest.erasure import plan as erasure_plan
from memlane_ingest.erasure import reprojection, retention, sweeping
from memlane_ingest.erasure.cleanup import FileCleaner
from memlane_ingest.erasure.overtaken import RecentErasures
from memlane_ingest.erasure.plan import ErasurePlan
from memlane_ingest.erasure.reach import order_for
from memlane_ingest.erasure.rewriting import Rewriter
from memlane_ingest.projection.background import BackgroundQueue
from memlane_ingest.projection.projector import Projector
from memlane_schemas import subjects
from memlane_schemas.base import Change
from memlane_schemas.erasure import (
    Erase,
    Erasure,
    ErasureFinished,
    ErasureMarked,
    ErasureOrdered,
    ErasurePreview,
)
from memlane_schemas.events import ChangesCommitted, Commit

# A commit with this many marks fits the 1 MiB that a NATS server allows by default.
_MARKS_PER_COMMIT = 20_000
_UNFINISHED = "SELECT space FROM erasures WHERE finished_at IS NULL UNION SELECT space FROM unswept"


def _marks(plan: ErasurePlan, known: ErasureState) -> Iterator[ErasureMarked]:
    new: dict[str, list[int] | list[str]] = {
        "texts": sorted((plan.turns.marks | plan.turns.title_marks()) - known.texts),
        "requests": sorted(plan.changes.requests - known.requests),
        "ids": sorted(plan.changes.ids - known.ids),
    }
    for name, values in new.items():
        for part in batched(values, _MARKS_PER_COMMIT):
            yield ErasureMarked.model_validate({"type": "erasure.marked.v1", name: part})


def _nothing(asked: Erase, space: str) -> NotFound:
    if asked.turn:
        return NotFound(f"turn: the thread {asked.thread} has no turn {asked.turn}")
    if asked.thread:
        return NotFound(f"thread: there is no thread {asked.thread} in the space {space}")
    if asked.memory:
        return NotFound(f"memory: there is no memory {asked.memory} in the space {space}")
    return NotFound(f"space: the space {space} holds nothing")


class ErasableShard(Protocol):
    """What an erasure needs of the shard that it runs in."""

    projector: Projector
    commands: CommandHandler
    recent_erasures: RecentErasures
    rewriting: asyncio.Lock

    def next_generation(
        self, begin: Callable[[Path], Awaitable[None]]
    ) -> AbstractAsyncContextManager[Projector]: ...

    async def rewrite_lance(self, space: str) -> None: ...


class Eraser:
    def __init__(
        self, shard: ErasableShard, log: Log, home: Home, file_cleaner: FileCleaner
    ) -> None:
        self.background = BackgroundQueue("erasing", self._step)
        self._shard = shard
        self._log = log
        self._home = home
        self._file_cleaner = file_cleaner

    async def resume(self) -> None:
        """Queue the erasures and sweeps that the DuckDB file lists as unfinished."""
        found = await self._shard.projector.database.query(_UNFINISHED)
        for space in found["space"].to_pylist():
            self.background.add(space)

    async def preview(self, call: Call, asked: Erase) -> ErasurePreview:
        if asked.before:
            order = await self._order_for_old_turns(call.space, asked.before)
            projector = self._shard.projector
            plan = await erasure_plan.plan_erasure(
                self._log, projector, call.space, order, call.progress
            )
        else:
            plan = await self._plan(call, asked, order_for(asked, "preview"))
        return erasure_plan.preview(plan, self._shard.projector.cursor.position)

    async def erase(self, call: Call, asked: Erase) -> Erasure:
        call.progress("Waiting for a rebuild or another erasure")
        if asked.before:
            return await self.erase_before(call.space, asked.before, call.progress)
        async with self._shard.rewriting, self._shard.commands.lock(call.space):
            await self._finish_all(call.space, call.progress)
            order = order_for(asked, secrets.token_hex(6))
            plan = await self._plan(call, asked, order)
            position = self._shard.projector.cursor.position
            if await self._has_work(call.space, order, plan):
                await self._commit(subjects.changes(call.space), order)
                # `_finish` plans again, to include turns that arrived while the order was being
                # written.
                plan, position = await self._finish(call.space, order, call.progress, is_new=True)
        return Erasure.model_validate(dict(erasure_plan.preview(plan, position)))

    async def _order_for_old_turns(self, space: str, before: datetime) -> ErasureOrdered:
        database = await self._shard.projector.current_tables()
        return await retention.order_for_turns_before(database, space, before, secrets.token_hex(6))

    async def erase_before(self, space: str, before: datetime, progress: Progress) -> Erasure:
        counts: Counter[str] = Counter()
        while True:
            async with self._shard.rewriting, self._shard.commands.lock(space):
                await self._finish_all(space, progress)
                order = await self._order_for_old_turns(space, before)
                position = self._shard.projector.cursor.position
                if not order.turns:
                    return Erasure.model_validate({**counts, "position": position})
                await self._commit(subjects.changes(space), order)
                done = erasure_plan.preview(*await self._finish(space, order, progress))
            if not done.turns:
                raise MemlaneError("Some old turns could not be erased; run `memlane rebuild`.")
            counts.update(done.model_dump(exclude={"examples", "position"}))

    async def _plan(self, call: Call, asked: Erase, order: ErasureOrdered) -> ErasurePlan:
        # Turns that the hook could not deliver may belong to what is being erased.
        await spool.deliver(self._home, Memlane(self._log.connection))
        projector = self._shard.projector
        plan = await erasure_plan.plan_erasure(
            self._log, projector, call.space, order, call.progress
        )
        # Asking for the same erasure again, such as after a crash, is not an error.
        is_known = (await self._erasures(call.space)).knows(order)
        if not (is_known or await self._has_work(call.space, order, plan)):
            raise _nothing(asked, call.space)
        return plan

    async def _has_work(self, space: str, order: ErasureOrdered, plan: ErasurePlan) -> bool:
        """Tell whether the erasure would change anything.

        A space that has been emptied bit by bit still has to leave the list of spaces.
        """
        if plan.messages or order.of != "space":
            return bool(plan.messages)
        database = await self._shard.projector.current_tables()
        return bool(len(await database.query("FROM spaces WHERE space = ?", [space])))

    async def _erasures(self, space: str) -> ErasureState:
        return (await self._shard.projector.space(space)).state.erasures

    async def _step(self, space: str) -> bool:
        async with self._shard.rewriting:
            if await self._unfinished(space):
                async with self._shard.commands.lock(space):
                    await self._finish_all(space, lambda *_: None)
            return await self._sweep(space)

    async def _sweep(self, space: str) -> bool:
        shard = self._shard
        return await sweeping.sweep(self._log, shard.projector, shard.recent_erasures, space)

    async def _unfinished(self, space: str) -> list[ErasureOrdered]:
        await self._shard.projector.catch_up()
        if not (orders := (await self._erasures(space)).unfinished):
            return []
        # An order restored from an export concerned another log, and was carried out there.
        commits = self._log.read(space, "changes")
        own = [decode(stored) async for stored in commits if stored.form == "committed"]
        return [order for order in orders if any(order in c.changes for c in own)]

    async def _finish_all(self, space: str, progress: Progress) -> None:
        for order in await self._unfinished(space):
            await self._finish(space, order, progress)

    async def _commit(self, subject: str, change: Change) -> int:
        commit = Commit(author="owner", role="owner", changes=(change,))
        event = ChangesCommitted(id=secrets.token_hex(8), source="memlane-ingest", data=commit)
        position = await self._log.append(subject, event)
        await self._shard.projector.cursor.reach(position)
        return position

    async def _finish(
        self, space: str, order: ErasureOrdered, progress: Progress, *, is_new: bool = False
    ) -> tuple[ErasurePlan, int]:
        shard = self._shard
        plan = await erasure_plan.plan_erasure(self._log, shard.projector, space, order, progress)
        # The plan of an interrupted erasure lacks the words that have already been deleted.
        if is_new and order.of != "space":
            await shard.recent_erasures.note(space, order.id, plan.texts(), plan.turns.keys)
        # The marks are committed first, because they are made from what is about to be deleted.
        for marked in list(_marks(plan, await self._erasures(space))):
            await self._commit(subjects.changes(space), marked)
        while await self._sweep(space):
            progress("Erasing from the log", 0, 0)
        await self._clean_log(space, plan, progress)
        progress("Writing a new DuckDB file", 0, 0)
        await self._clean_duckdb(space, plan.threads)
        progress("Writing new Lance tables", 0, 0)
        await shard.rewrite_lance(space)
        spool.discard_refused(
            self._home, lambda data: erasure_plan.takes_invalid(order, data, space)
        )
        finished = ErasureFinished(id=order.id, generation=shard.projector.database.path.stem)
        position = await self._commit(subjects.erased(space), finished)
        await self._file_cleaner.remove(space, position, finished.generation)
        return plan, position

    async def _clean_log(self, space: str, plan: ErasurePlan, progress: Progress) -> None:
        rewriter = await Rewriter.open(self._log, space)
        await rewriter.delete_replaced()
        places = await erasure_plan.places_of(self._shard.projector.database, space, plan.threads)
        # The latest goes first, because a block's versions are cleaned by comparing them with
        # earlier ones.
        rest = sorted((dict.fromkeys(plan.doomed) | plan.changes.remains).items(), reverse=True)
        done, total = 0, len(places) + len(rest)
        for place, remains in rest:
            await rewriter.replace(place, remains)
            progress("Erasing from the log", done := done + 1, total)
        erasures = await self._erasures(space)
        async for stored in rewriter.read(places):
            if (kept := screen(record := decode(stored), erasures)) is not record:
                await rewriter.replace(stored.sequence, kept)
            progress("Erasing from the log", done := done + 1, total)

    async def _clean_duckdb(self, space: str, threads: list[str]) -> None:
        shard = self._shard
        live = await shard.projector.current_tables()

        async def copy(path: Path) -> None:
            await reprojection.copy_the_rest(live, path, space, threads)

        async with shard.next_generation(copy) as new:
            await reprojection.replay_touched(self._log, live, new, space, threads)

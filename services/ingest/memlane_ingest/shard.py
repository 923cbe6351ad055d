"""Everything that the owner of one shard runs."""

import asyncio
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from memlane.errors import Unavailable
from memlane.lance import Tables
from memlane.log import Log
from memlane.records import Record
from memlane.service import Call
from memlane.turns import TurnRow, spoken
from memlane_ingest import overview, status
from memlane_ingest.backlog import Backlog, Threads
from memlane_ingest.commands import Commands
from memlane_ingest.database import Database
from memlane_ingest.generations import Generations
from memlane_ingest.projector import Projector
from memlane_ingest.snapshots import Snapshots
from memlane_ingest.turn_mirror import TurnMirror
from memlane_ingest.vector_store import VectorStore
from memlane_schemas.base import Change, Outcome
from memlane_schemas.events import ChangesCommitted
from memlane_schemas.memories import MemoryAsserted
from memlane_schemas.overview import GetOverview, Overview
from memlane_schemas.projections import ProjectionStatus, Rebuilt, Snapshot
from memlane_schemas.proposals import ProposalOpened
from memlane_schemas.turns import CoolTurns, TurnsCooled

_STATUS_PATIENCE = 0.5
# Work under way on the old generation ends well within this.
_RETIREMENT_SECONDS = 30


def shard_of(space: str, shards: int) -> int:
    return zlib.crc32(space.encode()) % shards


@dataclass(frozen=True)
class Shared:
    """What all the shards of one worker use."""

    log: Log
    shards: int
    folder: Path
    threads: Threads
    turn_tables: Tables
    vector_tables: Tables
    snapshots: Snapshots


def _memory_texts(changes: tuple[Change, ...]) -> Iterator[str]:
    for change in changes:
        if isinstance(change, MemoryAsserted):
            yield change.memory.text
        elif isinstance(change, ProposalOpened):
            yield from _memory_texts(change.changes)


class Shard:
    projector: Projector

    def __init__(self, number: int, shared: Shared) -> None:
        self.number = number
        self.shared = shared
        self.ready = asyncio.Event()
        self._generations = Generations(shared.folder / "duckdb" / f"{number}-of-{shared.shards}")
        self._rebuilding = asyncio.Lock()
        self._tasks = asyncio.TaskGroup()
        self.store = VectorStore(shared.vector_tables, shared.log.connection, shared.threads.key)
        self.backlog = Backlog(shared.threads, self.store, lambda: self.projector)
        self.mirror = TurnMirror(shared.turn_tables, lambda: self.projector)
        self.commands = Commands(shared.log, self.backlog, self.store, lambda: self.projector)

    def owns(self, space: str) -> bool:
        return shard_of(space, self.shared.shards) == self.number

    async def run(self) -> None:
        self._live_from = await self.shared.log.head()
        database = await asyncio.to_thread(self._generations.open, self._live_from)
        try:
            async with self._tasks:
                self.projector, self._projecting = self._project(database)
                self.projector.listeners.append(self._notice)
                self._tasks.create_task(self.backlog.run())
                self._tasks.create_task(self.mirror.chores.run())
                for space in sorted(self.projector.known):
                    self.check(space)
                self.ready.set()
        finally:
            await self.projector.database.close()

    def _project(self, database: Database) -> tuple[Projector, asyncio.Task[None]]:
        projector = Projector(self.shared.log, database, self.owns)
        return projector, self._tasks.create_task(projector.run())

    def check(self, space: str, *, suspect: bool = False) -> None:
        self.mirror.check(space)
        self.backlog.check(space, suspect=suspect)

    def _notice(self, record: Record, turns: list[TurnRow]) -> None:
        texts = [spoken(turn.speaker, turn.text) for turn in turns]
        if turns:
            self.mirror.chores.add(record.space)
        elif isinstance(record.event, ChangesCommitted):
            changes = record.event.data.changes
            texts = list(_memory_texts(changes))
            if any(isinstance(change, TurnsCooled) for change in changes):
                self.backlog.check(record.space)
        if texts and record.sequence > self._live_from:
            self.backlog.offer(record.space, texts)
        elif texts:  # a replay: the vectors may well be there
            self.backlog.check(record.space)

    async def flush(self, call: Call) -> None:
        """Bring DuckDB up to the head of the log."""
        await _reach(self.projector, await self.shared.log.head(), call)
        await self.projector.flush()

    async def _flush_soon(self) -> int:
        """For replies that must not wait for a replay. Returns the head of the log."""
        head = await self.shared.log.head()
        with suppress(TimeoutError):
            await asyncio.wait_for(self.projector.cursor.reach(head), _STATUS_PATIENCE)
        await self.projector.flush()
        return head

    async def overview(self, call: Call, asked: GetOverview) -> Overview:
        await self._flush_soon()
        return await overview.of(self.projector.database, call.space, asked.timezone)

    async def status(self, call: Call, _: object) -> ProjectionStatus:
        head = await self._flush_soon()
        problems = [*self.backlog.chores.problems.values(), *self.mirror.chores.problems.values()]
        return await status.of_shard(
            self.projector.database, self.backlog, call.space, head, problems
        )

    async def snapshot(self, call: Call, _: object) -> Snapshot:
        await self.flush(call)
        call.progress("Taking a snapshot")
        return await self.shared.snapshots.of(self.projector.database, call.space)

    async def cool_turns(self, call: Call, command: CoolTurns) -> Outcome:
        outcome = await self.commands.answer(call, command)
        await self.backlog.reconcile(call.space)
        return outcome

    async def rebuild(self, call: Call, _: object) -> Rebuilt:
        """The old generation answers until the new one has caught up."""
        async with self._rebuilding:
            await self._switch_to(await asyncio.to_thread(self._generations.fresh), call)
            await self.flush(call)
            spaces = sorted(self.projector.known)
            for done, space in enumerate(spaces):
                call.progress("Writing Lance tables", done, len(spaces))
                await self.mirror.rewrite(space)
                self.backlog.check(space)
            while (now := await self.status(call, None)).embedding_backlog:
                if now.problems:
                    raise Unavailable(f"The log is replayed, but {now.problems[0]}")
                call.progress("Embedding", now.hot_turns, now.turns)
                await asyncio.sleep(0.1)
                if not self.backlog.chores.outstanding:
                    break
            return Rebuilt(position=now.position, turns=now.turns)

    async def _switch_to(self, database: Database, call: Call) -> None:
        new, projecting = self._project(database)
        old, retiring = self.projector, self._projecting
        while new.cursor.position < old.cursor.position:
            await _reach(new, old.cursor.position, call)
        new.listeners, old.listeners = old.listeners, []
        self.projector, self._projecting = new, projecting
        self._generations.switch(database)
        self._tasks.create_task(_retire(old, retiring))


async def _reach(projector: Projector, position: int, call: Call) -> None:
    while projector.cursor.position < position:
        call.progress("Replaying the log", projector.cursor.position, position)
        with suppress(TimeoutError):
            await asyncio.wait_for(projector.cursor.reach(position), 0.2)


async def _retire(projector: Projector, running: asyncio.Task[None]) -> None:
    try:
        await asyncio.sleep(_RETIREMENT_SECONDS)
    finally:
        running.cancel()
        await projector.database.close()
        projector.database.delete()

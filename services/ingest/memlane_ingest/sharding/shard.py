"""Everything that the owner of one shard runs."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Any

from memlane.errors import MemlaneError, Unavailable
from memlane.home import Home
from memlane_core.base import times
from memlane_core.checkpoints.store import Checkpoints
from memlane_core.domain import copies
from memlane_core.domain.screening import screen
from memlane_core.domain.turns import Embeddable, TurnRow
from memlane_core.index.lance import LanceTables
from memlane_core.log.records import Record, Stored, decode
from memlane_core.log.stream import Log
from memlane_core.runtime.watchdog import working_on
from memlane_core.transport.service import Call, Handler
from memlane_ingest.commands import CommandHandler
from memlane_ingest.embedding.backlog import Backlog, EmbedderPool
from memlane_ingest.embedding.vector_store import VectorStore
from memlane_ingest.erasure import sweeping
from memlane_ingest.erasure.cleanup import FileCleaner
from memlane_ingest.erasure.eraser import Eraser
from memlane_ingest.erasure.overtaken import RecentErasures, text_of
from memlane_ingest.erasure.retention import Retention
from memlane_ingest.placement import shard_of
from memlane_ingest.projection import generations
from memlane_ingest.projection.database import Database, DatabaseUnusable
from memlane_ingest.projection.failures import STORAGE_ERRORS, TRANSIENT_ERRORS, cause
from memlane_ingest.projection.lance_progress import LanceProgress
from memlane_ingest.projection.projector import Projector
from memlane_ingest.projection.spaces import ProjectedSpace
from memlane_ingest.projection.storage import Storage
from memlane_ingest.projection.turn_mirror import TurnMirror
from memlane_ingest.sharding import status
from memlane_ingest.sql import overview
from memlane_ingest.sql import spaces as space_list
from memlane_ingest.sql.snapshots import Snapshots
from memlane_schemas import subjects
from memlane_schemas.base import Change, Command, Model, Outcome
from memlane_schemas.erasure import ErasureOrdered
from memlane_schemas.events import TurnsRecorded
from memlane_schemas.memories import MemoryAsserted
from memlane_schemas.proposals import ProposalOpened
from memlane_schemas.spaces import Configure, ListSpaces, Spaces
from memlane_schemas.storage.backup import IMPORT_SOURCE
from memlane_schemas.storage.overview import GetOverview, Overview
from memlane_schemas.storage.projections import ProjectionStatus, Rebuild, Rebuilt, Snapshot
from memlane_schemas.turns import CoolTurns, TurnsCooled

_FLUSH_SECONDS = 2


class ShardMoved(MemlaneError):
    """The shard stopped before it had answered, and will be served again at once."""

    code = 421


@dataclass(frozen=True)
class ShardResources:
    """The resources that all the shards of one worker share."""

    log: Log
    home: Home
    shards: int
    folder: Path
    threads: EmbedderPool
    turn_tables: LanceTables
    vector_tables: LanceTables
    storage: Storage
    snapshots: Snapshots
    file_cleaner: FileCleaner
    checkpoints: Checkpoints[ProjectedSpace]
    retention_days: int
    english_only: bool
    """Whether the embedder is the default one, which knows no other language."""


def _memory_texts(changes: tuple[Change, ...]) -> Iterator[str]:
    for change in changes:
        if isinstance(change, MemoryAsserted):
            yield change.memory.text
        elif isinstance(change, ProposalOpened):
            yield from _memory_texts(change.changes)


def _is_history(record: Record) -> bool:
    """Tell whether a record is imported or old, in which case live texts are embedded before it."""
    imported = record.event is not None and record.event.source.startswith(IMPORT_SOURCE)
    return imported or times.now() - record.recorded_at > timedelta(minutes=1)


class Shard:
    projector: Projector

    def __init__(self, number: int, shared: ShardResources) -> None:
        self.number = number
        self.shared = shared
        self.ready = asyncio.Event()
        self.rewriting = asyncio.Lock()
        """Held while changing the log or the generation, because a replay must
        not meet a deletion.
        """
        self.spaces_with_copies: set[str] = set()
        """The spaces in which it has folded a turn that an import could bring again."""
        self._generations = generations.Generations(shared.folder, number, shared.shards)
        self._failure: asyncio.Future[Exception] = asyncio.Future()
        self._answering: set[asyncio.Future[Model]] = set()
        self.store = VectorStore(shared.vector_tables, shared.log.connection, shared.threads.key)
        self.backlog = Backlog(shared.threads, self.store, lambda: self.projector)
        self.mirror = TurnMirror(shared.turn_tables, lambda: self.projector)
        self.recent_erasures = RecentErasures(lambda: self.projector)
        self.commands = CommandHandler(
            shared.log, self.backlog, self.store, lambda: self.projector, self._is_cleared
        )
        self.eraser = Eraser(self, shared.log, shared.home, shared.file_cleaner)
        self.retention = Retention(
            lambda: self.projector, self.rewriting, self.eraser.erase_before, shared.retention_days
        )
        self._progress = LanceProgress(
            shared.storage,
            [shared.turn_tables.uri, shared.vector_tables.uri],
            number,
            shared.shards,
        )
        self._counter = status.StatusCounter(
            lambda: self.projector.database, self.backlog, english_only=shared.english_only
        )

    def owns(self, space: str) -> bool:
        return shard_of(space, self.shared.shards) == self.number

    async def _is_cleared(self, space: str, command: Command) -> bool:
        assert command.begun_at
        return await self.recent_erasures.clears(space, command.begun_at, text_of(command))

    async def run(self) -> None:
        for tables in (self.shared.turn_tables, self.shared.vector_tables):
            tables.forget()  # Another replica may have had this shard in between.
        self._live_from = await self.shared.log.end()
        database = await asyncio.to_thread(self._generations.open, self._live_from)
        database.on_failure = self._fail
        self.projector = Projector(self.shared.log, database, self.owns, self.shared.checkpoints)
        self.projector.listeners.append(self._notice)
        self.projector.overtake = self._embed_early
        self.projector.confirm = self.shared.turn_tables.confirm
        self.projector.on_set_aside = self.check
        self.projector.on_unswept = self.eraser.background.add
        try:
            async with asyncio.TaskGroup() as tasks:
                for part in (
                    self.projector,
                    self.backlog,
                    self.mirror.background,
                    self.eraser.background,
                    self.retention.background,
                ):
                    tasks.create_task(part.run())
                for space in await self._progress.to_check(self.projector):
                    self.check(space)
                tasks.create_task(self._progress.keep(self.projector, self._outstanding))
                await self.eraser.resume()
                tasks.create_task(self._keep_screening_progress())
                tasks.create_task(self.retention.watch())
                self.ready.set()
                tasks.create_task(self._load_latest_space())
                raise await asyncio.shield(self._failure)
        except* DatabaseUnusable:
            generations.remove(self.projector.database.path)
            raise
        finally:
            await self._stop()

    async def _keep_screening_progress(self) -> None:
        log, sweeps = self.shared.log, self.eraser.background
        await sweeping.keep_progress(log, self.projector, sweeps, self.number, self.shared.shards)

    async def _load_latest_space(self) -> None:
        """Load the space that was written last.

        It is the likeliest to be asked for, and a large one takes seconds to load.
        """
        with suppress(*TRANSIENT_ERRORS):
            if (last := await self.shared.log.find(subjects.LOG)) and self.owns(last.space):
                await self.projector.space(last.space)

    def _fail(self, error: Exception) -> None:
        if isinstance(error, DatabaseUnusable):
            generations.remove(self.projector.database.path)
        if not self._failure.done():
            self._failure.set_result(error)

    async def _stop(self) -> None:
        self.ready.clear()
        self._counter.stop()
        for answer in self._answering:
            answer.cancel()
        await asyncio.gather(*self._answering, return_exceptions=True)
        await self.projector.database.close()

    async def answer(self, handler: Handler, call: Call, asked: Any) -> Model:
        """Run a handler. It is cancelled if the shard stops, or it could wait for ever."""
        if self.ready.is_set():
            self._answering.add(answer := asyncio.ensure_future(handler(call, asked)))
            answer.add_done_callback(self._answering.discard)
            await asyncio.wait([answer])
            try:
                if not answer.cancelled():
                    return answer.result()
            except STORAGE_ERRORS as error:
                if not self._failure.done():
                    raise Unavailable(f"Shard {self.number} failed: {cause(error)}") from error
        if self._failure.done() and not isinstance(
            failure := self._failure.result(), DatabaseUnusable
        ):
            raise Unavailable(f"Shard {self.number} stopped: {cause(failure)}")
        raise ShardMoved(f"Shard {self.number} is moving to another worker or file; try again.")

    def _outstanding(self) -> set[str]:
        return self.mirror.background.outstanding | self.backlog.outstanding

    def check(self, space: str, *, suspect: bool = False) -> None:
        self.mirror.check(space)
        self.backlog.check(space, suspect=suspect)

    def _notice(self, record: Record, turns: list[TurnRow]) -> None:
        texts = [Embeddable.of_turn(turn.role, turn.speaker, turn.text) for turn in turns]
        if turns:
            self.mirror.background.add(record.space)
            if turns[0].source in copies.SOURCES:
                self.spaces_with_copies.add(record.space)
        elif changes := record.changes:
            texts = list(map(Embeddable, _memory_texts(changes)))
            if any(isinstance(change, TurnsCooled) for change in changes):
                self.backlog.check(record.space)
            if any(isinstance(change, ErasureOrdered) for change in changes):
                self.eraser.background.add(record.space)
        if texts and record.sequence > self._live_from and not _is_history(record):
            self.backlog.offer(record.space, texts)
        # The backlog goes newest first, and skips the vectors that a replay already has.
        elif texts:
            self.backlog.note_history(record.space, len(texts))

    async def _embed_early(self, stored: Stored) -> None:
        """Recall follows the log itself, so it needs only the vectors of turns not folded yet."""
        if not self.owns(stored.space) or stored.sequence <= self._live_from:
            return
        loaded = self.projector.loaded(stored.space)
        with working_on(stored.space, stored.sequence, "overtake"):
            record = screen(decode(stored), loaded.state.erasures if loaded else None)
        if record and isinstance(record.event, TurnsRecorded) and not _is_history(record):
            said = record.event.data.turns
            texts = [Embeddable.of_turn(turn.role, turn.speaker, turn.text) for turn in said]
            await self.backlog.announce_early(stored.space, texts)

    async def flush(self, call: Call) -> None:
        """Bring DuckDB up to the head of the log."""
        head, cursor = await self.shared.log.head(), self.projector.cursor
        while cursor.position < head:
            call.progress("Replaying the log", cursor.position, head)
            with suppress(TimeoutError):
                await asyncio.wait_for(cursor.reach(head), 0.2)
        await self.projector.flush()

    async def _flush_soon(self) -> int:
        """Flush as far as a short wait allows, and return the head of the log."""
        head = await self.shared.log.head()
        with suppress(TimeoutError):
            await asyncio.wait_for(self.projector.cursor.reach(head), status.WAIT_SECONDS)
        with suppress(TimeoutError):
            await asyncio.wait_for(self.projector.flush(), _FLUSH_SECONDS)
        return head

    async def overview(self, call: Call, asked: GetOverview) -> Overview:
        await self._flush_soon()
        return await overview.of(self.projector.database, call.space, asked)

    async def configure(self, call: Call, command: Configure) -> Outcome:
        outcome = await self.commands.answer(call, command)
        if command.retention_days:
            self.retention.background.add(call.space)
        return outcome

    async def list_spaces(self, call: Call, asked: ListSpaces) -> Spaces:
        return await space_list.of_shard(await self.projector.current_tables(), call.space, asked)

    async def status(self, call: Call, _: object) -> ProjectionStatus:
        head = await self._flush_soon()
        erasing = [
            part.background for part in (self.eraser, self.retention, self.shared.file_cleaner)
        ]
        background = (*erasing, self.backlog.background, self.mirror.background)
        problems = [problem for each in background for problem in each.problems.items()]
        unfinished = {space for each in erasing for space in each.outstanding}
        return await self._counter.take(call.space, head, problems, unfinished)

    async def snapshot(self, call: Call, _: object) -> Snapshot:
        await self.flush(call)
        call.progress("Taking a snapshot")
        return await self.shared.snapshots.of(self.projector.database, call.space)

    async def send_snapshot(self, call: Call, _: object) -> Snapshot:
        return await self.shared.snapshots.send(await self.snapshot(call, None), call.space)

    async def cool_turns(self, call: Call, command: CoolTurns) -> Outcome:
        outcome = await self.commands.answer(call, command)
        await self.backlog.reconcile(call.space)
        return outcome

    async def _retry(self, asked: str) -> None:
        for sequence, space in (await self.shared.log.aside("*")).items():
            if self.owns(space) and asked in (space, subjects.ALL):
                await self.shared.log.set_aside(space, sequence, retry=True)

    async def rebuild(self, call: Call, asked: Rebuild) -> Rebuilt:
        """Replay the log into a new generation.

        The old one answers until the new one has caught up.
        """
        if asked.retry:
            await self._retry(call.space)
        async with self.rewriting:
            await self.flush(call)
            async with self.next_generation() as new:
                replaying = asyncio.ensure_future(new.replay(end := self.projector.cursor.position))
                try:
                    while not (await asyncio.wait([replaying], timeout=0.2))[0]:
                        call.progress("Replaying the log", new.cursor.position, end)
                    replaying.result()
                finally:
                    replaying.cancel()
            await self.eraser.resume()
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
            if not self.backlog.background.outstanding:
                break
        return Rebuilt(position=now.position, turns=now.turns)

    async def rewrite_lance(self, space: str) -> None:
        """Write a space's Lance tables again, so that no file keeps what was erased."""
        await self.mirror.rewrite(space, reusing=True)
        await self.backlog.reconcile(space)
        await self.store.scour(space)
        self.backlog.check(space)
        tables = self.shared.turn_tables, self.shared.vector_tables
        await self.shared.storage.drop_unused(space, [each.uri for each in tables])

    @asynccontextmanager
    async def next_generation(
        self, begin: Callable[[Path], Awaitable[None]] | None = None
    ) -> AsyncIterator[Projector]:
        """Yield a projector on a new file, which `begin` may write first, and then switch to it."""
        path = self._generations.new_path(await self.shared.log.end())
        old, unused = self.projector.database, None
        try:
            if begin:
                await begin(path)
            unused = await asyncio.to_thread(Database, path)
            yield (new := Projector(self.shared.log, unused, self.owns, self.shared.checkpoints))
            await self.projector.adopt(new, self._generations.switch)
            unused, path = old, old.path
        finally:
            if unused:
                await unused.close()
            generations.remove(path)

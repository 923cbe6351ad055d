"""Follows the log, folds a shard's spaces in memory, and commits the rows to DuckDB."""

import asyncio
from collections import OrderedDict, defaultdict
from collections.abc import Awaitable, Callable
from contextlib import aclosing
from dataclasses import dataclass, field

import pyarrow as pa
import structlog

from memlane.errors import Unavailable
from memlane_core.checkpoints.store import Checkpoints
from memlane_core.domain.screening import (
    has_unread_credential,
    screen,
    screen_invalid,
    waits_for_screening,
)
from memlane_core.domain.turns import TurnRow, to_table
from memlane_core.log.records import STOPS_WORKERS, Record, Stored, decode
from memlane_core.log.stream import Cursor, Log, is_notice
from memlane_core.runtime.watchdog import working_on
from memlane_ingest.projection.database import Database, DatabaseUnusable, RowChanges
from memlane_ingest.projection.generations import finished_erasure, predates
from memlane_ingest.projection.read_ahead import Overtake, ReadAhead
from memlane_ingest.projection.spaces import ProjectedSpace, load
from memlane_ingest.projection.tables import APPENDED, MIRRORED
from memlane_ingest.projection.tables.erasure import UNSWEPT
from memlane_ingest.projection.tables.shapes import Row, Table, mirror
from memlane_ingest.projection.tables.turns import TURN_VERSIONS

logger = structlog.get_logger()
_SPACES_IN_MEMORY = 256
# Readers who need DuckDB flush first, so this delay only makes commits fewer and larger.
_FLUSH_SECONDS = 0.5
_FLUSH_BYTES = 8 << 20
# Most spaces load within this. Waiting for them keeps a flush from always finding one under way.
_QUICK_LOAD_SECONDS = 0.05
_ROWS_OF_MESSAGE = """SELECT 1 FROM events WHERE sequence = $1
                      UNION ALL SELECT 1 FROM set_aside WHERE position = $1"""
_STOPPED = "The shard stopped while a space was loading."


Listener = Callable[[Record, list[TurnRow]], None]


@dataclass
class _Unwritten:
    spaces: dict[str, ProjectedSpace] = field(default_factory=dict)
    turns: defaultdict[str, list[TurnRow]] = field(default_factory=lambda: defaultdict(list))
    rows: defaultdict[Table, list[Row]] = field(default_factory=lambda: defaultdict(list))
    forgotten: defaultdict[str, list[Row]] = field(default_factory=lambda: defaultdict(list))
    size: int = 0


class Projector:
    def __init__(
        self,
        log: Log,
        database: Database,
        owns: Callable[[str], bool],
        checkpoints: Checkpoints[ProjectedSpace],
    ) -> None:
        self.database = database
        self.cursor = Cursor(database.position)
        self.listeners: list[Listener] = []
        self.on_unswept: Callable[[str], None] = lambda _: None
        self.on_set_aside: Callable[[str], None] = lambda _: None
        self.overtake: Overtake = lambda _: asyncio.sleep(0)
        """Awaited for a message of live turns that has to wait behind an import."""
        self.confirm: Callable[[str], Awaitable[None]] = lambda _: asyncio.sleep(0)
        """Awaited before each message, because only a space's current owner is sure to see its
        messages whole.
        """
        self._log = log
        self._owns = owns
        self._spaces: OrderedDict[str, ProjectedSpace] = OrderedDict()
        self.known = set(database.spaces_at_start)
        self._unwritten = _Unwritten()
        self._moved = asyncio.Event()
        self._folding = asyncio.Lock()
        self._checkpoints = checkpoints
        self._loads: dict[str, asyncio.Task[None]] = {}
        self._waiting: dict[str, list[Stored]] = {}
        """Messages before the cursor whose space is still loading."""
        self._read_restated: set[int] = set()
        self._flushing = asyncio.Lock()
        self._failure: Exception | None = None

    async def run(self) -> None:
        messages = ReadAhead(self._log.read(after=self.cursor.position, follow=True), self.overtake)
        try:
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(messages.run())
                tasks.create_task(self._follow(messages))
                tasks.create_task(self._flush_regularly())
        finally:
            self._failure = self._failure or (Unavailable(_STOPPED) if self._waiting else None)
            for loading in self._loads.values():
                loading.cancel()

    @property
    def folded_position(self) -> int:
        """The position up to which every message is folded.

        The cursor may be further on, because it passes messages that wait for their space to load.
        """
        if self._failure:  # waiting messages may have been dropped
            return self.database.position
        waiting = (messages[0].sequence - 1 for messages in self._waiting.values())
        return min(waiting, default=self.cursor.position)

    async def catch_up(self) -> None:
        """Wait until the states hold every write acknowledged so far."""
        await self.cursor.reach(await self._log.head())

    async def current_tables(self) -> Database:
        """Return the database once it holds every write acknowledged so far."""
        await self.catch_up()
        await self.flush()
        return self.database

    async def _follow(self, messages: ReadAhead) -> None:
        while stored := await messages.next():
            if self._owns(stored.space):
                await self.confirm(stored.space)
            await self._take(stored)

    async def replay(self, until: int) -> None:
        """Fold the log up to `until`.

        This is for a new generation, which does not follow the log.
        """
        async with aclosing(self._log.read(after=self.cursor.position, until=until)) as messages:
            async for stored in messages:
                await self._take(stored)
        self.cursor.advance(max(until, self.cursor.position))

    async def _take(self, stored: Stored) -> None:
        loading = None
        async with self._folding:
            if self._owns(stored.space) and not is_notice(stored):
                self._checkpoints.note(stored)
                if stored.form == "restated":
                    self._read_restated.add(stored.sequence)
                loading = self._fold_or_queue(stored)
            elif self._owns(stored.space) and stored.lane == "aside":
                await self._check_set_aside(stored.space, stored.replaces)
            elif self._owns(stored.space):
                await self._check_not_missed(stored)
            self.cursor.advance(stored.sequence)
        self._moved.set()
        if loading:
            await asyncio.wait([loading], timeout=_QUICK_LOAD_SECONDS)
        if self._unwritten.size > _FLUSH_BYTES:
            await self.flush()
        await asyncio.sleep(0)  # A long replay must not starve requests and leases.

    def _fold_or_queue(self, stored: Stored) -> "asyncio.Task[None] | None":
        """Fold a message, or queue it while its space loads. Return a load that this starts."""
        name = stored.space
        if name not in self.known or name in self._spaces:
            self._fold(stored, self._ready(name))
            return None
        self._waiting.setdefault(name, []).append(stored)
        self._unwritten.size += len(stored.data)
        return None if name in self._loads else self._start_loading(name)

    async def fold(self, stored: Stored) -> None:
        """Fold a message from before the cursor whose rows the file lacks."""
        self._fold(stored, await self.space(stored.space))
        if self._unwritten.size > _FLUSH_BYTES:
            await self.flush()

    def _fold(self, stored: Stored, space: ProjectedSpace) -> None:
        with working_on(stored.space, stored.sequence, "fold"):
            record = decode(stored)
            if record.event is None:
                logger.warning("set aside", space=record.space, position=record.position)
                self._append(record)
                faulty = waits_for_screening(stored) or screen_invalid(stored) != stored.data
            else:
                if screened := screen(record, space.state.erasures):
                    self._evolve(space, screened)
                faulty = screened is not record or has_unread_credential(stored)
        if stored.form == "erased":
            self._check_clean(record)
        if faulty:
            self._unwritten.rows[UNSWEPT].append(
                {"space": record.space, "sequence": record.sequence}
            )
            self.on_unswept(record.space)
        self._unwritten.size += len(stored.data) + 1

    async def _check_set_aside(self, space: str, sequence: int | None) -> None:
        """Rows cannot be taken out of a space's order, or put into it, except by a replay."""
        await self.flush()
        if sequence in await self._log.aside(space):
            stale = await self.database.query("FROM events WHERE sequence = ?", [sequence])
        else:
            query = "FROM set_aside WHERE position = ? AND reason = ?"
            stale = await self.database.query(query, [sequence, STOPS_WORKERS])
        if len(stale):
            raise DatabaseUnusable(
                "An event was set aside or retried after this DuckDB file had passed it."
            )
        self.on_set_aside(space)

    async def _check_not_missed(self, notice: Stored) -> None:
        """A former owner that was paused may delete an original just before it is read here."""
        place = notice.replaces
        if not place or place == notice.sequence or place in self._read_restated:
            return
        if place > self.database.position:
            await self.flush()
        if not len(await self.database.query(_ROWS_OF_MESSAGE, [place])):
            raise DatabaseUnusable("A message was restated before this DuckDB file had read it.")

    def _check_clean(self, record: Record) -> None:
        finished = finished_erasure(record)
        if finished and predates(self.database.path, record.sequence, finished.generation):
            raise DatabaseUnusable(
                "Another worker has erased something that this DuckDB file may hold."
            )

    def _evolve(self, space: ProjectedSpace, record: Record) -> None:
        turns = space.turn_versions.admit(record)
        space.state.evolve(record)
        self._unwritten.spaces[space.name] = space
        if space.name not in self.known:
            self.known.add(space.name)
            space.state.touched["space_settings"].add(())
        self._unwritten.turns[space.name] += turns
        self._append(record)
        for listener in self.listeners:
            listener(record, turns)

    def _append(self, record: Record) -> None:
        for table in APPENDED:
            for row in table.rows(record):
                self._unwritten.rows[table].append({**row, "space": record.space})

    def forget(self, table: str, space: str, column: str, value: int) -> None:
        """Delete a row that is already written, with the next flush."""
        self._unwritten.forgotten[table].append({"space": space, column: value})

    def unload(self) -> None:
        """Drop the spaces from memory, to be loaded again when needed.

        Call it right after a flush.
        """
        self._spaces.clear()

    async def adopt(self, new: "Projector", switch: Callable[[Database], None]) -> None:
        """Switch to another projector's file. Folding stops only for the last few messages."""
        await new.replay(self.cursor.position)
        await new.flush()
        async with self._folding, self._flushing:
            await new.replay(self.cursor.position)
            await new.flush()
            while self._loads:  # they read the old file
                await asyncio.wait(self._loads.values())
            switch(new.database)
            new.database.on_failure = self.database.on_failure
            self.database, self.known, self._spaces = new.database, new.known, new._spaces
            self._unwritten = _Unwritten()

    def loaded(self, name: str) -> ProjectedSpace | None:
        return self._spaces.get(name)

    async def space(self, name: str) -> ProjectedSpace:
        """Return the space as of the cursor.

        It may be replaced at any `await`, so ask again after one.
        """
        while name in self.known and name not in self._spaces:
            await asyncio.shield(self._loads.get(name) or self._start_loading(name))
        return self._ready(name)

    def _ready(self, name: str) -> ProjectedSpace:
        """Return a space that is loaded, or a new one."""
        if name not in self._spaces:
            self._spaces[name] = ProjectedSpace(name)
        self._spaces.move_to_end(name)
        return self._spaces[name]

    def _start_loading(self, name: str) -> "asyncio.Task[None]":
        loading = self._loads[name] = asyncio.create_task(self._load(name, self.cursor.position))
        loading.add_done_callback(lambda _: loading.cancelled() or loading.exception())
        return loading

    async def _load(self, name: str, until: int) -> None:
        try:
            space = await load(name, until, self.database, self._checkpoints)
            for stored in self._waiting.get(name, ()):  # it may grow meanwhile
                self._fold(stored, space)
                await asyncio.sleep(0)
            self._spaces[name] = space
        except Exception as error:
            if name in self._waiting:  # the cursor is past messages that were not folded
                self._failure = error
                self._moved.set()
            raise
        finally:
            del self._loads[name]
            self._waiting.pop(name, None)

    async def _flush_regularly(self) -> None:
        while await self._moved.wait():
            await asyncio.sleep(_FLUSH_SECONDS)
            self._moved.clear()
            await self.flush()

    async def flush(self) -> None:
        """Bring DuckDB up to the cursor."""
        # This is shielded, because rows taken from the buffer must be written even if the caller
        # gives up.
        flushing = asyncio.ensure_future(self._flush())
        flushing.add_done_callback(lambda _: flushing.cancelled() or flushing.exception())
        await asyncio.shield(flushing)

    async def _flush(self) -> None:
        async with self._flushing:
            while self._waiting and not self._failure:  # their rows belong to this position
                await asyncio.wait([self._loads[name] for name in self._waiting])
            if self._failure:  # A later batch would commit a position past the lost rows.
                raise self._failure
            changed = self._unwritten.size or self._unwritten.forgotten
            if self.cursor.position == self.database.position and not changed:
                return
            unwritten, self._unwritten = self._unwritten, _Unwritten()
            try:
                await self.database.write(_batch(unwritten, self.cursor.position))
            except Exception as error:
                self._failure = error
                self._moved.set()
                raise
            written = [name for name in self._spaces if name not in self._unwritten.spaces]
            for name in written[:-_SPACES_IN_MEMORY]:
                del self._spaces[name]


def _batch(unwritten: _Unwritten, position: int) -> RowChanges:
    batch = RowChanges(position)
    for name, forgotten in unwritten.forgotten.items():
        batch.deleted[name] = pa.Table.from_pylist(forgotten)
    for table, rows in unwritten.rows.items():
        batch.inserted[table.name] = pa.Table.from_pylist(rows, table.schema)
    if spaces := [space for space, turns in unwritten.turns.items() for _ in turns]:
        versions = to_table([turn for turns in unwritten.turns.values() for turn in turns])
        batch.inserted[TURN_VERSIONS.name] = versions.add_column(0, "space", pa.array(spaces))
    touched: defaultdict[str, list[tuple[ProjectedSpace, tuple[str | int, ...]]]] = defaultdict(
        list
    )
    for space in unwritten.spaces.values():
        for name, keys in space.state.take_touched().items():
            touched[name] += [(space, key) for key in sorted(keys)]
    for name, changed in touched.items():
        mirrored = MIRRORED[name]
        gone = zip(*((space.name, *key) for space, key in changed), strict=True)
        batch.deleted[name] = pa.table(list(map(list, gone)), names=["space", *mirrored.key])
        mirrors = (mirror(mirrored, space.name, space.state, key) for space, key in changed)
        batch.inserted[name] = pa.Table.from_pylist(list(filter(None, mirrors)), mirrored.schema)
    return batch

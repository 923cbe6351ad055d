"""Fills a space's index from Lance, and from the log where Lance ends."""

import asyncio
from collections.abc import Callable
from contextlib import aclosing, suppress

import numpy as np
import pyarrow as pa
import structlog

from memlane_core.checkpoints.store import Checkpoints
from memlane_core.index.lance import LanceTables, TableUnreadable, retry_read
from memlane_core.log.stream import Log, in_batches
from memlane_recall.index.space import SpaceIndex
from memlane_schemas import subjects

logger = structlog.get_logger()
_FOLD_BYTES = 4 << 20
_SMALL_ROWS = 4096
_LARGE_ROWS = 50_000


class Loader:
    def __init__(
        self,
        log: Log,
        turn_tables: LanceTables,
        vector_tables: LanceTables,
        checkpoints: Checkpoints[SpaceIndex],
    ) -> None:
        self.checkpoints = checkpoints
        self._log = log
        self._turn_tables = turn_tables
        self._vector_tables = vector_tables

    async def load(self, space: SpaceIndex, until: int) -> None:
        space.start_from(await self.checkpoints.load(space.name, until))
        if (rows := await self._stored_turns(space.name)) is not None:
            await asyncio.to_thread(_each, space.load_turns, rows)
        del rows  # The index keeps only the text, so the rest of the table can be freed.
        await _give_back_memory(space)
        await self._fold_turns(space, space.turns_through, until)
        await self.fetch_vectors(space)
        await _give_back_memory(space)

    async def _span_of_turns(self, name: str, after: int, until: int) -> tuple[int, int]:
        """Narrow a span of the log to its turns, since reading it brings every commit along."""
        plain = subjects.turns(name)
        # In this order, an original that is deleted meanwhile is still found by its restatement.
        first, last = await self._log.find(plain, after), await self._log.last(plain)
        if (other := await self._log.last(f"{plain}.>")) > after:
            return after, min(max(last, other), until)
        return (first.sequence - 1, min(last, until)) if first else (after, after)

    async def _fold_turns(self, space: SpaceIndex, after: int, until: int) -> None:
        after, until = await self._span_of_turns(space.name, after, until)
        if until <= after:
            return
        # Turns have no filter of their own, because plain ones end their subject with the lane.
        async with aclosing(self._log.read(space.name, after=after, until=until)) as messages:
            async for batch in in_batches(messages, "turns", _FOLD_BYTES):
                await asyncio.to_thread(space.fold, batch)

    async def _stored_turns(self, name: str) -> pa.Table | None:
        """Read a space's turns from Lance, or return None if they must come from the log."""
        with suppress(TableUnreadable):
            if (rows := await retry_read(lambda: self._turn_tables.read(name))) is None:
                return None
            if rows["sequence"].to_numpy().max() < await self._log.last(subjects.set_aside(name)):
                return None  # The table may be from before an event was set aside or retried.
            counting = np.arange(len(rows))
            if not np.array_equal(rows["ordinal"].to_numpy(), counting):
                rows = rows.sort_by("ordinal")
            if np.array_equal(rows["ordinal"].to_numpy(), counting):
                return rows.combine_chunks() if len(rows) < _SMALL_ROWS else rows
        await self._report(name)
        return None

    async def fetch_vectors(self, space: SpaceIndex) -> None:
        """Take the missing vectors from Lance, unless it has not changed since the last look."""
        space.take_vectors(())
        if not len(missing := space.missing_digests()):
            return

        async def read() -> None:
            version = await self._vector_tables.version(space.name)
            if version != space.vectors_version:
                await self._read_vectors(space, np.sort(missing))
                space.vectors_version = version

        try:
            await retry_read(read)
        except TableUnreadable:
            await self._report(space.name)

    async def _read_vectors(self, space: SpaceIndex, wanted: np.ndarray) -> None:
        def add(batch: pa.RecordBatch) -> None:
            digests = batch["digest"].to_numpy()
            keep = wanted.take(wanted.searchsorted(digests), mode="clip") == digests
            space.vectors.add(batch if keep.all() else batch.filter(keep), expected=len(wanted))

        async for batch in self._vector_tables.batches(space.name):
            await asyncio.to_thread(add, batch)
        await asyncio.to_thread(space.take_vectors, ())

    async def _report(self, name: str) -> None:
        logger.warning("a Lance table is unreadable", space=name)
        await self.ask_for_check(name)

    async def ask_for_check(self, name: str) -> None:
        await self._log.connection.publish(subjects.check(name))


async def _give_back_memory(space: SpaceIndex) -> None:
    """Release the buffers that a large table was read through, which the allocator would keep."""
    if len(space.turns) > _LARGE_ROWS:
        await asyncio.to_thread(pa.default_memory_pool().release_unused)


def _each(take: Callable[[pa.RecordBatch], None], rows: pa.Table) -> None:
    for batch in rows.to_batches():
        if len(batch):
            take(batch)

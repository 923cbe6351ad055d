"""Waits until ingest has put in Lance what a run is about to read."""

import asyncio
import time
from contextlib import suppress

from memlane.errors import Unavailable
from memlane_consolidate.space.history import OUTLINE, TurnHistory
from memlane_consolidate.space.writer import MemoryWriter
from memlane_core.index.lance import LanceTables, TableUnreadable
from memlane_core.log.stream import Log
from memlane_schemas import subjects
from memlane_schemas.storage.projections import ProjectionStatus

# The last message may have added no row, so it is awaited only as long as a copy takes.
_COPY_SECONDS = 3
_STALL_SECONDS = 60
# A space that is being written to never has an empty backlog.
_LIVE_BACKLOG = 20
_EMBEDDER_FAILS = "new turns wait for the embedder, which is failing"


async def projected(writer: MemoryWriter, position: int) -> ProjectionStatus:
    while (status := await writer.owner.status()).position - status.log_lag < position:
        writer.progress("Waiting for ingest", status.position - status.log_lag, position)
        await asyncio.sleep(0.1)
    return status


async def copied_turns(
    writer: MemoryWriter, log: Log, tables: LanceTables, turns: int
) -> TurnHistory:
    """Wait until Lance has the `turns` that the space had when the run began, and return them."""
    space = writer.owner.space
    last = await log.last(subjects.turns(space))
    history, moved = TurnHistory(space, tables, None), time.monotonic()
    while True:
        with suppress(TableUnreadable):
            held, history = (
                len(history),
                TurnHistory(space, tables, await tables.read(space, OUTLINE)),
            )
            moved = time.monotonic() if len(history) != held else moved
        waited, have = time.monotonic() - moved, int(history.current.sum())
        if have >= turns and (history.sequence.max(initial=0) >= last or waited > _COPY_SECONDS):
            return history
        if waited > _STALL_SECONDS:
            raise Unavailable("Ingest has not copied the turns to Lance; see `memlane status`.")
        if waited > _COPY_SECONDS:
            await log.connection.publish(subjects.check(space))
        writer.progress("Waiting for ingest", have, turns)
        await asyncio.sleep(min(0.2 + waited / 3, 5))


async def embedded(writer: MemoryWriter) -> bool:
    """Wait for the space's vectors. If embedding is failing, note the problem and return False."""
    started = time.monotonic()
    while (status := await writer.owner.status()).embedding_backlog:
        waited = time.monotonic() - started
        if status.embedding_backlog <= _LIVE_BACKLOG and waited > _STALL_SECONDS / 4:
            break
        if status.failing:
            if _EMBEDDER_FAILS not in writer.problems:
                writer.problems.append(_EMBEDDER_FAILS)
            return False
        writer.progress("Waiting for vectors", status.hot_turns, status.turns)
        await asyncio.sleep(min(0.1 + waited / 10, 5))
    return True

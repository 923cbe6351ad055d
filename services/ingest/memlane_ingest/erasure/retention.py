"""Finds the turns that are past an age, and has them erased when they are due."""

import asyncio
from collections.abc import Awaitable, Callable
from datetime import datetime, timedelta

from memlane.requests import Progress
from memlane_core.base import times
from memlane_core.base.hashing import digest
from memlane_ingest.projection.background import BackgroundQueue
from memlane_ingest.projection.database import Database
from memlane_ingest.projection.projector import Projector
from memlane_schemas.erasure import ErasureOrdered

# An order with this many turns and threads fits the 1 MiB that a NATS server allows by default.
_TURNS_PER_ORDER = 20_000
# An erasure rewrites the shard's DuckDB file, so a space is not cleaned for every turn that ages.
_OVERDUE = timedelta(days=1)
_CHECK_SECONDS = 900

_OLD_TURNS = f"""SELECT key, thread FROM current_turn_versions WHERE space = ? AND said_at < ?
                 ORDER BY said_at LIMIT {_TURNS_PER_ORDER}"""
_OLDEST = """SELECT space, coalesce(retention_days, $days) AS days, epoch_us(min(said_at)) AS oldest
             FROM space_settings JOIN current_turn_versions USING (space)
             WHERE coalesce(retention_days, $days) > 0 AND coalesce(space = $space, true)
             GROUP BY ALL ORDER BY space"""


async def order_for_turns_before(
    database: Database, space: str, before: datetime, order_id: str
) -> ErasureOrdered:
    """Name the oldest turns. If there are many, another order must follow this one."""
    found = await database.query(_OLD_TURNS, [space, before])
    threads = map(digest, found["thread"].unique().to_pylist())
    turns = tuple(sorted(found["key"].to_pylist()))
    return ErasureOrdered(id=order_id, of="turns", turns=turns, threads=tuple(sorted(threads)))


async def overdue(
    database: Database, default_days: int, now: datetime, only: str | None = None
) -> dict[str, datetime]:
    """Return the spaces that are due to be cleaned, each with the time before which turns go."""
    rows = (await database.query(_OLDEST, {"days": default_days, "space": only})).to_pylist()
    cutoffs = ((row, now - timedelta(days=row["days"])) for row in rows)
    return {
        row["space"]: cutoff
        for row, cutoff in cutoffs
        if row["oldest"] < (cutoff - _OVERDUE).timestamp() * 1e6
    }


class Retention:
    """Applies each space's `retention_days`. `rewriting` is held while the tables are replaced."""

    def __init__(
        self,
        projector: Callable[[], Projector],
        rewriting: asyncio.Lock,
        erase_before: Callable[[str, datetime, Progress], Awaitable[object]],
        default_days: int,
    ) -> None:
        self.background = BackgroundQueue("erasing old turns", self._step)
        self._projector = projector
        self._rewriting = rewriting
        self._erase_before = erase_before
        self._default_days = default_days

    async def watch(self) -> None:
        """Queue the spaces that hold turns past their age, now and from time to time."""
        while True:
            async with self._rewriting:
                due = await overdue(self._projector().database, self._default_days, times.now())
            for space in due:
                self.background.add(space)
            await asyncio.sleep(_CHECK_SECONDS)

    async def _step(self, space: str) -> bool:
        # Tables that were behind may have held a setting that the owner has since taken back.
        async with self._rewriting:
            database = await self._projector().current_tables()
            due = await overdue(database, self._default_days, times.now(), space)
        if space in due:
            await self._erase_before(space, due[space], lambda *_: None)
        return False

"""Finds the turns that are past an age."""

from datetime import datetime, timedelta

from memlane_core.base.hashing import digest
from memlane_ingest.projection.database import Database
from memlane_schemas.erasure import ErasureOrdered

# An order with this many turns and threads fits the 1 MiB that a NATS server allows by default.
_TURNS_PER_ORDER = 20_000
# An erasure rewrites the shard's DuckDB file, so a space is not cleaned for every turn that ages.
_OVERDUE = timedelta(days=1)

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

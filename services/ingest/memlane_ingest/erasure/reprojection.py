"""Writes a new DuckDB file after an erasure, because deleting rows would leave their bytes behind.

Only what the erasure touched is replayed. The rest is copied, which is many times faster.
"""

from pathlib import Path

import duckdb

from memlane_core.log.stream import Log, is_notice
from memlane_ingest.erasure.plan import invalid_places, places_of
from memlane_ingest.erasure.rewriting import Rewriter
from memlane_ingest.projection.database import Database, copy_tables, literal
from memlane_ingest.projection.projector import Projector

# The fold of one thread never depends on another's, except in how versions are numbered.
_RENUMBER = """
    UPDATE turn_versions v SET ordinal = n.ordinal, "first" = n."first", replaces = n.replaces
    FROM (SELECT row, ordinal, min(ordinal) OVER versions AS "first",
                 lag(ordinal, 1, -1) OVER versions AS replaces
          FROM (SELECT rowid AS row, key,
                       row_number() OVER (ORDER BY sequence, ordinal) - 1 AS ordinal
                FROM turn_versions WHERE space = ?)
          WINDOW versions AS (PARTITION BY key ORDER BY ordinal)) n
    WHERE v.rowid = n.row"""


async def copy_the_rest(live: Database, path: Path, space: str, threads: list[str]) -> None:
    others = f"space != {literal(space)}"
    untouched = f"{others} OR thread IS NOT NULL AND thread NOT IN (FROM touched)"
    kept = {"turn_versions": untouched, "events": untouched, "unswept": "true"}

    def copy(cursor: duckdb.DuckDBPyConnection) -> None:
        cursor.execute("CREATE TEMP TABLE touched AS SELECT unnest(?::VARCHAR[])", [threads])
        copy_tables(cursor, path, [live.name], lambda table: kept.get(table, others))

    await live.using(copy)


async def replay_touched(
    log: Log, live: Database, new: Projector, space: str, threads: list[str]
) -> None:
    """Fill in what `copy_the_rest` left out, up to the same position."""
    until, seen = new.cursor.position, set()
    for lane in ("changes", "jobs"):
        async for stored in log.read(space, lane, until=until):
            if not is_notice(stored):
                seen.add(stored.sequence)
                await new.fold(stored)
    places = {*await places_of(live, space, threads), *await invalid_places(live, space)} - seen
    rewriter = await Rewriter.open(log, space)
    async for stored in rewriter.read(sorted(place for place in places if place <= until)):
        await new.fold(stored)
    await new.flush()
    if threads:
        await new.database.using(lambda cursor: cursor.execute(_RENUMBER, [space]))
    new.unload()

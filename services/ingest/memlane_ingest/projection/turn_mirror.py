"""Copies turn versions from DuckDB to Lance, with their keywords, for recall to load."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

import numpy as np
import pyarrow as pa

from memlane_core.domain.turns import TURN_ROWS
from memlane_core.index.lance import LanceTables, TableUnreadable
from memlane_core.index.search_columns import watched_search_columns, with_search_columns
from memlane_ingest.projection.background import BackgroundQueue
from memlane_ingest.projection.projector import Projector

_ROWS_PER_STEP = 20_000
# A step ends with a whole message, because recall continues from the next message.
_NEXT_ROWS = """
    SELECT * EXCLUDE (space) FROM turn_versions WHERE space = $space AND ordinal >= $start
    AND sequence <= (SELECT max(sequence) FROM turn_versions
                     WHERE space = $space AND ordinal >= $start AND ordinal < $start + $rows)
    ORDER BY ordinal"""


# A row's search columns depend only on these columns.
_WORDING = ["text_hash", "said_at", "utc_offset"]


def _for_recall(space: str, rows: pa.Table, known: pa.Table | None) -> pa.Table:
    """Add the search columns. They take most of the time, so those of `known` rows are reused."""
    rows = rows.cast(TURN_ROWS)
    if known is None:
        return watched_search_columns(space, rows)
    wanted = rows.select(_WORDING).append_column("row", pa.array(np.arange(len(rows))))
    held = known.select(_WORDING).append_column("held", pa.array(np.arange(len(known))))
    # One row of each wording is enough, and repeats on both sides would make the join quadratic.
    distinct = held.group_by(_WORDING).aggregate([("held", "min")])
    pairs = wanted.join(distinct, _WORDING, join_type="inner")
    sources = np.full(len(rows), -1)
    sources[pairs["row"].to_numpy()] = pairs["held_min"].to_numpy()
    new = np.flatnonzero(sources < 0)
    sources[new] = len(known) + np.arange(len(new))
    made = watched_search_columns(space, rows.take(new)).drop_columns(TURN_ROWS.names)
    added = pa.concat_tables([known.select(made.column_names).cast(made.schema), made])
    for name in made.column_names:
        rows = rows.append_column(name, added[name].take(sources))
    return rows


class TurnMirror:
    """Copies turns in the background. Nothing waits for it, since recall also follows the log."""

    def __init__(self, tables: LanceTables, projector: Callable[[], Projector]) -> None:
        self.background = BackgroundQueue("copying turns to Lance", self._step, delay=1)
        self._tables = tables
        self._projector = projector
        self._copied: dict[str, int] = {}
        self._writing = asyncio.Lock()

    def check(self, space: str) -> None:
        self._copied.pop(space, None)
        self.background.add(space)

    async def rewrite(self, space: str, *, reusing: bool = False) -> None:
        async with self._writing:
            known = None
            if reusing:
                added = with_search_columns(TURN_ROWS.empty_table()).drop_columns(TURN_ROWS.names)
                with suppress(TableUnreadable):
                    known = await self._tables.read(space, [*_WORDING, *added.column_names])
            self._copied.pop(space, None)
            await self._copy(space, 0, known)

    async def _step(self, space: str) -> bool:
        await self._projector().current_tables()
        async with self._writing:
            # The count is forgotten until the copy succeeds, so that a failure leads to a check.
            copied = self._copied.pop(space, None)
            await self._copy(space, await self._sound_rows(space) if copied is None else copied)
        return False

    async def _copy(self, space: str, start: int, known: pa.Table | None = None) -> None:
        while True:
            asked = {"space": space, "start": start, "rows": _ROWS_PER_STEP}
            rows = await self._projector().database.query(_NEXT_ROWS, asked)
            if not start and not len(rows):
                await self._tables.drop(space)
            elif len(rows):
                write = self._tables.append if start else self._tables.replace
                await write(space, await asyncio.to_thread(_for_recall, space, rows, known))
            start += len(rows)
            if len(rows) < _ROWS_PER_STEP:
                self._copied[space] = start
                return

    async def _sound_rows(self, space: str) -> int:
        """Return how many rows Lance has, or 0 if they differ from DuckDB's first rows."""
        found = []
        try:
            async for batch in self._tables.batches(space):
                found.append(batch.select(["ordinal", "text_hash"]))
        except TableUnreadable:
            await self._tables.drop(space)
            return 0
        if not found:
            return 0
        held = pa.Table.from_batches(found).sort_by("ordinal")
        expected = await self._projector().database.query(
            "SELECT text_hash FROM turn_versions WHERE space = ? AND ordinal < ? ORDER BY ordinal",
            [space, len(held)],
        )
        same = np.array_equal(held["text_hash"].to_numpy(), expected["text_hash"].to_numpy())
        return len(held) if same else 0

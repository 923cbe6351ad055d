"""Copies turn versions from DuckDB to Lance, with their keywords, for recall to load."""

import asyncio
from collections.abc import Callable

import numpy as np
import pyarrow as pa

from memlane.lance import Tables, Unreadable
from memlane.search_columns import with_search_columns
from memlane.turns import TURN_ROWS
from memlane_ingest.chores import Chores
from memlane_ingest.projector import Projector

_ROWS_A_STEP = 20_000
# Ends with a whole message, because recall goes on from the next one.
_NEXT_ROWS = """
    SELECT * EXCLUDE (space) FROM turn_versions WHERE space = $space AND ordinal >= $start
    AND sequence <= (SELECT max(sequence) FROM turn_versions
                     WHERE space = $space AND ordinal >= $start AND ordinal < $start + $rows)
    ORDER BY ordinal"""


def _for_recall(rows: pa.Table) -> pa.Table:
    return with_search_columns(rows.cast(TURN_ROWS))


class TurnMirror:
    """Recall follows the log itself, so nothing waits for this."""

    def __init__(self, tables: Tables, projector: Callable[[], Projector]) -> None:
        self.chores = Chores("copying turns to Lance", self._step, delay=1)
        self._tables = tables
        self._projector = projector
        self._copied: dict[str, int] = {}
        self._writing = asyncio.Lock()

    def check(self, space: str) -> None:
        self._copied.pop(space, None)
        self.chores.add(space)

    async def rewrite(self, space: str) -> None:
        async with self._writing:
            await self._copy(space, 0)

    async def _step(self, space: str) -> bool:
        await self._projector().catch_up()
        await self._projector().flush()
        async with self._writing:
            # Forgotten until the copy succeeds, so that a failure leads to a check.
            copied = self._copied.pop(space, None)
            await self._copy(space, await self._sound_rows(space) if copied is None else copied)
        return False

    async def _copy(self, space: str, start: int) -> None:
        while True:
            asked = {"space": space, "start": start, "rows": _ROWS_A_STEP}
            rows = await self._projector().database.query(_NEXT_ROWS, asked)
            if not start and not len(rows):
                await self._tables.drop(space)
            elif len(rows):
                write = self._tables.append if start else self._tables.replace
                await write(space, await asyncio.to_thread(_for_recall, rows))
            start += len(rows)
            if len(rows) < _ROWS_A_STEP:
                self._copied[space] = start
                return

    async def _sound_rows(self, space: str) -> int:
        """How many rows Lance has if they are the first rows of DuckDB; else 0."""
        found = []
        try:
            async for batch in self._tables.batches(space):
                found.append(batch.select(["ordinal", "text_hash"]))
        except Unreadable:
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

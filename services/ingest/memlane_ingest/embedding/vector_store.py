"""Keeps vectors in Lance and announces them to recall."""

import asyncio
from collections.abc import Callable
from weakref import WeakValueDictionary

import numpy as np
import pyarrow as pa
from nats.aio.client import Client

from memlane.requests import room
from memlane_core.base.arrays import Ints
from memlane_core.index import vectors
from memlane_core.index.lance import LanceTables, TableUnreadable
from memlane_schemas import subjects


class VectorStore:
    def __init__(self, tables: LanceTables, connection: Client, model: str) -> None:
        self.tables = tables
        self.listeners: list[Callable[[str, pa.RecordBatch], None]] = []
        self._connection = connection
        self._model = model
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    def _writing(self, space: str) -> asyncio.Lock:
        """Each space has its own lock, so that an import's writes hold up no other space."""
        return self._locks.setdefault(space, asyncio.Lock())

    async def held(self, space: str, *, thorough: bool = False) -> Ints:
        """Return the digests that have vectors.

        A damaged table is dropped and filled again later.
        """
        async with self._writing(space):
            try:
                batches = self.tables.batches(space, None if thorough else ["digest"])
                digests = [batch["digest"].to_numpy() async for batch in batches]
            except TableUnreadable:
                await self.tables.drop(space)
                digests = []
        return np.concatenate([np.empty(0, np.int64), *digests])

    async def add(self, space: str, batch: pa.RecordBatch) -> None:
        async with self._writing(space):
            await self.tables.append(space, pa.Table.from_batches([batch]))
        for listener in self.listeners:
            listener(space, batch)
        await self.announce(space, batch)

    async def announce(self, space: str, batch: pa.RecordBatch) -> None:
        # Recall reads from Lance any vectors that were not announced, so a large batch can be left
        # out.
        if len(announcement := vectors.to_bytes(batch)) <= room(self._connection):
            await self._connection.publish(subjects.vectors(self._model, space), announcement)

    async def cool(self, space: str, digests: Ints) -> None:
        """Store these rows again without vectors, so that their texts need not be read again."""
        async with self._writing(space):
            parts = [
                vectors.cooled(batch.filter(np.isin(batch["digest"].to_numpy(), digests)))
                async for batch in self.tables.batches(space)
            ]
        for part in filter(len, parts):
            await self.add(space, part)

    async def scour(self, space: str) -> None:
        """Delete the files of earlier versions, which a crash may have left."""
        async with self._writing(space):
            await self.tables.tidy(space)

    async def remove(self, space: str, digests: Ints) -> None:
        """Rewrite the table without these digests or any duplicates.

        Deleting rows would leave their bytes in the files.
        """
        async with self._writing(space):
            table = await self.tables.read(space)
            if table is None:
                return
            unique, rows = np.unique(table["digest"].to_numpy(), return_index=True)
            kept = np.sort(rows[~np.isin(unique, digests)])
            if len(kept):
                await self.tables.replace(space, table.take(kept))
            else:
                await self.tables.drop(space)

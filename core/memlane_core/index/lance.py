"""The Lance tables: for each space, one of turn versions and one of vectors by text digest.

Lance does not fsync. Ingest checks these tables and rewrites them, and recall can do without.
"""

import asyncio
import warnings
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from typing import Any, Self
from weakref import WeakValueDictionary

import lancedb
import pyarrow as pa

from memlane.home import Home
from memlane_core.config.settings import Settings
from memlane_core.domain.turns import TURN_ROWS
from memlane_core.runtime.retry import Result, retry
from memlane_core.text import terms

_APPENDS_BEFORE_UPKEEP = 32
# Fragments of this size are not compacted again, so compaction does not grow with the table.
_FRAGMENT_ROWS = 8192
_OPEN_TABLES = 64
_CACHE_BYTES = 4 << 20
# Old versions are deleted at once, because they may hold erased text. Readers then try again.
warnings.filterwarnings("ignore", r"optimize\(cleanup_older_than=0\)")


class TableUnreadable(Exception):
    """A table is damaged, or was pruned while it was being read."""


@contextmanager
def _reading(space: str) -> Iterator[None]:
    try:
        yield
    except (OSError, RuntimeError, ValueError, pa.ArrowException) as error:
        raise TableUnreadable(f"the Lance table of {space}: {type(error).__name__}") from error


async def retry_read(read: Callable[[], Awaitable[Result]]) -> Result:
    """Try a read three times, because ingest may prune the version that is being read."""
    return await retry(read, on=TableUnreadable, pause=0, attempts=3, report=None)


class LanceTables:
    """A folder of tables named after spaces. One process writes a table; any may read it."""

    def __init__(self, uri: str, database: Any) -> None:
        self.uri = uri
        self.confirm: Callable[[str], Awaitable[None]] = lambda _: asyncio.sleep(0)
        """Awaited before each write to a space's table, to be sure of being its one writer."""
        self._database = database
        self._writing: dict[str, Any] = {}
        self._appends: Counter[str] = Counter()
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    @classmethod
    async def open(cls, uri: str) -> Self:
        session = lancedb.Session(_CACHE_BYTES, _CACHE_BYTES)
        return cls(uri, await lancedb.connect_async(uri, session=session))

    def forget(self) -> None:
        """Drop the open tables, because another process may have written since they were opened."""
        self._writing.clear()

    async def _latest(self, space: str) -> Any | None:
        try:
            return await self._database.open_table(space)
        except ValueError as error:
            if "not found" in str(error):
                return None
            raise

    async def version(self, space: str) -> int:
        with _reading(space):
            table = await self._latest(space)
            return int(await table.version()) if table else 0

    async def batches(
        self, space: str, columns: list[str] | None = None, where: str | None = None
    ) -> AsyncIterator[pa.RecordBatch]:
        """Yield a space's rows, or nothing if it has no table."""
        with _reading(space):
            if table := await self._latest(space):
                query = table.query().select(columns) if columns else table.query()
                query = query.where(where) if where else query
                async for batch in await query.to_batches(max_batch_length=65_536):
                    yield batch

    async def read(
        self, space: str, columns: list[str] | None = None, where: str | None = None
    ) -> pa.Table | None:
        batches = [batch async for batch in self.batches(space, columns, where)]
        return pa.Table.from_batches(batches) if batches else None

    @asynccontextmanager
    async def _changing(self, space: str) -> AsyncIterator[Any | None]:
        """Lock a space's table, and yield it if it is still open from the last append."""
        async with self._locks.setdefault(space, asyncio.Lock()):
            await self.confirm(space)
            yield self._writing.pop(space, None)

    async def append(self, space: str, rows: pa.Table) -> None:
        async with self._changing(space) as still_open:
            if table := still_open or await self._latest(space):
                await table.add(rows)
            else:
                table = await self._database.create_table(space, rows)
            self._appends[space] += 1
            # The first compaction comes early, or a worker that restarts often would never compact.
            if self._appends[space] % _APPENDS_BEFORE_UPKEEP == 2:
                await _tidy(table)
            self._writing[space] = table
            if len(self._writing) > _OPEN_TABLES:
                del self._writing[next(iter(self._writing))]

    async def replace(self, space: str, rows: pa.Table) -> None:
        """Switch to these rows in one step, and delete the files of what was there."""
        async with self._changing(space):
            await _tidy(await self._database.create_table(space, rows, mode="overwrite"))

    async def tidy(self, space: str) -> None:
        async with self._changing(space):
            if table := await self._latest(space):
                await _tidy(table)

    async def drop(self, space: str) -> None:
        async with self._changing(space):
            await self._database.drop_table(space, ignore_missing=True)

    async def tidy_quiet_ones(self, quiet_seconds: float = 300) -> None:
        """Regularly compact the tables that have gone quiet. Each append leaves three files."""
        while True:
            before = self._appends.copy()
            await asyncio.sleep(quiet_seconds)
            for space, appends in before.items():
                if self._appends[space] == appends:
                    del self._appends[space]
                    # The table may be damaged or have another writer by now. Both are dealt with
                    # elsewhere.
                    with suppress(TableUnreadable), _reading(space):
                        await asyncio.wait_for(self.confirm(space), 0.01)
                        await asyncio.wait_for(self.tidy(space), quiet_seconds + 60)


async def _tidy(table: Any) -> None:
    await table.optimize(
        cleanup_older_than=timedelta(0),
        delete_unverified=True,  # This removes the files of a write that a crash cut short.
        compaction_options={"target_rows_per_fragment": _FRAGMENT_ROWS},
    )


def lance_root(settings: Settings, home: Home, log_id: str) -> str:
    uri = settings.lance_uri or str(home.projections)
    return f"{uri.rstrip('/') if '://' in uri else Path(uri).expanduser().absolute()}/{log_id}"


async def open_tables(
    settings: Settings, home: Home, log_id: str, model: str
) -> tuple[LanceTables, LanceTables]:
    """Open the tables of turns and of vectors.

    Vectors are kept apart, so that a replay can reuse them. Turns get a new folder when their
    keywords change or a column is added.
    """
    root = f"{lance_root(settings, home, log_id)}/lance"
    return await asyncio.gather(
        LanceTables.open(f"{root}/turns-{terms.VERSION}-{len(TURN_ROWS)}"),
        LanceTables.open(f"{root}/vectors-{model}"),
    )

"""One shard's DuckDB file."""

import asyncio
import hashlib
import re
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import duckdb
import pyarrow as pa

from memlane_ingest.projection.tables import TABLES, VIEWS

Result = TypeVar("Result")
OFFLINE: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
}
# This is part of the file's name, so the log is replayed into a new file when the tables change.
SHAPE = hashlib.sha256(
    repr(([(table.name, table.comment, table.columns) for table in TABLES], VIEWS)).encode()
).hexdigest()[:8]


_DAMAGE = re.compile(
    "corrupt|checksum|deserialize|could not read (all|enough) bytes", re.IGNORECASE
)


class DatabaseUnusable(Exception):
    """A shard's DuckDB file cannot be used, so the log must be replayed into a new one."""


def literal(text: object) -> str:
    """Quote text for the statements in which DuckDB takes no parameters."""
    return "'" + str(text).replace("'", "''") + "'"


@dataclass
class RowChanges:
    """The rows that a stretch of the log inserts and deletes, up to `position`."""

    position: int
    deleted: dict[str, pa.Table] = field(default_factory=dict)
    inserted: dict[str, pa.Table] = field(default_factory=dict)


def create_tables(connection: duckdb.DuckDBPyConnection) -> None:
    connection.begin()
    for table in TABLES:
        connection.from_arrow(table.schema.empty_table()).create(table.name)
        comments = [f"COMMENT ON TABLE {table.name} IS {literal(table.comment)}"] + [
            f'COMMENT ON COLUMN {table.name}."{name}" IS {literal(comment)}'
            for name, (_, comment) in table.columns.items()
        ]
        connection.execute(";".join(comments))
    for view in VIEWS:
        connection.execute(f"CREATE VIEW {view.name} AS {view.query}")
        connection.execute(f"COMMENT ON VIEW {view.name} IS {literal(view.comment)}")
    connection.execute("CREATE TABLE projection AS SELECT 0::BIGINT AS position")
    connection.execute("COMMENT ON TABLE projection IS 'How far into the log these tables reach.'")
    connection.commit()


@cache
def _empty_file(storage_version: str | None) -> bytes:
    """Return a file with empty tables.

    It is cached, because creating the tables takes longer than filling them with a small space.
    """
    config = OFFLINE | (
        {"storage_compatibility_version": storage_version} if storage_version else {}
    )
    with tempfile.TemporaryDirectory() as folder:
        with duckdb.connect(path := Path(folder, "empty.duckdb"), config=config) as connection:
            create_tables(connection)
        return path.read_bytes()


def copy_tables(
    cursor: duckdb.DuckDBPyConnection,
    path: Path,
    sources: Sequence[str],
    condition: Callable[[str], str],
    storage_version: str | None = None,
) -> int:
    """Copy attached databases into a new file, all as of one moment. Returns its position."""
    name = f"copy_{time.time_ns()}"
    options = f"(STORAGE_VERSION {literal(storage_version)})" if storage_version else ""
    try:
        path.write_bytes(_empty_file(storage_version))
        cursor.execute(f"ATTACH {literal(path)} AS {name} {options}")
        cursor.execute(f"USE {name}")
        cursor.begin()
        positions = " UNION ALL ".join(f"FROM {source}.projection" for source in sources)
        [(position,)] = cursor.execute(f"SELECT min(position) FROM ({positions})").fetchall()
        for source in sources:
            for table in (table.name for table in TABLES):
                cursor.execute(
                    f"INSERT INTO {table} FROM {source}.{table} WHERE {condition(table)}"
                )
        cursor.execute("UPDATE projection SET position = ?", [position])
        cursor.commit()
    except (duckdb.Error, OSError):
        with suppress(duckdb.Error):
            cursor.rollback()
        path.unlink(missing_ok=True)
        raise
    finally:
        cursor.execute(f"USE {sources[0]}")
        cursor.execute(f"DETACH DATABASE IF EXISTS {name}")
    return int(position)


class Database:
    """Writes go through one thread, in order. Reads see what is committed."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.name = f'"{path.stem}"'
        self.on_failure: Callable[[Exception], None] = lambda _: None
        """Called when the file must be opened again or, given `DatabaseUnusable`, replaced."""
        new = not path.exists()
        config = dict(OFFLINE, memory_limit="1GB", threads=2, allocator_flush_threshold="8MB")
        self._connection = duckdb.connect(path, config=config)
        self._writer = ThreadPoolExecutor(1)
        self._running: set[asyncio.Future[Any]] = set()
        try:
            if new:
                create_tables(self._connection)
            [(position,)] = self._connection.execute("FROM projection").fetchall()
            self.position: int = position
            spaces = self._connection.execute("SELECT space FROM space_settings").fetchall()
            self.spaces_at_start = [space for (space,) in spaces]
        except (duckdb.Error, ValueError):
            self._connection.close()
            raise

    async def _run(self, threads: Executor | None, work: Callable[[], Result]) -> Result:
        running = asyncio.get_running_loop().run_in_executor(threads, work)
        self._running.add(running)
        running.add_done_callback(self._running.discard)
        try:
            return await asyncio.shield(running)
        except duckdb.Error as error:
            if _DAMAGE.search(str(error)) or isinstance(error, duckdb.InternalException):
                self.on_failure(DatabaseUnusable("The DuckDB file is damaged."))
            elif threads or isinstance(error, duckdb.FatalException):
                self.on_failure(error)
            raise

    async def write(self, batch: RowChanges) -> None:
        await self._run(self._writer, lambda: self._commit(batch))

    def _commit(self, batch: RowChanges) -> None:
        """The position commits with the rows, so that each record takes effect exactly once."""
        with self._connection.cursor() as cursor:
            cursor.begin()
            for name, keys in batch.deleted.items():
                same = " AND ".join(f'{name}."{key}" = gone."{key}"' for key in keys.column_names)
                cursor.register("gone", keys).execute(f"DELETE FROM {name} USING gone WHERE {same}")
            for name, rows in batch.inserted.items():
                cursor.from_arrow(rows).insert_into(name)
            cursor.execute("UPDATE projection SET position = ?", [batch.position])
            cursor.commit()
        self.position = batch.position

    async def using(self, work: Callable[[duckdb.DuckDBPyConnection], Result]) -> Result:
        """Run `work` off the event loop, with a connection of its own."""

        def run() -> Result:
            with self._connection.cursor() as cursor:
                return work(cursor)

        return await self._run(None, run)

    async def query(self, sql: str, parameters: Sequence[Any] | dict[str, Any] = ()) -> pa.Table:
        return await self.using(lambda cursor: cursor.sql(sql, params=parameters).to_arrow_table())

    async def close(self) -> None:
        """Close the file once the work under way is done."""
        while self._running:
            await asyncio.wait(self._running)
        # Only the last checkpoint can fail here, and the write-ahead log holds the same data.
        with suppress(duckdb.Error):
            await asyncio.to_thread(self._connection.close)
        self._writer.shutdown()

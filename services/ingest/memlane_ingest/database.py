"""One shard's DuckDB file."""

import asyncio
import hashlib
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import duckdb
import pyarrow as pa

from memlane_ingest.tables import TABLES, VIEWS

Result = TypeVar("Result")
OFFLINE: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
}
# Part of the file's name: when the tables change shape, the log is replayed into a new file.
SHAPE = hashlib.sha256(
    repr(([(table.name, table.comment, table.columns) for table in TABLES], VIEWS)).encode()
).hexdigest()[:8]


def literal(text: object) -> str:
    """For the statements in which DuckDB takes no parameters."""
    return "'" + str(text).replace("'", "''") + "'"


@dataclass
class Batch:
    """All that a stretch of the log changes, up to `position`."""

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


class Database:
    """Writes go through one thread, in order. Reads see what is committed."""

    def __init__(self, path: Path) -> None:
        self.path = path
        new = not path.exists()
        config = dict(OFFLINE, memory_limit="1GB", threads=2, allocator_flush_threshold="8MB")
        self._connection = duckdb.connect(path, config=config)
        self._writer = ThreadPoolExecutor(1)
        try:
            if new:
                create_tables(self._connection)
            [(self.position,)] = self._connection.execute("FROM projection").fetchall()
            spaces = self._connection.execute("SELECT space FROM spaces").fetchall()
            self.spaces_at_start = [space for (space,) in spaces]
        except duckdb.Error:
            self._connection.close()
            raise

    async def write(self, batch: Batch) -> None:
        await asyncio.get_running_loop().run_in_executor(self._writer, self._commit, batch)

    def _commit(self, batch: Batch) -> None:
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

        return await asyncio.to_thread(run)

    async def query(self, sql: str, parameters: Sequence[Any] | dict[str, Any] = ()) -> pa.Table:
        return await self.using(lambda cursor: cursor.execute(sql, parameters).to_arrow_table())

    async def close(self) -> None:
        await asyncio.get_running_loop().run_in_executor(self._writer, self._connection.close)
        self._writer.shutdown()

    def delete(self) -> None:
        for file in self.path.parent.glob(f"{self.path.name}*"):
            if file.is_file():
                file.unlink()

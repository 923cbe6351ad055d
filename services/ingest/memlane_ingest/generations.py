"""Which DuckDB file a shard uses. A rebuild fills a new generation and then names it current."""

import time
from pathlib import Path

import duckdb
import structlog

from memlane.home import write_private
from memlane_ingest.database import SHAPE, Database

logger = structlog.get_logger()


class Generations:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._pointer = folder / "current"

    def fresh(self) -> Database:
        self._folder.mkdir(parents=True, exist_ok=True)
        return Database(self._folder / f"{SHAPE}-{time.time_ns()}.duckdb")

    def open(self, head: int) -> Database:
        """The current file; or an empty one if that is missing, damaged, in use or too new."""
        name = self._pointer.read_text(errors="replace") if self._pointer.exists() else ""
        database = None
        if name.startswith(SHAPE) and (self._folder / name).exists():
            try:
                database = Database(self._folder / name)
            except duckdb.Error as error:
                logger.warning("replaying into a new DuckDB file", cause=type(error).__name__)
        if database is None or database.position > head:
            database = self.fresh()
        self.switch(database)
        return database

    def switch(self, database: Database) -> None:
        write_private(self._pointer, database.path.name)
        for file in self._folder.iterdir():
            if file.is_file() and file != self._pointer and database.path.name not in file.name:
                file.unlink(missing_ok=True)

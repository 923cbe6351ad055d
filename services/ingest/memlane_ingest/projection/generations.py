"""Chooses a shard's DuckDB file. A rebuild or an erasure fills a new one, then switches to it.

A file's name holds a hash of its tables' definitions, and the end of the log when it was begun.
"""

import shutil
import time
from pathlib import Path

import duckdb
import structlog

from memlane.home import write_private
from memlane_core.log.records import Record
from memlane_ingest.projection.database import SHAPE, Database
from memlane_schemas.erasure import ErasureFinished

logger = structlog.get_logger()


def finished_erasure(record: Record) -> ErasureFinished | None:
    return next((change for change in record.changes if isinstance(change, ErasureFinished)), None)


def predates(file: Path, position: int, clean: str) -> bool:
    """Tell whether the file may hold what was erased at `position`.

    `clean` is the generation that the erasure wrote.
    """
    generation = file.name.partition(".")[0]
    return generation != clean and int(generation.split("-")[1]) < position


def remove(file: Path) -> None:
    """Remove a DuckDB file with its write-ahead log and anything that it spilled to disk."""
    for part in file.parent.glob(f"{file.name}*"):
        if part.is_dir():
            shutil.rmtree(part, ignore_errors=True)
        else:
            part.unlink(missing_ok=True)


class Generations:
    def __init__(self, projections: Path, shard: int, shards: int) -> None:
        self._folder = projections / "duckdb" / f"{shard}-of-{shards}"
        self._pointer = self._folder / "current"

    def new_path(self, end: int) -> Path:
        self._folder.mkdir(parents=True, exist_ok=True)
        return self._folder / f"{SHAPE}-{end}-{time.time_ns()}.duckdb"

    def open(self, end: int) -> Database:
        """Open the current file. If it is unusable or ahead of the log, start an empty one."""
        name = self._pointer.read_text(errors="replace") if self._pointer.exists() else ""
        for file in self._files():
            if file.name == name and name.startswith(SHAPE):
                try:
                    database = Database(file)
                except (duckdb.Error, ValueError) as error:
                    logger.warning("replaying into a new DuckDB file", cause=type(error).__name__)
                    break
                if database.position <= end:
                    self._remove_all_but(file)
                    return database
        path = self.new_path(end)
        try:
            self.switch(database := Database(path))
        except (duckdb.Error, OSError):
            remove(path)
            raise
        return database

    def switch(self, database: Database) -> None:
        write_private(self._pointer, database.path.name)
        self._remove_all_but(database.path)

    def _files(self) -> list[Path]:
        return list(self._folder.glob("*-*-*.duckdb*"))

    def _remove_all_but(self, kept: Path) -> None:
        for file in self._files():
            if not file.name.startswith(kept.name):
                remove(file)

    def remove_before(self, position: int, clean: str) -> None:
        for file in self._files():
            if predates(file, position, clean):
                remove(file)

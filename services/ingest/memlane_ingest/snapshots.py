"""Position-stamped copies of the tables, which any DuckDB client can open."""

import asyncio
import shutil
import time
from collections.abc import Sequence
from pathlib import Path

import duckdb

from memlane_ingest.database import OFFLINE, Database, create_tables, literal
from memlane_ingest.tables import TABLES
from memlane_schemas import subjects
from memlane_schemas.projections import Snapshot

_KEPT_FOR_USERS = 5
# Long enough for whoever was just given a file to open it.
_GRACE_SECONDS = 30


def _fill(cursor: duckdb.DuckDBPyConnection, path: Path, sources: Sequence[str], space: str) -> int:
    """Copy attached databases into a new file, all as of one moment. Returns its position."""
    name = f"snapshot_{time.time_ns()}"
    # An old storage version, so that the analyst's DuckDB need not be as new as this one.
    cursor.execute(f"ATTACH {literal(path)} AS {name} (STORAGE_VERSION 'v1.0.0')")
    try:
        cursor.execute(f"USE {name}")
        create_tables(cursor)
        cursor.begin()
        positions = " UNION ALL ".join(f"FROM {source}.projection" for source in sources)
        [(position,)] = cursor.execute(f"SELECT min(position) FROM ({positions})").fetchall()
        only = "" if space == subjects.ALL else f"WHERE space = {literal(space)}"
        for source in sources:
            for table in TABLES:
                cursor.execute(f"INSERT INTO {table.name} FROM {source}.{table.name} {only}")
        cursor.execute("UPDATE projection SET position = ?", [position])
        cursor.commit()
    finally:
        cursor.execute(f"USE {sources[0]}")
    cursor.execute(f"DETACH {name}")
    return int(position)


class Snapshots:
    """`sql` reads the files in `working`. Users get copies, which they may lock or change."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._working = folder / "working"
        self._latest: dict[tuple[Path, str], Snapshot] = {}
        self._taking = asyncio.Lock()

    def _new_path(self, space: str) -> Path:
        self._working.mkdir(parents=True, exist_ok=True)
        wanted = {Path(snapshot.path).name for snapshot in list(self._latest.values())[-4:]}
        for file in self._working.iterdir():
            born = int(file.name.split(".")[1]) / 1e9
            if file.name not in wanted and time.time() - born > _GRACE_SECONDS:
                file.unlink(missing_ok=True)
        return self._working / f"{space}.{time.time_ns()}.duckdb"

    async def of(self, database: Database, space: str) -> Snapshot:
        async with self._taking:
            latest = self._latest.pop((database.path, space), None)
            if not latest or latest.position < database.position or not Path(latest.path).exists():
                path, live = self._new_path(space), f'"{database.path.stem}"'
                position = await database.using(lambda cursor: _fill(cursor, path, [live], space))
                latest = Snapshot(path=str(path), position=position)
            self._latest[database.path, space] = latest
            return latest

    async def merge(self, parts: Sequence[Snapshot]) -> Snapshot:
        if len(parts) == 1:
            return parts[0]

        def fill(path: Path) -> Snapshot:
            with duckdb.connect(config=OFFLINE) as connection:
                sources = [f"part_{number}" for number in range(len(parts))]
                for source, part in zip(sources, parts, strict=True):
                    connection.execute(f"ATTACH {literal(part.path)} AS {source} (READ_ONLY)")
                position = _fill(connection, path, sources, subjects.ALL)
            return Snapshot(path=str(path), position=position)

        async with self._taking:
            return await asyncio.to_thread(fill, self._new_path(subjects.ALL))

    async def hand_out(self, snapshot: Snapshot, space: str) -> Snapshot:
        # Never the same name twice: DuckDB would serve a process the file it had open before.
        label = "memlane" if space == subjects.ALL else f"memlane-{space}"
        path = self.folder / f"{label}-at-{snapshot.position}-{time.time_ns() // 1000:x}.duckdb"
        await asyncio.to_thread(shutil.copyfile, snapshot.path, path)
        given = sorted(self.folder.glob("*.duckdb"), key=lambda file: file.stat().st_mtime_ns)
        for file in given[:-_KEPT_FOR_USERS]:
            file.unlink(missing_ok=True)
        return Snapshot(path=str(path), position=snapshot.position)

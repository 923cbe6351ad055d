"""Position-stamped copies of the tables, which any DuckDB client can open."""

import asyncio
import re
import shutil
import time
from collections.abc import Sequence
from pathlib import Path

import duckdb

from memlane.errors import Unavailable
from memlane_ingest.projection.database import OFFLINE, Database, copy_tables, literal
from memlane_ingest.projection.storage import Storage
from memlane_schemas import subjects
from memlane_schemas.storage.projections import Snapshot

_KEPT_FOR_USERS = 5
_KEPT_FOR_SQL = 4
# This is long enough for whoever was just given a file to open it.
_GRACE_SECONDS = 30
_NAME = re.compile(r"memlane(?:-(?P<space>.+))?-at-(?P<position>\d+)-(?P<born>[0-9a-f]+)\.duckdb.*")


def _name(space: str, position: int) -> str:
    # A name is never reused, because DuckDB would give a process the file that it had open before.
    label = "memlane" if space == subjects.ALL else f"memlane-{space}"
    return f"{label}-at-{position}-{time.time_ns() // 1000:x}.duckdb"


def _may_hold(name: str, space: str, erased_at: int) -> bool:
    parts = _NAME.fullmatch(name)
    return bool(parts and parts["space"] in (None, space) and int(parts["position"]) < erased_at)


def _fill(cursor: duckdb.DuckDBPyConnection, path: Path, sources: Sequence[str], space: str) -> int:
    only = "true" if space == subjects.ALL else f"space = {literal(space)}"
    # The storage version is old, so that the analyst's DuckDB need not be as new as this one.
    return copy_tables(cursor, path, sources, lambda _: only, "v1.0.0")


class Snapshots:
    """Takes snapshots. `sql` reads those in `working`, and users get their own copies."""

    def __init__(self, folder: Path, storage: Storage) -> None:
        self.folder = folder
        self._storage = storage
        self._working = folder / "working"
        self._latest: dict[tuple[Path, str], Snapshot] = {}
        self._taking = asyncio.Lock()
        self._erased_at: dict[str, int] = {}

    def _new_path(self, space: str, position: int) -> Path:
        path = self._working / _name(space, position)
        if any(_may_hold(path.name, *erased) for erased in self._erased_at.items()):
            raise Unavailable("Something was erased while the snapshot was being taken. Ask again.")
        self._working.mkdir(parents=True, exist_ok=True)
        self._latest = dict(list(self._latest.items())[-_KEPT_FOR_SQL:])
        wanted = {Path(snapshot.path).name for snapshot in self._latest.values()}
        for file in self._working.iterdir():
            born = int(parts["born"], 16) / 1e6 if (parts := _NAME.fullmatch(file.name)) else 0
            if file.name not in wanted and time.time() - born > _GRACE_SECONDS and file.is_file():
                file.unlink(missing_ok=True)
        return path

    async def of(self, database: Database, space: str) -> Snapshot:
        async with self._taking:
            latest = self._latest.pop((database.path, space), None)
            if not latest or latest.position < database.position or not Path(latest.path).exists():
                path, live = self._new_path(space, database.position), database.name
                position = await database.using(lambda cursor: _fill(cursor, path, [live], space))
                latest = Snapshot(path=str(path), position=position)
            self._latest[database.path, space] = latest
            return latest

    async def send(self, snapshot: Snapshot, space: str) -> Snapshot:
        """Make a snapshot available to a worker on another host.

        A path without a folder then names a file in the shared storage.
        """
        if not self._storage.shared:
            return snapshot
        name = _name(space, snapshot.position)
        await asyncio.to_thread(self._storage.send, Path(snapshot.path), name)
        return Snapshot(path=name, position=snapshot.position)

    async def merge(self, parts: Sequence[Snapshot], space: str) -> Snapshot:
        if len(parts) == 1 and Path(parts[0].path).is_absolute():
            return parts[0]

        def fill(path: Path, files: list[str]) -> int:
            with duckdb.connect(config=OFFLINE) as connection:
                sources = [f"part_{number}" for number in range(len(files))]
                for source, file in zip(sources, files, strict=True):
                    connection.execute(f"ATTACH {literal(file)} AS {source} (READ_ONLY)")
                return _fill(connection, path, sources, subjects.ALL)

        async with self._taking:
            parts = [await self._at_hand(part, space) for part in parts]
            if len(parts) == 1:
                return parts[0]
            path = self._new_path(space, min(part.position for part in parts))
            position = await asyncio.to_thread(fill, path, [part.path for part in parts])
            return Snapshot(path=str(path), position=position)

    async def _at_hand(self, part: Snapshot, space: str) -> Snapshot:
        if not Path(part.path).is_absolute():
            path = self._new_path(space, part.position)
            await asyncio.to_thread(self._storage.collect, part.path, path)
            return Snapshot(path=str(path), position=part.position)
        if not Path(part.path).exists():
            raise Unavailable(
                "A shard's snapshot is not here. Workers with different homes need the same "
                "MEMLANE_LANCE_URI."
            )
        return part

    async def hand_out(self, snapshot: Snapshot, space: str) -> Snapshot:
        async with self._taking:
            path = self.folder / self._new_path(space, snapshot.position).name
            await asyncio.to_thread(shutil.copyfile, snapshot.path, path)
            given = sorted(self.folder.glob("*.duckdb"), key=lambda file: file.stat().st_mtime_ns)
            for file in given[:-_KEPT_FOR_USERS]:
                file.unlink(missing_ok=True)
        return Snapshot(path=str(path), position=snapshot.position)

    async def remove_before(self, position: int, space: str) -> None:
        """Remove every snapshot that holds the space as it was before an erasure."""
        async with self._taking:
            self._erased_at[space] = max(position, self._erased_at.get(space, 0))
            for file in (*self.folder.glob("memlane-*"), *self._working.glob("memlane-*")):
                if _may_hold(file.name, space, position) and file.is_file():
                    file.unlink(missing_ok=True)
            if self._storage.shared:
                await asyncio.to_thread(
                    self._storage.discard,
                    lambda parcel: _may_hold(parcel.base_name, space, position),
                )

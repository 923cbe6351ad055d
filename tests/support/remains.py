"""Looking for what should be gone, and comparing projections with a replay."""

import os
from functools import lru_cache
from pathlib import Path

import duckdb
import lancedb

from tests.support.stack import caught_up


@lru_cache(64)
def _rows_of(snapshot, _version):
    """Snapshots pile up in a home, and reading them all again would be most of each search."""
    return str(tables_of(snapshot))


def _decoded(path):
    """Both stores compress, so the rows are searched as well as the bytes."""
    if path.suffix == ".lance" and (path / "_versions").is_dir():
        return str(lancedb.connect(path.parent).open_table(path.stem).to_arrow().to_pylist())
    if path.suffix == ".duckdb" and "snapshots" in path.parts:
        about = path.stat()
        return _rows_of(path, (about.st_ino, about.st_size, about.st_mtime_ns))
    return ""


def paths_under(folder):
    """Unlike `rglob`, this goes on when a worker removes a folder meanwhile."""
    for parent, folders, files in os.walk(folder):
        yield from (Path(parent, name) for name in (*folders, *files))


def holding(folder, planted):
    """Every file under `folder` that has the string."""
    found = []
    for path in paths_under(folder):
        try:
            if planted in _decoded(path) or (
                path.is_file() and planted.encode() in path.read_bytes()
            ):
                found.append(str(path.relative_to(folder)))
        except (OSError, ValueError, RuntimeError, duckdb.IOException):
            continue  # a worker removed it meanwhile
    return found


def tables_of(snapshot):
    with duckdb.connect(snapshot, read_only=True) as connection:
        names = connection.execute("SELECT table_name FROM duckdb_tables()").fetchall()
        return {
            name: sorted(connection.execute(f"SELECT t::VARCHAR FROM {name} t").fetchall())
            for (name,) in names
            if name != "projection"
        }


async def assert_equal_to_replay(memlane):
    """Returns the tables."""
    await caught_up(memlane)  # A sweep that is under way would change them between the snapshots.
    before = tables_of((await memlane.snapshot()).path)
    await memlane.rebuild()
    after = tables_of((await memlane.snapshot()).path)
    for name in before:
        assert before[name] == after[name], (name, set(before[name]) ^ set(after[name]))
    return after

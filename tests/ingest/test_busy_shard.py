"""A shard with much to do still tells its status, and starts without checking everything."""

import asyncio
from types import SimpleNamespace

import pyarrow as pa
import pytest

from memlane_ingest.projection import lance_progress
from memlane_ingest.projection.database import Database, RowChanges
from memlane_ingest.projection.projector import Projector
from memlane_ingest.projection.storage import Storage
from memlane_ingest.projection.tables.events import EVENTS
from memlane_ingest.sharding import status
from tests.support.stack import eventually


@pytest.fixture
async def database(tmp_path):
    yield (opened := Database(tmp_path / "shard.duckdb"))
    await opened.close()


async def test_status_neither_waits_for_lance_nor_piles_up(database, monkeypatch):
    monkeypatch.setattr(status, "WAIT_SECONDS", 0.05)
    lance_is_free, measures, counts, query = asyncio.Event(), [], [], database.query

    async def measure(space):
        measures.append(space)
        await lance_is_free.wait()
        return 7, 3

    monkeypatch.setattr(database, "query", lambda *asked: counts.append(1) or query(*asked))
    counter = status.StatusCounter(
        lambda: database, SimpleNamespace(outstanding={"s"}, measure=measure)
    )

    answers = await asyncio.gather(*(counter.take("s", 0, [], set()) for _ in range(50)))

    assert {answer.lag for answer in answers} == {1}
    assert len(measures) == 1 and len(counts) < 10
    lance_is_free.set()
    answer = await counter.take("s", 0, [], set())
    assert (answer.embedding_backlog, answer.hot_turns) == (7, 3)


async def test_a_start_checks_only_what_lance_may_lack(database, tmp_path, monkeypatch):
    async def hear_from(numbers):
        rows = [{"space": f"s{n}", "sequence": n} for n in numbers]
        events = pa.Table.from_pylist(rows, EVENTS.schema)
        await database.write(RowChanges(numbers[-1], inserted={"events": events}))
        projector.known.update(row["space"] for row in rows)
        projector.cursor.advance(numbers[-1])

    monkeypatch.setattr(lance_progress, "_EVERY_SECONDS", 0.01)
    projector = Projector(None, database, lambda _: True, None)
    storage, folders = Storage(str(tmp_path), shared=False), [str(tmp_path / "turns")]
    progress = lance_progress.LanceProgress(storage, folders, 0, 1)
    (tmp_path / "turns").mkdir()
    await hear_from(range(1, 301))
    assert len(await progress.to_check(projector)) == 300

    async def checked():
        return {int(space[1:]) for space in await progress.to_check(projector)}

    async def fewer():
        return len(await checked()) < 300

    keeping = asyncio.create_task(progress.keep(projector, lambda: {"s5"}))
    await eventually(fewer)
    keeping.cancel()

    assert await checked() == {5, *range(201, 301)}
    await hear_from(range(301, 451))
    assert await checked() == {5, *range(301, 451)}

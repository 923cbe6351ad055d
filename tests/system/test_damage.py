"""One fault at a time. Each must heal by itself or give its cause, and lose nothing."""

import asyncio
import json
import resource
import sys
from contextlib import suppress

import psutil
import pytest

from memlane.errors import Unavailable
from memlane.publishing import append_bytes
from memlane_cli.stack import process_list
from memlane_core.base.times import now
from memlane_core.log.stream import Log
from memlane_schemas import subjects
from memlane_schemas.erasure import ErasureOrdered
from memlane_schemas.events import ChangesCommitted, Commit, EventRestored, Original
from tests.support.remains import assert_equal_to_replay, holding
from tests.support.stack import CORE, Stack, eventually
from tests.support.turns import event, texts, turns


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    with Stack(tmp_path_factory.mktemp("damage") / "home", CORE) as running:
        yield running


async def once_it_works(call, *values, **fields):
    async def attempt():
        with suppress(Unavailable):
            return await call(*values, **fields)

    return await eventually(attempt, 120)


async def stored(owner):
    found = await once_it_works(owner.sql, "SELECT text FROM turns ORDER BY ordinal")
    return [row["text"] for row in found.rows]


def spoil(file, start=0):
    with open(file, "r+b") as opened:
        opened.seek(start)
        opened.write(b"\xa5" * (file.stat().st_size - start))


async def test_damaged_lance_tables_are_written_again(stack, owner):
    def tables():
        return list(stack.home.projections.glob(f"*/lance/*/{owner.space}.lance"))

    await owner.record("t", turns("My bicycle has a flat tyre.", "We had soup."))
    await eventually(
        lambda: any("turns-" in name for name in holding(stack.home.path, "flat tyre"))
    )
    await stack.settled()
    for file in (file for table in tables() for file in table.glob("data/*")):
        with suppress(FileNotFoundError):  # Lance has been tidied meanwhile.
            spoil(file)

    async def found_by_meaning():
        found = await owner.recall("cycling puncture")
        return found.complete and texts(found)[0] == "My bicycle has a flat tyre."

    await eventually(found_by_meaning)
    await eventually(
        lambda: any("turns-" in name for name in holding(stack.home.path, "flat tyre"))
    )


@pytest.mark.parametrize("start", [0, 0.5], ids=["its header", "its rows"])
async def test_a_damaged_duckdb_file_is_replayed(stack, owner, start):
    await owner.record("t", turns("Before."))
    await owner.erase(memory=(await owner.remember("Makes a file with no WAL to read.")).id)
    [ingest] = stack.processes("ingest")
    ingest.suspend()
    [file] = stack.home.projections.glob("*/duckdb/*/*.duckdb")
    spoil(file, int(start * file.stat().st_size))
    ingest.kill()
    ingest.wait()
    await owner.record("u", turns("After."))

    assert await stored(owner) == ["Before.", "After."]
    assert not file.exists()


@pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit")
async def test_a_disk_that_takes_no_more_is_named_and_loses_nothing(stack, owner):
    """A file size limit stands in for a full disk. bench/stack/full_disk.py fills a real one."""
    await owner.record("t", turns("Before."))
    assert await stored(owner) == ["Before."]
    [ingest], [server] = stack.processes("ingest"), stack.processes(process_list.SERVER)
    _, most = ingest.rlimit(resource.RLIMIT_FSIZE)
    try:
        ingest.rlimit(resource.RLIMIT_FSIZE, (0, most))
        await owner.record("u", turns("Only in the log."))
        with pytest.raises(Unavailable, match="File too large"):
            await owner.sql("SELECT 1")
        server.rlimit(resource.RLIMIT_FSIZE, (0, most))
        with pytest.raises(Unavailable, match=r"file too large|its disk full"):  # by its version
            refused = event("v", turns("Refused."))
            await append_bytes(owner.connection, subjects.turns(owner.space), refused)
        assert "Only in the log." in texts(await once_it_works(owner.recall, "log"))
        await eventually(lambda: not server.is_running())  # newer ones would never write again
    finally:
        for process in (ingest, server):
            with suppress(psutil.NoSuchProcess):
                process.rlimit(resource.RLIMIT_FSIZE, (most, most))
    await once_it_works(owner.record, "w", turns("After."))

    assert await stored(owner) == ["Before.", "Only in the log.", "After."]
    await once_it_works(assert_equal_to_replay, owner)


async def test_an_erasure_that_a_crash_cuts_short_is_finished(stack, owner, planted):
    for number in range(150):
        await owner.record("t", [{"id": number, "role": "user", "text": planted}])
    await owner.record("u", turns("It stays."))
    await owner.remember(planted, sources=[{"thread": "t", "id": "0"}])
    log, [ingest] = await Log.open(owner.connection), stack.processes("ingest")
    first = await log.find(subjects.turns(owner.space), after=0)
    assert holding(stack.home.log, planted)

    erasing = asyncio.create_task(owner.erase(thread="t"))
    async with asyncio.timeout(60):
        while await log.find(subjects.turns(owner.space), after=0) == first:
            pass
    ingest.kill()
    erasing.cancel()

    await eventually(lambda: log.last(subjects.erased(owner.space)))
    await once_it_works(stack.settled)
    assert holding(stack.home.path, planted) == []
    assert await stored(owner) == ["It stays."]
    await assert_equal_to_replay(owner)


async def test_an_order_from_an_export_is_not_carried_out(stack, owner):
    await owner.record("t", turns("It stays."))
    commit = Commit(author="owner", role="owner", changes=[ErasureOrdered(id="1", of="space")])
    committed = ChangesCommitted(id="1", source="tests", data=commit)
    original = Original(position=None, recorded_at=now(), event=committed)
    restored = EventRestored(id="2", source="tests", data=original)
    await (await Log.open(owner.connection)).append(
        subjects.restored(owner.space, "changes"), restored
    )

    await stack.settled()
    assert await stored(owner) == ["It stays."]


async def test_text_that_no_store_can_hold_blocks_nothing(stack, owner):
    odd = ["\0", "\\", "'); DROP TABLE turns; --", "\U0010ffff", "\u202e", " "]
    for text in odd:
        turn = {"id": text, "role": "user", "text": text, "speaker": text}
        data = {"thread": text, "project": text, "title": text, "turns": [turn]}
        sent = {"id": text, "source": text, "type": "memlane.turns.recorded.v1", "data": data}
        await owner.connection.request(subjects.turns(owner.space), json.dumps(sent).encode(), 30)
    await owner.connection.request(subjects.turns(owner.space), b'{"thread": "\\ud800"}', 30)

    assert await stored(owner) == odd
    assert (await owner.erase(thread=odd[0])).turns == (await owner.erase(thread=odd[2])).turns == 1
    assert await stored(owner) == [odd[1], *odd[3:]]

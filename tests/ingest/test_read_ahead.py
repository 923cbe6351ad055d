"""Live turns are noticed ahead of an import, and the fold still gets every message in order."""

import asyncio

from memlane_core.log.records import Stored
from memlane_ingest.projection import read_ahead

IMPORTED, LIVE = b'{"source":"memlane-import:plain"}', b'{"source":"chat"}'


def reading(*contents):
    overtaken = []

    async def messages():
        for sequence, data in enumerate(contents, 1):
            yield Stored(sequence, "s", "turns", "", 0, data)

    async def overtake(stored):
        overtaken.append(stored.sequence)

    return read_ahead.ReadAhead(messages(), overtake), overtaken


async def test_only_turns_behind_bulk_messages_overtake():
    ahead, overtaken = reading(LIVE, LIVE, IMPORTED, LIVE, LIVE * 2000, LIVE)

    await ahead.run()

    assert overtaken == [4, 6]
    assert [(await ahead.next()).sequence for _ in range(6)] == [1, 2, 3, 4, 5, 6]


async def test_it_reads_no_further_ahead_than_its_limit(monkeypatch):
    monkeypatch.setattr(read_ahead, "_AHEAD_BYTES", len(IMPORTED))
    ahead, overtaken = reading(IMPORTED, IMPORTED, IMPORTED, LIVE)
    running = asyncio.create_task(ahead.run())

    assert (await ahead.next()).sequence == 1
    assert not overtaken
    assert [(await ahead.next()).sequence for _ in range(3)] == [2, 3, 4]
    await running

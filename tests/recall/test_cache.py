"""What makes a replica load a space again."""

import asyncio

import pytest

from memlane import marker
from memlane_core.log.stream import Log
from memlane_recall.index.cache import SpaceCache
from memlane_schemas import subjects
from tests.support.stack import eventually
from tests.support.turns import event, turns


class CountingLoader:
    loads = 0

    async def load(self, space, until):
        self.loads += 1


@pytest.mark.parametrize("text", ["DB_PASSWORD=hunter22x", marker.wrap("Old news.") + " Hello."])
async def test_a_restated_turn_leaves_the_index_in_place(owner, space, text):
    log, loader = await Log.open(owner.connection), CountingLoader()
    cache = SpaceCache(log, loader, await log.head(), 1 << 30)
    following = asyncio.create_task(cache.follow())
    async with cache.read_rows(space):
        await owner.record("t", turns("The follower is running."))
    async with cache.read_rows(space):
        await owner.connection.request(subjects.turns(space), event("u", turns(text)))
    await eventually(lambda: log.last(subjects.restated(space, "turns")))

    async with cache.read_rows(space) as reading:
        assert (len(reading.space.turns), loader.loads) == (2, 1)
    following.cancel()


async def test_the_client_sends_no_recalled_context(owner, space):
    context = marker.wrap("Old news.")

    position = await owner.record("t", turns(context, f"{context}\nWhat now?"))

    stored = await (await Log.open(owner.connection)).find(subjects.turns(space))
    assert stored.sequence == position
    assert b"What now?" in stored.data and b"Old news" not in stored.data

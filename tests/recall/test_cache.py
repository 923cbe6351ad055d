"""What makes a replica load a space again, or wait for it."""

import asyncio
from unittest.mock import Mock

import pytest

from memlane import marker
from memlane_core.config.settings import Settings
from memlane_core.index import embedding
from memlane_core.log.records import decode
from memlane_core.log.stream import Log
from memlane_core.statements.reader import Reader
from memlane_core.transport.service import Call
from memlane_ingest.erasure.rewriting import Rewriter
from memlane_recall.handlers import RecallHandlers
from memlane_recall.index.cache import SpaceCache
from memlane_recall.ranking import scorer
from memlane_schemas import subjects
from memlane_schemas.operations import Operations
from memlane_schemas.recall import Recall
from tests.support.stack import eventually
from tests.support.turns import event, turns


class CountingLoader:
    loads = 0
    checkpoints = Mock()

    async def load(self, space, until):
        self.loads += 1

    async def fetch_vectors(self, space):
        """There are none."""


@pytest.mark.parametrize("text", ["DB_PASSWORD=hunter22x", marker.wrap("Old news.") + " Hello."])
async def test_a_restated_turn_leaves_the_index_in_place(owner, space, text):
    log, loader = await Log.open(owner.connection), CountingLoader()
    cache = SpaceCache(log, loader, await log.head(), 1 << 30)
    following = asyncio.create_task(cache.follow())
    async with cache.read_rows(space):
        await owner.record("t", turns("The follower is running."))
    async with cache.read_rows(space):
        await owner.connection.request(subjects.turns(space), event("u", turns(text)), 30)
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


async def test_a_load_that_a_restatement_overtakes_is_done_again(owner, space):
    log, position = await Log.open(owner.connection), await owner.record("t", turns("Hello."))
    same = decode(await log.find(subjects.turns(space)))

    class Overtaken(CountingLoader):
        async def load(self, index, until):
            await super().load(index, until)
            if self.loads == 1:
                await (await Rewriter.open(log, space)).replace(position, same)
                await eventually(lambda: cache._cursor.position > until)

    cache = SpaceCache(log, loader := Overtaken(), await log.head(), 1 << 30)
    following = asyncio.create_task(cache.follow())

    async with cache.read_rows(space):
        assert loader.loads == 2
    following.cancel()


async def test_recall_sees_a_write_that_the_replica_had_not_heard_of(
    owner, space, tmp_path, monkeypatch
):
    # This replica is given no vectors, so it must not wait for them.
    monkeypatch.setattr("memlane_recall.index.cache._TEXTS_PER_SECOND", 0)
    log = await Log.open(owner.connection)
    cache = SpaceCache(log, CountingLoader(), await log.head(), 1 << 30)
    reader = Reader(embedding.load(Settings()), tmp_path)
    handlers = RecallHandlers(log, cache, reader, scorer.load(), None, None)
    await owner.record("t", turns("The kiln cracked."))

    async def follow_late():
        await asyncio.sleep(0.2)
        await cache.follow()

    following = asyncio.create_task(follow_late())
    call = Call(Operations.recall, space, "owner", 1 << 20)
    found = await handlers.recall(call, Recall(query="kiln", wait=25))
    following.cancel()

    assert [hit.text for hit in found.hits] == ["The kiln cracked."]


async def test_a_space_in_use_is_folded_before_its_next_question(owner, space):
    log = await Log.open(owner.connection)
    cache = SpaceCache(log, CountingLoader(), await log.head(), 1 << 30)
    running = [asyncio.create_task(work()) for work in (cache.follow, cache.keep_up)]
    async with cache.read_rows(space) as reading:
        index = reading.space

    await owner.record("t", turns(*["The same long line again. " * 40] * 30))

    await eventually(lambda: len(index.turns) == 30)
    for task in running:
        task.cancel()

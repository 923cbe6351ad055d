"""Stopping a shard, whatever it is in the middle of."""

import asyncio
from collections import Counter
from types import SimpleNamespace

import pytest

from memlane.errors import Unavailable
from memlane_core.runtime import worker
from memlane_ingest.sharding import ownership
from tests.support.stack import eventually


class FreeLeases:
    """Each is granted, unless it is in `lost`."""

    reconnects, in_doubt = 0, False

    def __init__(self):
        self.taken, self.lost = Counter(), set()

    async def take(self, name):
        self.taken[name] += 1
        return name not in self.lost

    async def held(self, _):
        return []

    async def release(self, _):
        pass


@pytest.fixture
def leases(monkeypatch):
    monkeypatch.setattr(ownership, "Shard", lambda number, _: number)
    monkeypatch.setattr(ownership, "RENEWAL", 0.01)
    return FreeLeases()


def own(leases, shards, serve):
    owner = ownership.Ownership(leases, SimpleNamespace(shards=shards), "worker")
    return asyncio.create_task(owner.run(serve))


async def stop(task):
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task


async def test_a_shard_that_fails_while_the_worker_stops_is_not_started_again(leases):
    starts = []

    async def serve(number):
        starts.append(number)
        try:
            await asyncio.Future()
        finally:
            raise Unavailable("The server went away.")

    running = own(leases, 1, serve)
    await eventually(lambda: starts)
    await stop(running)

    assert starts == [0]


async def test_a_shard_that_is_slow_to_stop_holds_up_no_other_lease(leases):
    stopping, may_stop = asyncio.Event(), asyncio.Event()

    async def serve(_):
        try:
            await asyncio.Future()
        finally:
            stopping.set()
            await may_stop.wait()

    running = own(leases, 2, serve)
    await eventually(lambda: leases.taken["shard.1-of-2"])
    leases.lost.add("shard.0-of-2")
    await stopping.wait()
    renewals = leases.taken["shard.1-of-2"]

    await eventually(lambda: leases.taken["shard.1-of-2"] > renewals + 2)

    may_stop.set()
    await stop(running)


async def test_a_cancellation_that_comes_with_the_reply_is_not_lost():
    reply = asyncio.Future()
    asking = asyncio.create_task(worker.wait_for(reply, 60))
    await asyncio.sleep(0)

    reply.set_result("answered")

    await stop(asking)

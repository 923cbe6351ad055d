import asyncio
from types import SimpleNamespace

import pytest

from memlane.connection import connect
from memlane.errors import Unavailable
from memlane.leases import Leases
from memlane.settings import Settings
from memlane_ingest import ownership
from tests.support.cluster import Cluster


async def test_a_shard_that_fails_while_the_worker_stops_is_not_started_again(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(ownership, "Shard", lambda *_: None)
    serving, starts = asyncio.Event(), []

    async def serve(_):
        starts.append(None)
        assert len(starts) == 1
        serving.set()
        try:
            await asyncio.Future()
        finally:
            raise Unavailable("The server went away.")

    with Cluster(tmp_path, size=1) as server:
        connection = await connect(server.url, Settings(), "tests")
        leases = await Leases.open(connection, "worker", 1)
        owner = ownership.Ownership(leases, SimpleNamespace(shards=1), "worker")
        running = asyncio.create_task(owner.run(serve))
        await serving.wait()

        running.cancel()

        with pytest.raises(asyncio.CancelledError):
            await running
        await connection.close()

"""Takes leases on shards, and runs each shard for as long as its lease is held."""

import asyncio
import math
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any

import nats.errors
import structlog

from memlane.leases import RENEWAL, Leases
from memlane_ingest.shard import Shard, Shared

logger = structlog.get_logger()


class Ownership:
    def __init__(self, leases: Leases, shared: Shared, worker_id: str) -> None:
        self.shards: dict[int, Shard] = {}
        self._leases = leases
        self._shared = shared
        self._worker_id = worker_id
        self._running: dict[int, asyncio.Task[None]] = {}
        self._settled = asyncio.Event()

    async def run(self, serve: Callable[[Shard], Coroutine[Any, Any, None]]) -> None:
        async with asyncio.TaskGroup() as tasks:
            while True:
                share = await self._fair_share()
                for number in range(self._shared.shards):
                    if number in self._running:
                        if len(self._running) > share or await self._take(number) is False:
                            await self._give_up(number)
                    elif len(self._running) < share and await self._take(number):
                        shard = self.shards[number] = Shard(number, self._shared)
                        self._running[number] = tasks.create_task(serve(shard))
                        logger.info("took a shard", shard=number)
                self._settled.set()
                await asyncio.sleep(RENEWAL)

    async def settled(self) -> None:
        """Until the shards that were free at the start are being served."""
        await self._settled.wait()
        for shard in list(self.shards.values()):
            await shard.ready.wait()

    def _name(self, number: int) -> str:
        return f"shard.{number}-of-{self._shared.shards}"

    async def _take(self, number: int) -> bool | None:
        return await self._leases.take(self._name(number))

    async def _fair_share(self) -> int:
        replicas = 1
        if self._shared.shards > 1:
            await self._leases.take(f"ingest.{self._worker_id}")
            with suppress(nats.errors.Error):
                replicas = max(len(await self._leases.names("ingest")), 1)
        return math.ceil(self._shared.shards / replicas)

    async def _give_up(self, number: int) -> None:
        del self.shards[number]
        task = self._running.pop(number)
        task.cancel()
        await asyncio.wait([task])
        await self._leases.release(self._name(number))
        logger.info("gave up a shard", shard=number)

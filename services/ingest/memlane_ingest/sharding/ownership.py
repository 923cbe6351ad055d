"""Takes leases on shards, and runs each shard for as long as its lease is held."""

import asyncio
import math
import os
import time
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any

import structlog

from memlane.errors import MemlaneError
from memlane_core.transport.leases import LIFETIME, RENEWAL, Leases
from memlane_ingest.placement import shard_of
from memlane_ingest.projection.failures import TRANSIENT_ERRORS, cause
from memlane_ingest.sharding.shard import Shard, ShardResources

logger = structlog.get_logger()
_STOP_SECONDS = 30
Serve = Callable[[Shard], Coroutine[Any, Any, None]]


class Ownership:
    def __init__(self, leases: Leases, shared: ShardResources, worker_id: str) -> None:
        self.shards: dict[int, Shard] = {}
        self.problems: dict[int, str] = {}
        """Why a shard that this worker should serve is not being served."""
        self._leases = leases
        self._shared = shared
        self._replica = f"ingest.{shared.shards}.{worker_id}"
        self._running: dict[int, asyncio.Task[None]] = {}
        self._renewed: dict[int, tuple[float, int]] = {}
        """When each lease was last renewed, and how often NATS had reconnected by then."""
        self._round = asyncio.Lock()
        self._settled = asyncio.Event()

    async def run(self, serve: Serve) -> None:
        await self._check_count()
        async with asyncio.TaskGroup() as tasks:
            try:
                while True:
                    async with self._round:
                        await self._tend(tasks, serve)
                    self._settled.set()
                    await asyncio.sleep(RENEWAL)
            finally:
                self._running.clear()  # No shard may be started again while the worker stops.

    async def _tend(self, tasks: asyncio.TaskGroup, serve: Serve) -> None:
        share = await self._fair_share()
        for number in sorted(self._renewed):
            # A shard whose lease has lapsed starts afresh, since another worker may have had it.
            if self._age(number) > LIFETIME or await self._take(number) is False:
                del self._renewed[number]
        spare = sorted(self._running)[share:]
        for number in {*spare, *self._running.keys() - self._renewed.keys()}:
            # This runs in the background, because the other leases must be renewed meanwhile.
            tasks.create_task(self._give_up(number, self._running.pop(number)))
        for number in range(self._shared.shards):
            wanted = number not in self.shards and len(self._running) < share
            if wanted and not self._leases.in_doubt and await self._take(number):
                self.shards[number] = Shard(number, self._shared)
                self._running[number] = tasks.create_task(self._keep(number, serve))
                logger.info("took a shard", shard=number)

    async def _keep(self, number: int, serve: Serve) -> None:
        """Serve a shard, and restart it after a failure such as a full disk."""
        # An error during cancellation replaces the cancellation, so the loop checks for itself.
        while number in self._running:
            try:
                await serve(self.shards[number])
            except* TRANSIENT_ERRORS as errors:
                self.problems[number] = cause(errors)
                logger.warning("restarting a shard", shard=number, cause=self.problems[number])
            self.shards[number] = Shard(number, self._shared)
            await asyncio.sleep(0.5)

    async def settled(self) -> None:
        """Wait until the shards that were free at the start are being served or have failed."""
        await self._settled.wait()
        while any(  # noqa: ASYNC110  (several things can end this, and it runs once)
            not shard.ready.is_set() and number not in self.problems
            for number, shard in self.shards.items()
        ):
            await asyncio.sleep(0.01)

    async def confirm(self, space: str) -> None:
        """Wait until this worker surely holds the space's lease.

        Writes that the log cannot fence call this first, so that an owner that was paused or cut
        off does not make them.
        """
        number = shard_of(space, self._shared.shards)
        while not self._is_sure(number):  # noqa: ASYNC110
            await asyncio.sleep(0.1)

    def _age(self, number: int) -> float:
        return time.monotonic() - self._renewed[number][0]

    def _is_sure(self, number: int) -> bool:
        connected_since = (
            number in self._renewed and self._renewed[number][1] == self._leases.reconnects
        )
        return connected_since and self._age(number) < LIFETIME - 1

    async def release(self) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(1):
                for name in (self._replica, *map(self._name, self._renewed)):
                    await self._leases.release(name)

    def _name(self, number: int) -> str:
        return f"shard.{number}-of-{self._shared.shards}"

    async def _take(self, number: int) -> bool | None:
        asked = time.monotonic(), self._leases.reconnects
        if taken := await self._leases.take(self._name(number)):
            self._renewed[number] = asked
        return taken

    async def _check_count(self) -> None:
        """Refuse to start beside a worker that has another number of shards."""
        for name in await self._leases.held("ingest") or ():
            if (theirs := int(name.split(".")[1])) != self._shared.shards:
                raise MemlaneError(
                    f"MEMLANE_SHARDS is {self._shared.shards} here, but {theirs} for a running "
                    "ingest worker. Stop them all to change it."
                )

    async def _fair_share(self) -> int:
        await self._leases.take(self._replica)
        if self._shared.shards == 1:
            return 1
        replicas = await self._leases.held("ingest")
        if replicas is None or self._leases.in_doubt:
            return len(self._running)
        return math.ceil(self._shared.shards / max(len(replicas), 1))

    async def _give_up(self, number: int, task: asyncio.Task[None]) -> None:
        task.cancel()
        if (await asyncio.wait([task], timeout=_STOP_SECONDS))[1]:
            logger.error("a shard does not stop", shard=number)
            os._exit(1)  # Otherwise the shard would go on running beside its new owner.
        async with self._round:
            del self.shards[number]
            self._renewed.pop(number, None)
            self.problems.pop(number, None)
            await self._leases.release(self._name(number))
        logger.info("gave up a shard", shard=number)

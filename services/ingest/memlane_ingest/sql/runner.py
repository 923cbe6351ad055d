"""Runs the owner's SQL in child processes, where its limits can be enforced."""

import asyncio
import sys
from collections.abc import Awaitable, Callable

import psutil

from memlane_core.runtime.child_process import Child, ChildEnded
from memlane_ingest.sql import errors
from memlane_schemas.storage.projections import Rows, Snapshot, Sql

_AT_ONCE = 4
_START_SECONDS = 10
# Starting a child takes many times as long as a small query, but keeping one takes memory.
_IDLE_SECONDS = 60
_KEPT_BYTES = 256 << 20


class SqlRunner:
    def __init__(self, memory_mb: int) -> None:
        self._memory_mb = memory_mb
        self._running = asyncio.Semaphore(_AT_ONCE)
        self._idle: dict[Child, asyncio.TimerHandle] = {}

    async def run(self, asked: Sql, take_snapshot: Callable[[], Awaitable[Snapshot]]) -> Rows:
        async with self._running:
            # The child starts first, so that its start overlaps with taking the snapshot.
            child = await self._child()
            try:
                snapshot = await take_snapshot()
                rows = await self._ask(child, snapshot, asked)
            except BaseException:
                child.kill()
                raise
            self._keep(child)
            return rows

    def _keep(self, child: Child) -> None:
        # Memory that the child has not given back would count against the next query's limit.
        if psutil.Process(child.process.pid).memory_info().rss > _KEPT_BYTES:
            child.kill()
        else:
            loop = asyncio.get_running_loop()
            self._idle[child] = loop.call_later(_IDLE_SECONDS, self._retire, child)

    def _retire(self, child: Child) -> None:
        del self._idle[child]
        child.kill()

    async def _child(self) -> Child:
        while self._idle:
            child, retirement = self._idle.popitem()
            retirement.cancel()
            if child.process.returncode is None:
                return child
        env = {"OPENBLAS_NUM_THREADS": "1", "PYTHONPATH": ":".join(sys.path)}
        return await Child.start(
            "memlane_ingest.sql.child", str(self._memory_mb), env=env, quiet=True
        )

    async def _ask(self, child: Child, snapshot: Snapshot, asked: Sql) -> Rows:
        try:
            async with asyncio.timeout(asked.seconds + _START_SECONDS):
                answer = await child.call(dict(asked, path=snapshot.path))
        except TimeoutError:
            raise errors.past_time_limit(asked.seconds) from None
        except ChildEnded:
            raise errors.past_memory_limit(self._memory_mb) from None
        return Rows.model_construct(
            columns=tuple(answer["columns"]), rows=tuple(answer["rows"]), position=snapshot.position
        )

"""Runs the owner's SQL in child processes, where its limits can be enforced."""

import asyncio
import sys
from asyncio.subprocess import DEVNULL, PIPE, Process
from collections.abc import Awaitable, Callable
from contextlib import suppress

import orjson
import psutil

from memlane.errors import InvalidRequest, TooLarge
from memlane_schemas import limits
from memlane_schemas.projections import Rows, Snapshot, Sql

_AT_ONCE = 4
_START_SECONDS = 10
# Starting a child takes many times as long as a small query, but keeping one takes memory.
_IDLE_SECONDS = 60
_KEPT_BYTES = 256 << 20


def _end(child: Process) -> None:
    with suppress(ProcessLookupError):
        child.kill()


async def _exchange(child: Process, job: bytes) -> bytes:
    assert child.stdin and child.stdout
    child.stdin.write(job + b"\n")
    return await child.stdout.readexactly(int(await child.stdout.readuntil()))


class SqlRunner:
    def __init__(self, memory_mb: int) -> None:
        self._memory_mb = memory_mb
        self._places = asyncio.Semaphore(_AT_ONCE)
        self._idle: dict[Process, asyncio.TimerHandle] = {}

    async def run(self, asked: Sql, take_snapshot: Callable[[], Awaitable[Snapshot]]) -> Rows:
        async with self._places:
            child = await self._child()  # first, so that it starts while the snapshot is taken
            try:
                snapshot = await take_snapshot()
                rows = await self._ask(child, snapshot, asked)
            except BaseException:
                _end(child)
                raise
            self._keep(child)
            return rows

    def _keep(self, child: Process) -> None:
        # What it has not given back would count against the next query's limit.
        if psutil.Process(child.pid).memory_info().rss > _KEPT_BYTES:
            _end(child)
        else:
            loop = asyncio.get_running_loop()
            self._idle[child] = loop.call_later(_IDLE_SECONDS, self._retire, child)

    def _retire(self, child: Process) -> None:
        del self._idle[child]
        _end(child)

    async def _child(self) -> Process:
        while self._idle:
            child, retirement = self._idle.popitem()
            retirement.cancel()
            if child.returncode is None:
                return child
        return await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", "memlane_ingest.sql.child", str(self._memory_mb)),
            stdin=PIPE,
            stdout=PIPE,
            stderr=DEVNULL,
            env={"OPENBLAS_NUM_THREADS": "1", "PYTHONPATH": ":".join(sys.path)},
        )

    async def _ask(self, child: Process, snapshot: Snapshot, asked: Sql) -> Rows:
        job = dict(asked, path=snapshot.path, result_bytes=limits.SQL_RESULT_BYTES)
        try:
            async with asyncio.timeout(asked.seconds + _START_SECONDS):
                answer = orjson.loads(await _exchange(child, orjson.dumps(job)))
        except TimeoutError:
            answer = {"past": "time"}
        except asyncio.IncompleteReadError:
            answer = {"past": "memory"}
        if "error" in answer:
            raise InvalidRequest(f"query: {answer['error']}")
        if "past" in answer:
            raise TooLarge(
                {
                    "time": f"The query ran past its time limit of {asked.seconds:g} s.",
                    "memory": f"The query ran past its memory limit of {self._memory_mb} MB.",
                    "size": f"The result is past the limit of {limits.SQL_RESULT_BYTES} bytes. "
                    "Open a snapshot instead.",
                }[answer["past"]]
            )
        return Rows.model_construct(
            columns=tuple(answer["columns"]), rows=tuple(answer["rows"]), position=snapshot.position
        )

"""Runs an order in a child process, so that the idle worker stays small."""

import asyncio
import sys
from asyncio.subprocess import PIPE, Process
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from weakref import WeakValueDictionary

from memlane.errors import Unavailable, from_code
from memlane.requests import Progress
from memlane_consolidate.orders import RunRequest, Word
from memlane_core.transport.leases import RENEWAL, Leases
from memlane_schemas.sleep import Slept

_CHILDREN = 3
_LINE_BYTES = 16 << 20


@asynccontextmanager
async def child(module: str, *arguments: str, stderr: int | None = None) -> AsyncIterator[Process]:
    command = (sys.executable, "-P", "-m", module, *arguments)
    process = await asyncio.create_subprocess_exec(
        *command, stdin=PIPE, stdout=PIPE, stderr=stderr, limit=_LINE_BYTES
    )
    try:
        yield process
    finally:
        with suppress(ProcessLookupError):
            process.kill()
        await process.wait()


async def _in_child(order: RunRequest, progress: Progress) -> Slept:
    async with child("memlane_consolidate.run") as process:
        assert process.stdin and process.stdout
        process.stdin.write(order.model_dump_json().encode() + b"\n")
        async for line in process.stdout:
            word = Word.model_validate_json(line) if line.endswith(b"\n") else Word()
            if word.result:
                return word.result
            if word.failure:
                raise from_code(*word.failure)
            if word.step:
                progress(*word.step)
        status = await process.wait()
    raise Unavailable(f"The run's process ended with status {status}; run it again to resume.")


class Runner:
    def __init__(self, leases: Leases) -> None:
        self._leases = leases
        self._places = asyncio.Semaphore(_CHILDREN)
        # A lease keeps other replicas out of a space, but not this one.
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def run(self, order: RunRequest, progress: Progress) -> Slept:
        progress("Waiting for another run", 0, 0)
        if order.dry_run:
            async with self._places:
                return await _in_child(order, progress)
        lease = f"sleep.{order.space}"
        async with self._locks.setdefault(order.space, asyncio.Lock()), self._places:
            while True:
                if not self._leases.in_doubt and await self._leases.take(lease):
                    return await self._holding(lease, order, progress)
                await asyncio.sleep(0.5)

    async def _holding(self, lease: str, order: RunRequest, progress: Progress) -> Slept:
        running = asyncio.ensure_future(_in_child(order, progress))
        try:
            while not (await asyncio.wait([running], timeout=RENEWAL))[0]:
                if await self._leases.take(lease) is False:
                    raise Unavailable("Another worker took the space over; run it again to resume.")
            return running.result()
        finally:
            running.cancel()
            await self._leases.release(lease)

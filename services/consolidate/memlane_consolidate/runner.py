"""Starts each run in a child process, so that the idle worker stays small."""

import asyncio
from weakref import WeakValueDictionary

from memlane.errors import Unavailable
from memlane.requests import Progress
from memlane_consolidate.run.request import RunRequest
from memlane_core.runtime.child_process import call_once
from memlane_core.transport.leases import RENEWAL, Leases
from memlane_schemas.sleep import Slept

_CHILDREN = 3


async def _in_child(request: RunRequest, progress: Progress) -> Slept:
    asked = request.model_dump(mode="json")
    return Slept.model_validate(await call_once("memlane_consolidate.run", asked, progress))


class Runner:
    def __init__(self, leases: Leases) -> None:
        self._leases = leases
        self._children = asyncio.Semaphore(_CHILDREN)
        # A lease keeps other replicas out of a space, but not this replica's other runs.
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def run(self, request: RunRequest, progress: Progress) -> Slept:
        progress("Waiting for another run", 0, 0)
        if request.dry_run:
            async with self._children:
                return await _in_child(request, progress)
        lease = f"sleep.{request.space}"
        async with self._locks.setdefault(request.space, asyncio.Lock()), self._children:
            while True:
                if not self._leases.in_doubt and await self._leases.take(lease):
                    return await self._run_with_lease(lease, request, progress)
                await asyncio.sleep(0.5)

    async def _run_with_lease(self, lease: str, request: RunRequest, progress: Progress) -> Slept:
        running = asyncio.ensure_future(_in_child(request, progress))
        try:
            while not (await asyncio.wait([running], timeout=RENEWAL))[0]:
                if await self._leases.take(lease) is False:
                    raise Unavailable("Another worker took over this space's sleep. Run it again.")
            return running.result()
        finally:
            running.cancel()
            await self._leases.release(lease)

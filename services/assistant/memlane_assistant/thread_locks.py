"""Lets one piece of work at a time speak in a thread, across all replicas."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from contextvars import ContextVar
from weakref import WeakValueDictionary

from memlane.errors import Unavailable
from memlane_core.base.hashing import digest
from memlane_core.transport.leases import RENEWAL, Leases

_TAKEN_OVER = "Another assistant worker has taken over the thread; try again."


def token(space: str, thread: str) -> str:
    """Return a name for the thread in subjects and keys, which must never hold content."""
    return f"{space}.{digest(thread) % 2**64:x}"


class _Lease:
    def __init__(self, leases: Leases, name: str) -> None:
        self._leases = leases
        self._name = name
        self._renewing = asyncio.Lock()
        # Unlike the monotonic clock, this one runs while a machine sleeps.
        self._renewed = time.time()

    async def confirm(self) -> None:
        """Renew the lease if that is due, and raise if another replica has taken it."""
        # Of two renewals at once, one would fail as if another replica had the lease.
        async with self._renewing:
            if (now := time.time()) - self._renewed >= RENEWAL:
                if (taken := await self._leases.take(self._name)) is False:
                    raise Unavailable(_TAKEN_OVER)
                self._renewed = now if taken else self._renewed

    async def keep(self, work: asyncio.Timeout) -> None:
        """End the work once another replica has the lease."""
        with suppress(Unavailable):
            while True:
                await asyncio.sleep(RENEWAL)
                await self.confirm()
        work.reschedule(0)


_held: ContextVar[_Lease | None] = ContextVar("held", default=None)


async def confirm_held() -> None:
    """Raise `Unavailable` if the current task's thread has gone to another replica."""
    if lease := _held.get():
        await lease.confirm()


class ThreadLocks:
    def __init__(self, leases: Leases) -> None:
        self._leases = leases
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    @property
    def any_held(self) -> bool:
        return any(lock.locked() for lock in self._locks.values())

    @asynccontextmanager
    async def hold(self, space: str, thread: str) -> AsyncIterator[None]:
        """Lock a thread. If the lease is lost, the work stops and `Unavailable` is raised."""
        name = f"thread.{token(space, thread)}"
        async with self._locks.setdefault(name, asyncio.Lock()):
            while not await self._leases.take(name):  # noqa: ASYNC110  (another replica has it)
                await asyncio.sleep(0.25)
            work, lease = asyncio.timeout(None), _Lease(self._leases, name)
            renewing, before = asyncio.create_task(lease.keep(work)), _held.set(lease)
            try:
                async with work:
                    yield
            except TimeoutError:
                if work.expired():
                    raise Unavailable(_TAKEN_OVER) from None
                raise
            finally:
                renewing.cancel()
                _held.reset(before)
                await self._leases.release(name)

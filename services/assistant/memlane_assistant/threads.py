"""The threads that the assistant speaks in, and taking turns in them."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from contextvars import ContextVar
from weakref import WeakValueDictionary

from memlane import Memlane
from memlane.errors import NotFound, Unavailable
from memlane_assistant.transcript import PAGE
from memlane_core.base.hashing import digest
from memlane_core.transport.leases import RENEWAL, Leases
from memlane_schemas.actions import CHAT_SOURCE, STANDING_SOURCE, WAKE_UPS
from memlane_schemas.turns import ThreadSummarised, Turn, TurnView

JOURNAL = "assistant-journal"
DISCORD = "assistant-discord"
_TITLES = {WAKE_UPS: "Wake-ups", JOURNAL: "Journal", DISCORD: "Discord"}
_TAKEN_OVER = "Another assistant worker has taken over the thread; try again."


async def record(memlane: Memlane, thread: str, *turns: Turn, title: str | None = None) -> int:
    if lease := _held.get():
        await lease.confirm()
    source = STANDING_SOURCE if thread in _TITLES else CHAT_SOURCE
    return await memlane.record(thread, turns, source=source, title=_TITLES.get(thread, title))


async def read(memlane: Memlane, thread: str) -> tuple[list[TurnView], ThreadSummarised | None]:
    """Return the thread's latest turns and its summary."""
    try:
        page = await memlane.read_thread(thread, latest=True, limit=PAGE)
    except NotFound:
        return [], None
    turns = list(page.turns)
    while page.next:
        page = await memlane.read_thread(thread, cursor=page.next, limit=PAGE)
        turns += page.turns
    return turns, page.summary


def token(space: str, thread: str) -> str:
    """Return a name for the thread in subjects and keys, which must never hold content."""
    return f"{space}.{digest(thread) % 2**64:x}"


async def keep(leases: Leases, name: str) -> None:
    """Renew a lease, and return once another holds it."""
    while True:
        await asyncio.sleep(RENEWAL)
        if await leases.take(name) is False:
            return


class _Lease:
    def __init__(self, leases: Leases, name: str) -> None:
        self._leases = leases
        self._name = name
        self._renewing = asyncio.Lock()
        # Unlike the monotonic clock, this one runs while a machine sleeps.
        self._renewed = time.time()

    async def confirm(self) -> None:
        """Renew it if that is due. A replica that was paused or cut off finds out here."""
        # Of two renewals at once, one would fail as if another replica had the lease.
        async with self._renewing:
            if (now := time.time()) - self._renewed >= RENEWAL:
                if (taken := await self._leases.take(self._name)) is False:
                    raise Unavailable(_TAKEN_OVER)
                self._renewed = now if taken else self._renewed

    async def keep(self, work: asyncio.Timeout) -> None:
        """Ends the work once another replica has the lease."""
        with suppress(Unavailable):
            while True:
                await asyncio.sleep(RENEWAL)
                await self.confirm()
        work.reschedule(0)


_held: ContextVar[_Lease | None] = ContextVar("held", default=None)


class ThreadLocks:
    """Lets one piece of work at a time speak in a thread, across all replicas."""

    def __init__(self, leases: Leases) -> None:
        self._leases = leases
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    @asynccontextmanager
    async def hold(self, space: str, thread: str) -> AsyncIterator[None]:
        """Stops the work, and raises `Unavailable`, if the lease is lost."""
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

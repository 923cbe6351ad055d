"""The threads that the assistant speaks in, and taking turns in them."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from weakref import WeakValueDictionary

from memlane import Memlane
from memlane.errors import NotFound
from memlane_assistant.transcript import PAGE
from memlane_core.base.hashing import digest
from memlane_core.transport.leases import RENEWAL, Leases
from memlane_schemas.actions import CHAT_SOURCE, STANDING_SOURCE, WAKE_UPS
from memlane_schemas.turns import ThreadSummarised, Turn, TurnView

JOURNAL = "assistant-journal"
DISCORD = "assistant-discord"
_TITLES = {WAKE_UPS: "Wake-ups", JOURNAL: "Journal", DISCORD: "Discord"}


async def record(memlane: Memlane, thread: str, *turns: Turn, title: str | None = None) -> int:
    source = STANDING_SOURCE if thread in _TITLES else CHAT_SOURCE
    return await memlane.record(thread, turns, source=source, title=_TITLES.get(thread, title))


async def read(memlane: Memlane, thread: str) -> tuple[list[TurnView], ThreadSummarised | None]:
    """The latest turns, and the summary."""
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
    """Stands for a thread in subjects and keys, which never hold content."""
    return f"{space}.{digest(thread) % 2**64:x}"


async def keep(leases: Leases, name: str) -> None:
    """Renew a lease, and return once another holds it."""
    while True:
        await asyncio.sleep(RENEWAL)
        if await leases.take(name) is False:
            return


class Floor:
    """Lets one piece of work at a time hold a name, across all replicas."""

    def __init__(self, leases: Leases) -> None:
        self._leases = leases
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    @asynccontextmanager
    async def hold(self, space: str, thread: str) -> AsyncIterator[None]:
        name = f"thread.{token(space, thread)}"
        async with self._locks.setdefault(name, asyncio.Lock()):
            while not await self._leases.take(name):  # noqa: ASYNC110  (another replica has it)
                await asyncio.sleep(0.25)
            renewing = asyncio.create_task(keep(self._leases, name))
            try:
                yield
            finally:
                renewing.cancel()
                await self._leases.release(name)

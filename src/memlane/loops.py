"""Lets one client be used from any event loop, and from code that has none."""

from __future__ import annotations

import asyncio
import os
import threading
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING, Any, TypeVar

from memlane.errors import Unavailable

if TYPE_CHECKING:
    from nats.aio.client import Client

Result = TypeVar("Result")
_DAY = 86_400


class Connections:
    """Keeps a NATS connection for each event loop, since one works only in the loop that made it.

    Without `connect` it holds the one connection of a worker, which has one loop.
    """

    def __init__(
        self,
        first: Client,
        connect: Callable[[], Awaitable[Client]] | None = None,
        only_space: str | None = None,
    ) -> None:
        self.latest = first
        self.only_space = only_space
        """The one space that an agent's credentials reach."""
        self._connect = connect
        self._is_closed = False
        self._opened: dict[asyncio.AbstractEventLoop, asyncio.Future[Client]] = {}
        self._keepers: dict[asyncio.AbstractEventLoop, asyncio.Task[None]] = {}
        if connect:
            loop = asyncio.get_running_loop()
            self._opened[loop] = loop.create_future()
            self._opened[loop].set_result(self._keep(first))

    async def current(self) -> Client:
        if self._is_closed:
            raise Unavailable("This client has been closed.")
        if not self._connect:
            return self.latest
        loop = asyncio.get_running_loop()
        if loop not in self._opened:
            self._opened[loop] = loop.create_task(self._open(self._connect))
        return await asyncio.shield(self._opened[loop])

    async def _open(self, connect: Callable[[], Awaitable[Client]]) -> Client:
        try:
            return self._keep(await connect())
        except BaseException:
            del self._opened[asyncio.get_running_loop()]
            raise

    def _keep(self, connection: Client) -> Client:
        """Close the connection when its loop ends: `asyncio.run` cancels every task first."""
        loop = asyncio.get_running_loop()

        async def keep() -> None:
            try:
                # The timer makes the loop hold this task, even once the client has been dropped.
                while True:  # noqa: ASYNC110
                    await asyncio.sleep(_DAY)
            except asyncio.CancelledError:
                await _close(connection)

        def forget(_: object) -> None:
            del self._opened[loop], self._keepers[loop]

        self._keepers[loop] = loop.create_task(keep())
        self._keepers[loop].add_done_callback(forget)
        self.latest = connection
        return connection

    async def close(self) -> None:
        self._is_closed = True
        if not self._connect:
            await _close(self.latest)
        running = asyncio.get_running_loop()
        for loop, keeper in list(self._keepers.items()):
            with suppress(RuntimeError):  # Its loop was closed without cancelling its tasks.
                loop.call_soon_threadsafe(keeper.cancel)
        if own := self._keepers.get(running):
            await asyncio.wait([own])


async def _close(connection: Client) -> None:
    with suppress(OSError):  # While the connection is down there is nothing to flush to.
        await connection.close()


@cache
def _background_loop(process_id: int) -> asyncio.AbstractEventLoop:
    """There is one for each process, because a thread does not survive a fork."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="memlane", daemon=True).start()
    return loop


def run_blocking(work: Coroutine[Any, Any, Result]) -> Result:
    """Run a coroutine in a background thread and wait for it, even inside a running loop."""
    running = asyncio.run_coroutine_threadsafe(work, _background_loop(os.getpid()))
    try:
        return running.result()
    finally:
        running.cancel()  # This stops the work after Ctrl-C.

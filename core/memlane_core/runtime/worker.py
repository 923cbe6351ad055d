"""What every worker process does around its one wiring function."""

import asyncio
import gc
import itertools
import os
import signal
import socket
import sys
import time
import uuid
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Generic, NoReturn, TypeVar

import nats.errors
import structlog
import uvloop
from nats.aio.client import Client

from memlane.client import Memlane
from memlane.connection import connect, owner_url
from memlane.errors import MemlaneError, Unavailable
from memlane.home import Home
from memlane_core.config.settings import Settings
from memlane_core.log.stream import Log
from memlane_core.runtime import diagnostics, platform
from memlane_core.runtime.retry import retry
from memlane_core.transport.service import Endpoints, Handlers
from memlane_schemas import subjects

logger = structlog.get_logger()
_FIRST_OPENING_SECONDS = 1
_COLLECT_SECONDS = 20
_IDLE_CPU_SECONDS = 0.4
_WORTH_RELEASING = 16 << 20
OwnSettings = TypeVar("OwnSettings", bound=Settings)


@dataclass(frozen=True)
class Worker(Generic[OwnSettings]):
    settings: OwnSettings
    home: Home
    connection: Client
    log: Log
    tasks: asyncio.TaskGroup
    cleanup: AsyncExitStack
    endpoints: Endpoints
    id: str = field(default_factory=lambda: uuid.uuid4().hex)

    def spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        """Run in the background. If it fails the worker exits, to be started afresh."""
        return self.tasks.create_task(work)

    def client(self, space: str = subjects.DEFAULT_SPACE) -> Memlane:
        return Memlane(self.connection, space)


Wiring = Callable[[Worker[OwnSettings]], Awaitable[Handlers]]


async def wait_for(work: Awaitable[Any], timeout: float | None) -> Any:
    """Do what `asyncio.wait_for` does in Python 3.12.

    In 3.11 it drops a cancellation that arrives together with the result.
    """
    async with asyncio.timeout(timeout):
        return await work


def run(name: str, settings_type: type[OwnSettings], wire: Wiring[OwnSettings]) -> NoReturn:
    """Connect, wire, then serve until signalled. A worker answers pings once it is ready."""
    home = Home.from_environment()
    settings = settings_type.load(home)
    diagnostics.configure(name, settings.log_format, settings.log_level)
    os.umask(0o077)
    # While a background thread runs Python, the others wait this long for the interpreter after
    # every system call. At the default of 5 ms those waits add up for a live request.
    sys.setswitchinterval(0.0005)
    if sys.version_info < (3, 12):
        # nats-py calls this in each request, flush and fetch, so cancelled work could go on. It
        # offers no way to use another function.
        asyncio.wait_for = wait_for  # type: ignore[assignment]
    loop = uvloop.new_event_loop()
    main = loop.create_task(_serve(name, settings, home, wire))
    for number in (signal.SIGINT, signal.SIGTERM):
        loop.add_signal_handler(number, main.cancel)
    status = 1
    try:
        loop.run_until_complete(main)
    except* asyncio.CancelledError:
        status = 0
    except* MemlaneError as errors:
        logger.error("stopped", reason=str(errors.exceptions[0]))
    except* Exception:
        logger.exception("stopped")
    # Threads in the middle of a long computation would hold up an ordinary exit.
    os._exit(status)


async def _keep_memory_low() -> NoReturn:
    platform.release_free_memory()
    mapped = 0
    while True:
        before = time.process_time()
        await asyncio.sleep(_COLLECT_SECONDS)
        gc.collect(1)  # A few dead cycles can hold many megabytes of a library's memory.
        # A busy worker would soon need the memory again, and releasing it holds up allocations.
        if time.process_time() - before < _IDLE_CPU_SECONDS:
            platform.release_free_memory()
            if platform.mapped_bytes() > mapped + _WORTH_RELEASING:
                platform.release_library_pages()
                mapped = platform.mapped_bytes()


def _waiting(error: BaseException) -> None:
    logger.info("waiting for the log", reason=str(error) or "The server did not answer.")


async def open_log(connection: Client, replicas: int) -> Log:
    """Open the log, which other workers may be creating at the same moment.

    A cluster then leaves some of them without an answer, so the first attempts are short. One that
    has just started also refuses until its servers know each other and the log has a leader.
    """
    limits = (_FIRST_OPENING_SECONDS * 2**number for number in itertools.count())

    async def attempt() -> Log:
        async with asyncio.timeout(next(limits)):
            log = await Log.open(connection, replicas)
            await log.head()
            return log

    passing = (TimeoutError, nats.errors.Error, Unavailable)
    return await retry(
        attempt, on=passing, pause=0.2, longest_pause=5, attempts=12, report=_waiting
    )


async def _serve(name: str, settings: OwnSettings, home: Home, wire: Wiring[OwnSettings]) -> None:
    # The supervisor starts the server and the workers together.
    reach = partial(connect, owner_url(settings, home), settings, f"memlane-{name}")
    connection = await retry(reach, pause=0.1, longest_pause=0.1, attempts=100, report=None)
    log = await open_log(connection, settings.stream_replicas)
    metadata = {"worker": name, "pid": str(os.getpid()), "host": socket.gethostname()}
    endpoints = Endpoints(connection, f"memlane-{name}", metadata)
    async with AsyncExitStack() as cleanup, asyncio.TaskGroup() as tasks:
        handlers = await wire(Worker(settings, home, connection, log, tasks, cleanup, endpoints))
        for operation, handler in handlers.items():
            for role in ("agent", "owner"):
                subject = subjects.operation(role, "*", operation.name)
                await endpoints.add(subject, operation, role, handler)
        await endpoints.start()
        # Full collections over a large state would show as spikes in latency.
        gc.freeze()
        gc.set_threshold(20_000, 20, 50)
        logger.info("ready", pid=os.getpid())
        try:
            await _keep_memory_low()
        finally:
            await endpoints.stop()

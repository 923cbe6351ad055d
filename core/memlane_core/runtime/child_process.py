"""Calling a function in a child process, which keeps its memory and its crashes out of a worker.

The child is a module that calls `serve`. Each message is a line with its size, followed by that
many bytes of JSON. A request is answered by any number of progress reports and then by either a
result or an error, which the parent raises with its original type.
"""

import asyncio
import os
import queue
import sys
import threading
from asyncio.subprocess import DEVNULL, PIPE, Process
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NoReturn

import orjson

from memlane.errors import MemlaneError, Unavailable, from_code

if TYPE_CHECKING:
    from memlane.client import Memlane
    from memlane.requests import Progress


class ChildEnded(Unavailable):
    """The child process ended before it had answered."""


def _frame(message: object) -> tuple[bytes, bytes]:
    body = orjson.dumps(message)
    return b"%d\n" % len(body), body


class Child:
    """The parent's handle on a child process, which answers one request at a time."""

    def __init__(self, process: Process) -> None:
        self.process = process

    @classmethod
    async def start(
        cls, module: str, *arguments: str, env: Mapping[str, str] | None = None, quiet: bool = False
    ) -> "Child":
        command = (sys.executable, "-P", "-m", module, *arguments)
        process = await asyncio.create_subprocess_exec(
            *command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL if quiet else None, env=env
        )
        return cls(process)

    async def call(self, request: object, progress: "Progress | None" = None) -> Any:
        stdin, stdout = self.process.stdin, self.process.stdout
        assert stdin and stdout
        stdin.writelines(_frame(request))
        while True:
            try:
                message = orjson.loads(await stdout.readexactly(int(await stdout.readuntil())))
            except asyncio.IncompleteReadError:
                status = await self.process.wait()
                raise ChildEnded(
                    f"The process that did the work ended with status {status}. Try again."
                ) from None
            if "result" in message:
                return message["result"]
            if "error" in message:
                raise from_code(*message["error"])
            if progress:
                progress(*message["progress"])

    def kill(self) -> None:
        with suppress(ProcessLookupError):
            self.process.kill()


async def call_once(module: str, request: object, progress: "Progress | None" = None) -> Any:
    """Start a child for one request. It is gone when this returns, fails or is cancelled."""
    child = await Child.start(module)
    try:
        return await child.call(request, progress)
    finally:
        child.kill()
        await child.process.wait()


def _read_requests(requests: queue.SimpleQueue[bytes]) -> NoReturn:
    # This has its own file object, because Python cannot exit while a thread holds sys.stdin.
    with open(0, "rb", closefd=False) as parent:
        while size := parent.readline():
            requests.put(parent.read(int(size)))
    os._exit(1)  # The parent has gone, so nobody wants the work in progress.


def serve(handle: Callable[[Any, "Progress"], object]) -> NoReturn:
    """Answer the parent's requests for as long as the parent lives."""
    requests: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_read_requests, args=(requests,), daemon=True).start()
    with open(os.dup(1), "wb") as parent:
        os.dup2(2, 1)  # Whatever a library prints must not be taken for a message.

        def send(**message: object) -> None:
            parent.writelines(_frame(message))
            parent.flush()

        while True:
            request = orjson.loads(requests.get())
            try:
                send(result=handle(request, lambda *step: send(progress=step)))
            except MemlaneError as error:
                # A file's name may hold bytes that are not UTF-8, which JSON cannot carry.
                send(error=(error.code, str(error).encode(errors="replace").decode()))


def serve_with_client(name: str, work: Callable[["Memlane", Any], Awaitable[object]]) -> NoReturn:
    """Like `serve`, for work that needs the owner's client of the request's `space`."""
    # These are imported here because the SQL child must start quickly and needs none of them.
    import structlog

    from memlane.client import Memlane
    from memlane_core.config.settings import Settings
    from memlane_core.runtime import diagnostics

    settings = Settings.load()
    diagnostics.configure(name, settings.log_format, settings.log_level)

    async def connect_and_work(request: Any, progress: "Progress") -> object:
        try:
            async with await Memlane.connect(space=request["space"]) as owner:
                owner.progress = progress
                return await work(owner, request)
        except MemlaneError:
            raise
        except Exception as error:
            structlog.get_logger().exception("a child process failed", space=request["space"])
            raise MemlaneError(
                f"The work failed with {type(error).__name__}. The worker's log has the details."
            ) from error

    # `asyncio.run` would wait for threads that are still busy before the answer could be sent.
    loop = asyncio.new_event_loop()
    serve(lambda request, progress: loop.run_until_complete(connect_and_work(request, progress)))

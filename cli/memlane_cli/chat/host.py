"""Making sure that an assistant answers, by running one for this chat if the stack has none."""

import asyncio
import os
import subprocess
from collections.abc import Awaitable, Callable
from typing import Self, TypeVar

from memlane import Memlane
from memlane.errors import Forbidden, MemlaneError, Unavailable
from memlane.home import Home
from memlane.requests import Interrupted
from memlane_cli.stack import workers
from memlane_core.config.settings import Settings
from memlane_core.transport.discovery import live_workers

Reply = TypeVar("Reply")


def no_model(also: str = "") -> MemlaneError:
    return MemlaneError(
        f"chat needs a language model. Run `memlane model` to choose one. {also}".rstrip()
    )


class AssistantHost:
    def __init__(self, memlane: Memlane, home: Home, settings: Settings) -> None:
        self._memlane = memlane
        self._home = home
        self._settings = settings
        self._worker: subprocess.Popen[bytes] | None = None
        self._starting = asyncio.Lock()

    async def __aenter__(self) -> Self:
        if self._memlane.role != "owner":
            raise Forbidden("Only the owner may chat with the assistant.")
        await self._provide()
        return self

    async def __aexit__(self, *_: object) -> None:
        if self._worker:
            self._worker.terminate()
            self._worker.wait()

    async def ask(self, call: Callable[[Memlane], Awaitable[Reply]]) -> Reply:
        """Ask the assistant. If it has ended with another chat, start one first."""
        hasty = self._memlane.using()
        hasty.worker_timeout = 0
        try:
            return await call(hasty)
        except Unavailable as error:
            if isinstance(error, Interrupted) or not await self._provide():
                raise
        return await call(self._memlane)

    async def _answers(self) -> bool:
        return any(
            found.name == "assistant" for found in await live_workers(self._memlane.connection)
        )

    async def _provide(self) -> bool:
        """Start an assistant unless one answers, and return whether one was started."""
        async with self._starting:
            if await self._answers():
                return False
            if not self._settings.model:
                raise no_model()
            self._home.create()
            diagnostics = self._home.run / "chat.log"
            with diagnostics.open("wb") as file:
                # It has its own process group, so that Ctrl-C stops the answer and not the worker.
                self._worker = subprocess.Popen(  # noqa: ASYNC220
                    workers.command("assistant", parent=os.getpid()),
                    env=workers.ENVIRONMENT | os.environ,
                    stdin=subprocess.DEVNULL,
                    stdout=file,
                    stderr=file,
                    process_group=0,
                )
            while not await self._answers():
                if self._worker.poll() is not None:
                    said = diagnostics.read_text(errors="replace").strip()[-2_000:]
                    raise MemlaneError(f"The assistant could not start.\n{said}")
            return True

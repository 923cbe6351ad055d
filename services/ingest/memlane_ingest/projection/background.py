"""A queue of background work on spaces, which take turns and are retried when they fail."""

import asyncio
from collections.abc import Awaitable, Callable

import structlog

from memlane_ingest.projection.failures import TRANSIENT_ERRORS, cause

logger = structlog.get_logger()
_LONGEST_BACKOFF = 10.0


class BackgroundQueue:
    """`step` does a bounded piece of a space's work and says whether more is left.

    `delay` comes before each round, so that small pieces gather into fewer, larger ones.
    """

    def __init__(self, name: str, step: Callable[[str], Awaitable[bool]], delay: float = 0) -> None:
        self.problems: dict[str, str] = {}
        self._name = name
        self._step = step
        self._delay = delay
        self._waiting: dict[str, None] = {}
        self._working: str | None = None
        self._backoff: dict[str, float] = {}
        self._added = asyncio.Event()

    @property
    def outstanding(self) -> set[str]:
        return {*self._waiting, *self.problems, *filter(None, [self._working])}

    def add(self, space: str, *, first: bool = False) -> None:
        if first and next(iter(self._waiting), None) != space:
            self._waiting = {space: None} | self._waiting
        self._waiting[space] = None
        self._added.set()

    async def run(self) -> None:
        while await self._added.wait():
            await asyncio.sleep(self._delay)
            for _ in range(len(self._waiting)):
                self._working = space = next(iter(self._waiting))
                del self._waiting[space]
                await self._attempt(space)
                self._working = None
            if not self._waiting:
                self._added.clear()

    async def _attempt(self, space: str) -> None:
        try:
            if await self._step(space):
                self.add(space)
        except Exception as error:
            if space not in self.problems:
                trace = None if isinstance(error, TRANSIENT_ERRORS) else error
                logger.warning(
                    "will retry", work=self._name, space=space, cause=cause(error), exc_info=trace
                )
            self.problems[space] = f"{self._name} for {space}: {cause(error)}"
            self._backoff[space] = wait = min(self._backoff.get(space, 0.1) * 2, _LONGEST_BACKOFF)
            asyncio.get_running_loop().call_later(wait, self.add, space)
        else:
            self.problems.pop(space, None)
            self._backoff.pop(space, None)

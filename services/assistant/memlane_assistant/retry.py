"""Carrying on through a restart of another worker."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar

import structlog

from memlane.errors import Unavailable

logger = structlog.get_logger()
Result = TypeVar("Result")


async def patiently(attempt: Callable[[], Awaitable[Result]]) -> Result:
    """Try until something answers. `attempt` must be safe to repeat."""
    pause = 0.5
    while True:
        try:
            return await attempt()
        except Unavailable as error:
            logger.warning("waiting", reason=str(error))
            await asyncio.sleep(pause := min(2 * pause, 30))


async def persistently(attempt: Callable[[], Awaitable[Result]]) -> Result:
    """Try until it succeeds, whatever goes wrong. `attempt` must be safe to repeat."""
    pause = 0.5
    while True:
        try:
            return await attempt()
        except Exception:
            logger.exception("will retry")
            await asyncio.sleep(pause := min(2 * pause, 900))

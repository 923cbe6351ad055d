"""Starts a worker afresh once it has no use for litellm, whose 200 MB cannot be unloaded.

The new program takes over this process, so whatever supervises the worker notices nothing.
"""

import asyncio
import os
import sys
from collections.abc import Callable, Mapping
from typing import NoReturn

import structlog

logger = structlog.get_logger()
_LONGEST_PAUSE = 30


def _has_children() -> bool:
    import psutil

    return bool(psutil.Process().children())


async def wait_until_idle(is_idle: Callable[[], bool], seconds: float) -> None:
    """Ask `is_idle` at least once in this time, until it holds.

    A worker with a child process is never idle, because an import or a tool server would end.
    """
    while True:
        await asyncio.sleep(min(seconds, _LONGEST_PAUSE))
        if is_idle() and not _has_children():
            return


def restart(variables: Mapping[str, str] = {}) -> NoReturn:
    """Run this worker's command again, with `variables` added to its environment."""
    logger.info("restarting to free litellm's memory")
    os.execve(sys.executable, sys.orig_argv, {**os.environ, **variables})

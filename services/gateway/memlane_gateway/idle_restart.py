"""Starts the gateway afresh once the proxy is idle, because litellm's 200 MB cannot be unloaded.

The new program takes over this process and its listening socket, so clients see only a short wait.
"""

import asyncio
import os
import socket
import sys
from collections.abc import Callable
from typing import NoReturn

import structlog
from uvicorn.server import ServerState

logger = structlog.get_logger()
_SOCKET_VARIABLE = "MEMLANE_INHERITED_SOCKET"
_LONGEST_PAUSE = 30


def inherited_socket() -> socket.socket | None:
    """Return the socket that the gateway listened on before it restarted, if it did."""
    if descriptor := os.environ.pop(_SOCKET_VARIABLE, None):
        listening = socket.socket(fileno=int(descriptor))
        listening.set_inheritable(False)
        return listening
    return None


def _is_busy(state: ServerState) -> bool:
    import psutil

    # An import runs in a child process, which would end with this one.
    return bool(state.connections or state.tasks or psutil.Process().children())


async def restart_when_idle(
    is_idle: Callable[[float], bool], seconds: float, state: ServerState, listening: socket.socket
) -> NoReturn:
    """`is_idle` tells whether the proxy has been used, but not for the given time."""
    while True:
        requests = state.total_requests
        await asyncio.sleep(min(seconds, _LONGEST_PAUSE))
        if is_idle(seconds) and state.total_requests == requests and not _is_busy(state):
            logger.info("restarting to free the idle proxy's memory")
            listening.set_inheritable(True)
            environment = os.environ | {_SOCKET_VARIABLE: str(listening.fileno())}
            os.execve(sys.executable, sys.orig_argv, environment)

"""Starts the gateway afresh once the proxy is idle.

The new program takes over the listening socket, so clients see only a short wait.
"""

import os
import socket
from collections.abc import Callable
from typing import NoReturn

from uvicorn.server import ServerState

from memlane_core.runtime.idle_restart import restart, wait_until_idle

_SOCKET_VARIABLE = "MEMLANE_INHERITED_SOCKET"


def inherited_socket() -> socket.socket | None:
    """Return the socket that the gateway listened on before it restarted, if it did."""
    if descriptor := os.environ.pop(_SOCKET_VARIABLE, None):
        listening = socket.socket(fileno=int(descriptor))
        listening.set_inheritable(False)
        return listening
    return None


async def restart_when_idle(
    is_idle: Callable[[float], bool], seconds: float, state: ServerState, listening: socket.socket
) -> NoReturn:
    """`is_idle` tells whether the proxy has been used, but not for the given time."""
    requests = state.total_requests

    def is_quiet() -> bool:
        nonlocal requests
        before, requests = requests, state.total_requests
        return is_idle(seconds) and requests == before and not (state.connections or state.tasks)

    await wait_until_idle(is_quiet, seconds)
    listening.set_inheritable(True)
    restart({_SOCKET_VARIABLE: str(listening.fileno())})

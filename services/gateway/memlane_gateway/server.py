"""Serving HTTP inside a worker."""

import socket
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn
from starlette.types import ASGIApp

from memlane.errors import MemlaneError


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # The worker handles the signals.

    async def main_loop(self) -> None:
        # Uvicorn's own loop wakes ten times a second, to see whether it should stop.
        await self.servers[0].serve_forever()


def listen(host: str, port: int) -> socket.socket:
    """Open the listening socket. Replicas on one machine share the port."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=1024, reuse_port=True)
    except OSError as error:
        raise MemlaneError(f"Cannot listen on {host}:{port}: {error.strerror}") from error


def create(app: ASGIApp) -> uvicorn.Server:
    config = uvicorn.Config(
        app,
        lifespan="off",
        ws="none",
        log_level="warning",
        access_log=False,
        proxy_headers=False,
        timeout_keep_alive=75,  # This is longer than clients keep an idle connection.
    )
    return _Server(config)

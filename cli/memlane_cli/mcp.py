"""MCP over stdio. The handshake never waits for the stack."""

import asyncio
import subprocess
import sys

from mcp.server.stdio import stdio_server

from memlane.client import Memlane
from memlane.errors import Unavailable
from memlane.home import NOT_RUNNING
from memlane_core.config.settings import Settings
from memlane_core.runtime import mcp_server

# Starting workers take every core, so the handshake gets a head start.
_HEAD_START_SECONDS = 0.3
_WORKER_TIMEOUT = 30


def _start_stack() -> None:
    # The stack gets its own session, because it serves other agents after this one has gone.
    done = subprocess.run(
        [sys.executable, "-P", "-m", "memlane_cli", "up", "--detach"],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        start_new_session=True,
    )
    if done.returncode:
        raise Unavailable(done.stderr.strip())


async def _reach(space: str | None, name: str | None) -> Memlane:
    try:
        memlane = await Memlane.connect(space=space, role="agent", author=name)
    except Unavailable:
        if Settings.load().nats_url:
            raise
        await asyncio.sleep(_HEAD_START_SECONDS)
        await asyncio.to_thread(_start_stack)
        memlane = await Memlane.connect(space=space, role="agent", author=name)
    memlane.worker_timeout = _WORKER_TIMEOUT
    return memlane


async def serve(space: str | None, name: str | None) -> None:
    reaching = asyncio.create_task(_reach(space, name))

    async def reach(_: object) -> Memlane:
        nonlocal reaching
        if reaching.done() and reaching.exception():
            reaching = asyncio.create_task(_reach(space, name))
        memlane = await asyncio.shield(reaching)
        if not memlane.connection.is_connected:
            raise Unavailable(NOT_RUNNING)
        return memlane

    server = mcp_server.build(reach)
    async with stdio_server() as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())

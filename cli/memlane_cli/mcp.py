"""MCP over stdio. The handshake never waits for the stack."""

import asyncio
import os
import subprocess
import sys
from collections.abc import AsyncIterator
from typing import Any, cast, get_args

from mcp.server.stdio import stdio_server

from memlane.client import Memlane
from memlane.errors import Unavailable
from memlane.home import NOT_RUNNING, Home
from memlane.tools import EVERY_PROJECT
from memlane_cli import command_line
from memlane_core.capture.identity import Agent
from memlane_core.capture.moves import with_earlier_places
from memlane_core.capture.repositories import Project, project_of
from memlane_core.config.settings import Settings
from memlane_core.runtime import mcp_server
from memlane_schemas.unicode import well_formed_json

# Starting workers take every core, so the handshake gets a head start.
_HEAD_START_SECONDS = 0.3
_WORKER_TIMEOUT = 30


def _start_stack() -> None:
    # The stack gets its own session, because it serves other agents after this one has gone.
    done = subprocess.run(
        command_line("up", "--detach"),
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


def _default_project(name: str | None, named: str | None) -> Project | None:
    """A desktop program starts this in any folder, so for those only a repository counts."""
    if named:
        return None if named == EVERY_PROJECT else Project(named, "")
    found = project_of(os.getcwd())
    if not found.is_repository and name not in get_args(Agent):
        return None
    return with_earlier_places(found, Home.from_environment())


async def _lines_of_input() -> AsyncIterator[str]:
    while line := await asyncio.to_thread(sys.stdin.buffer.readline):
        yield well_formed_json(line).decode(errors="replace")


async def serve(space: str | None, name: str | None, project: str | None) -> None:
    reaching = asyncio.create_task(_reach(space, name))

    async def reach(_: object) -> Memlane:
        nonlocal reaching
        if reaching.done() and reaching.exception():
            reaching = asyncio.create_task(_reach(space, name))
        memlane = await asyncio.shield(reaching)
        if not memlane.connection.is_connected:
            raise Unavailable(NOT_RUNNING)
        return memlane

    server = mcp_server.build(reach, _default_project(name, project))
    async with stdio_server(stdin=cast(Any, _lines_of_input())) as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())

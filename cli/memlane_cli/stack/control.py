"""Starting and stopping a home's stack."""

import asyncio
import json
import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from typing import NoReturn

import nats.errors
from nats.aio.client import Client

from memlane.connection import connect, owner_url
from memlane.errors import Forbidden, Unavailable
from memlane.home import Home
from memlane_cli.stack import (
    diagnostics_file,
    process_list,
    server_binary,
    server_config,
    supervisor,
    workers,
)
from memlane_cli.stack.setting_names import check_names
from memlane_core.config.settings import Settings
from memlane_core.runtime.retry import retry
from memlane_core.transport.discovery import live_workers
from memlane_schemas import subjects

_FAILURES = 2
# An event that kills a worker is set aside after four deaths at most, so `up` waits for those.
_DEATHS = 5
_START_SECONDS = 900  # A first start downloads the embedding model.
# The supervisor first gives the workers, and then the server, their time to stop.
_SUPERVISOR_STOP_SECONDS = 20


def is_running(home: Home) -> bool:
    return process_list.living(home, process_list.SUPERVISOR) is not None


def workers_environment(home: Home) -> Mapping[str, str]:
    """Return the environment of the running stack, or else this process's own."""
    supervisor = process_list.living(home, process_list.SUPERVISOR)
    process = supervisor.process() if supervisor else None
    # macOS shows an empty environment for some signed programs.
    return (process and process.environ()) or os.environ


def _children(
    home: Home, settings: Settings, scale: Mapping[str, int]
) -> list[tuple[str, list[str] | None, bool, bool]]:
    """Return the first fields of each `SupervisedProcess`, in the order in which they start."""
    # The assistant is of no use without a model. If it is asked for, it is left to say so.
    idle = set() if settings.model else {"assistant"} - set(scale)
    children = [
        (name, None, name not in idle, name == "assistant")
        for name in workers.START_ORDER
        for _ in range(scale.get(name, 1))
    ]
    if settings.nats_url:
        return [*children]
    server = [str(server_binary.find()), "--config", str(server_config.config_file(home))]
    return [(process_list.SERVER, server, True, False), *children]


def supervisor_command(
    home: Home, scale: Mapping[str, int] | None = None, parent: int = 0
) -> list[str]:
    """Check the settings, prepare the home and the server, and return the command to run."""
    settings = Settings.load(home)
    check_names(home)
    server_config.prepare(home)
    plan = {
        "home": str(home.path),
        "parent": parent,
        "logging": [settings.log_format, settings.log_level],
        "children": _children(home, settings, scale or {}),
    }
    return [sys.executable, "-P", "-m", supervisor.__name__, json.dumps(plan)]


def _environment(home: Home) -> dict[str, str]:
    return {**workers.ENVIRONMENT, **os.environ, "MEMLANE_HOME": str(home.path)}


def launch(
    home: Home, scale: Mapping[str, int] | None = None, *, detach: bool = True
) -> subprocess.Popen[bytes]:
    """Start the supervisor, without waiting for the workers."""
    command = supervisor_command(home, scale, parent=0 if detach else os.getpid())
    with diagnostics_file.open_for_appending(home) as file:
        return subprocess.Popen(
            command,
            env=_environment(home),
            stdin=subprocess.DEVNULL,
            stdout=file if detach else None,
            stderr=file if detach else None,
            start_new_session=True,
        )


def become_supervisor(home: Home) -> NoReturn:
    """Replace this process with the supervisor, for a service manager to watch."""
    home.create()
    with diagnostics_file.open_for_appending(home) as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    command = supervisor_command(home)
    os.execve(command[0], command, _environment(home))


async def _all_answer(
    home: Home, settings: Settings, members: list[process_list.StackProcess]
) -> bool:
    wanted = {member.pid for member in members if member.name in workers.NAMES}
    if not all(member.pid for member in members):
        return False
    try:
        connection = await connect(owner_url(settings, home), settings, "memlane-up")
    except Unavailable:
        return False
    try:
        return wanted <= {worker.pid for worker in await live_workers(connection)}
    finally:
        await connection.close()


async def wait_until_ready(home: Home, started: subprocess.Popen[bytes] | None = None) -> None:
    """Wait until every worker answers.

    A stack that was just `started` and cannot get going is stopped.
    """
    settings, deadline = Settings.load(home), time.monotonic() + _START_SECONDS
    while True:
        members = process_list.read(home) if is_running(home) else []
        if started and started.poll() == supervisor.ALREADY_RUNNING:
            started = None
        if not members and (started is None or started.poll() is not None):
            raise diagnostics_file.failure(home, "Memlane stopped while starting")
        failing = [m for m in members if m.failures >= (_DEATHS if m.killed else _FAILURES)]
        if failing or time.monotonic() > deadline:
            if started:
                down(home)
            what = f"{failing[0].name if failing else 'Memlane'} cannot start"
            if failing and failing[0].killed:
                what += ": a signal keeps ending it, as happens when memory runs out"
            raise diagnostics_file.failure(home, what)
        with suppress(Forbidden):  # Another server has the port, which ours is about to report.
            if members and await _all_answer(home, settings, members):
                return
        await asyncio.sleep(0.05)


async def up(home: Home) -> None:
    """Start the stack if it is not running, and return when it is ready."""
    await wait_until_ready(home, None if is_running(home) else launch(home))


def down(home: Home) -> bool:
    """Stop the stack, and return whether anything was running."""
    was_running = any(member.is_alive() for member in process_list.read(home))
    if running := process_list.living(home, process_list.SUPERVISOR):
        supervisor.stop([running], _SUPERVISOR_STOP_SECONDS)
    supervisor.stop_members(process_list.read(home))
    return was_running


async def ping(connection: Client, name: str) -> None:
    """Wait for a worker on this host to answer.

    This waits longer than `live_workers`, so that a busy worker does not count as dead.
    """
    replies = await connection.subscribe(inbox := connection.new_inbox())
    await connection.publish(f"$SRV.PING.memlane-{name}", reply=inbox)
    with suppress(nats.errors.Error):
        # The server sends an empty message when there is no such worker anywhere.
        while data := (await replies.next_msg(timeout=10)).data:
            if json.loads(data)["metadata"]["host"] == socket.gethostname():
                return
    raise Unavailable(f"No {name} worker answers on this host.")


async def agent_url(home: Home, space: str) -> str:
    """Add the space's agent to the embedded server, and return once the server knows it."""
    home.access()
    user = subjects.agent_user(space)
    url = server_config.prepare(home, user).nats_url(user)
    if server := process_list.living(home, process_list.SERVER):
        log_in = partial(connect, url, Settings.load(home), "memlane-url")
        try:
            connection = await log_in()
        except Forbidden:
            server.send_signal(signal.SIGHUP)
            connection = await retry(
                log_in, on=Forbidden, pause=0.03, longest_pause=0.1, attempts=100, report=None
            )
        await connection.close()
    return url

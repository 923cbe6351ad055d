"""The status of the whole stack."""

import asyncio
import socket

from memlane import Memlane
from memlane.discovery import answering
from memlane.home import Home
from memlane_cli.output import say, table
from memlane_cli.stack import roster
from memlane_schemas.base import Model
from memlane_schemas.projections import ProjectionStatus


class Process(Model):
    name: str
    pid: int
    host: str


class Status(ProjectionStatus):
    workers: tuple[Process, ...]
    http_url: str | None
    home: str


async def gather(memlane: Memlane) -> Status:
    home = Home.from_environment()
    projections, heard = await asyncio.gather(memlane.status(), answering(memlane.connection))
    members = (m for m in roster.read(home) if m.name != roster.SUPERVISOR and m.process())
    # A busy worker may answer the ping late, and the server does not answer it at all.
    workers = {(m.name, m.pid, socket.gethostname()) for m in members}.union(heard)
    return Status(
        **dict(projections),
        workers=tuple(
            Process(name=name, pid=pid, host=host) for name, pid, host in sorted(workers)
        ),
        http_url=home.access().http_url if home.access_file.exists() else None,
        home=str(home.path),
    )


def describe(status: Status) -> None:
    behind = f"{status.log_lag} positions and {status.embedding_backlog} embeddings behind"
    table(
        ("", ""),
        [
            ("Home", status.home),
            ("Web and HTTP", status.http_url),
            ("Log", f"at position {status.position}; {behind if status.lag else 'all indexed'}"),
            ("Spaces", status.spaces),
            ("Turns", f"{status.turns} ({status.hot_turns} with vectors)"),
            ("Memories", status.memories),
            ("Set aside", status.set_aside),
        ],
    )
    print()
    table(("Worker", "Pid", "Host"), ((w.name, w.pid, w.host) for w in status.workers))
    for event in status.latest_set_aside:
        say(f"Set aside at position {event.position} in {event.space}: {event.reason}")
    for problem in status.problems:
        say(f"Retrying: {problem}")

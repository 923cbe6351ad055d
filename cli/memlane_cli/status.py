"""The status of the whole stack. A worker that does not answer leaves its part empty."""

import asyncio
import socket
from collections.abc import Awaitable, Iterator
from contextlib import suppress
from typing import Any, TypeVar

from pydantic import SerializerFunctionWrapHandler, model_serializer

from memlane import Memlane
from memlane.errors import MemlaneError, Unavailable
from memlane.home import Home
from memlane_cli.render.output import say, table
from memlane_cli.stack import process_list
from memlane_core.config.address import http_url
from memlane_core.transport.discovery import live_workers
from memlane_schemas.base import Model
from memlane_schemas.sleep import SleepStatus, Spend
from memlane_schemas.storage.projections import ProjectionStatus

Part = TypeVar("Part")
_SLEEP_SECONDS = 5.0
_ADVICE_SECONDS = 3.0


class Process(Model):
    name: str
    pid: int
    host: str


class Status(Model):
    projections: ProjectionStatus | None
    sleep: SleepStatus | None
    workers: tuple[Process, ...]
    http_url: str | None
    home: str

    @model_serializer(mode="wrap")
    def _flat(self, nested: SerializerFunctionWrapHandler) -> dict[str, Any]:
        fields: dict[str, Any] = nested(self)
        unknown = dict.fromkeys(ProjectionStatus.model_fields)
        return (fields.pop("projections") or unknown) | fields


async def _part(asking: Awaitable[Part], seconds: float | None) -> Part | None:
    with suppress(Unavailable, TimeoutError):
        return await asyncio.wait_for(asking, seconds)
    return None


async def gather(memlane: Memlane) -> Status:
    home = Home.from_environment()
    members = [
        m for m in process_list.read(home) if m.name != process_list.SUPERVISOR and m.is_alive()
    ]
    running = {member.name for member in members}
    hasty = memlane.using()  # Only a worker that is known to be starting is worth waiting for.
    hasty.worker_timeout = 0
    projections, sleep, heard = await asyncio.gather(
        _part((memlane if "ingest" in running else hasty).status(), None),
        _part((memlane if "consolidate" in running else hasty).sleep_status(), _SLEEP_SECONDS),
        live_workers(memlane.connection),
    )
    # A busy worker may answer the ping late, and the server does not answer it at all.
    workers = {(m.name, m.pid, socket.gethostname()) for m in members}.union(heard)
    address = None
    with suppress(Unavailable):
        address = http_url(home)
    return Status(
        projections=projections,
        sleep=sleep,
        workers=tuple(
            Process(name=name, pid=pid, host=host) for name, pid, host in sorted(workers)
        ),
        http_url=address,
        home=str(home.path),
    )


async def advice_after_import(memlane: Memlane) -> tuple[str, ...]:
    """Give the projections a moment to take in the new turns. Advice is never worth an error."""
    with suppress(MemlaneError, TimeoutError):
        async with asyncio.timeout(_ADVICE_SECONDS):
            while (status := await memlane.status()).log_lag and not status.advice:  # noqa: ASYNC110
                await asyncio.sleep(0.1)
            return status.advice
    return ()


def _projection_rows(status: ProjectionStatus | None) -> Iterator[tuple[str, object]]:
    if status is None:
        yield "Log", "unknown: ingest does not answer"
        return
    behind = f"{status.log_lag} positions and {status.embedding_backlog} embeddings behind"
    yield "Log", f"at position {status.position}; {behind if status.lag else 'all indexed'}"
    yield "Spaces", status.spaces
    yield "Turns", f"{status.turns} ({status.hot_turns} with vectors)"
    yield "Memories", status.memories
    yield "Set aside", status.set_aside


def _spend(spend: Spend) -> str:
    cost = f", ${spend.cost:.4f}" if spend.cost else ""
    return f"{spend.tokens:,} tokens in {spend.calls:,} calls{cost}"


def _sleep_rows(status: SleepStatus | None) -> Iterator[tuple[str, object]]:
    if status is None:
        yield "Last sleep", "unknown: consolidate does not answer"
        return
    yield "Last sleep", status.last_sleep or "none yet"
    yield "Model", status.model or "none; `memlane model` sets one up"
    if status.model or status.total.calls:
        left = f"sleep has {status.tokens_left:,} of {status.daily_tokens:,} left"
        yield "Used today", f"{_spend(status.today)}; {left}"
        yield "Used in all", _spend(status.total)
        yield "Parked", f"{status.parked}; `memlane retry` tries again" if status.parked else 0


def describe(status: Status) -> None:
    place = [("Home", status.home), ("Web and HTTP", status.http_url)]
    table(("", ""), [*place, *_projection_rows(status.projections), *_sleep_rows(status.sleep)])
    print()
    table(("Worker", "Pid", "Host"), ((w.name, w.pid, w.host) for w in status.workers))
    if status.projections:
        for event in status.projections.latest_set_aside:
            say(f"Set aside at position {event.position} in {event.space}: {event.reason}")
        for problem in status.projections.problems:
            say(f"Retrying: {problem}")
        for advice in status.projections.advice:
            say(advice)
    if status.sleep:
        for work in status.sleep.latest_parked:
            say(f"Parked in {work.space}: {work.id}, because {work.reason}")
        for problem in status.sleep.problems:
            say(f"In {problem}")

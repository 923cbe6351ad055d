"""The live stream of a space's events."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import aclosing
from typing import Annotated, Any

from fastapi import APIRouter, Header, Query, Request, Response

from memlane.errors import Forbidden, MemlaneError
from memlane.redaction import redact_within
from memlane_core.log.records import Record, decode
from memlane_core.log.stream import Log
from memlane_gateway import replies
from memlane_gateway.auth import Authenticator
from memlane_gateway.tasks import Tasks
from memlane_schemas import subjects

_HEARTBEAT_SECONDS = 15
_BUFFERED = 16
_LAST_POSITION = 2**62


def notice(record: Record, full: bool) -> dict[str, Any] | None:
    """Describe an event. Its content is included only with `full`."""
    if not (event := record.event):
        return None
    told = {
        "position": record.sequence,
        "space": record.space,
        "type": event.type,
        "changes": [change.type for change in record.changes],
    }
    # A bare NATS client's turns are in the log as it sent them, until ingest replaces them.
    return told | {"event": redact_within(event.model_dump(mode="json"))} if full else told


def routes(auth: Authenticator, log: Log, running: Tasks) -> APIRouter:
    router = APIRouter(tags=["events"])

    async def follow(
        request: Request, space: str, after: int, full: bool, tasks: bool
    ) -> AsyncIterator[bytes]:
        waiting: asyncio.Queue[bytes] = asyncio.Queue(_BUFFERED)

        async def read() -> None:
            async with aclosing(log.read(space, after=after, follow=True)) as messages:
                async for stored in messages:
                    if stored.data and (told := notice(decode(stored), full)):
                        await waiting.put(replies.event(told, position=stored.sequence))

        async def watch() -> None:
            if tasks:
                async for told in running.watch(space):
                    await waiting.put(replies.event(told, "tasks"))

        reading, watching = asyncio.create_task(read()), asyncio.create_task(watch())
        try:
            yield replies.event({"position": after}, "open", after)
            while not (reading.done() and waiting.empty()):
                try:
                    async with asyncio.timeout(_HEARTBEAT_SECONDS):
                        sent = await waiting.get()
                except TimeoutError:
                    sent = b":\n\n"
                sent += b"".join(waiting.get_nowait() for _ in range(waiting.qsize()))
                await auth.identify(request)  # A revoked key receives nothing more.
                yield sent
        except MemlaneError as error:
            yield replies.event(replies.problem_of(error), "error")
        finally:
            reading.cancel()
            watching.cancel()

    @router.get("/v1/spaces/{space}/events", summary="Follow the log, as server-sent events")
    async def events(
        request: Request,
        space: str,
        after: Annotated[int | None, Query(ge=0, le=_LAST_POSITION)] = None,
        full: bool = False,
        tasks: bool = False,
        last_event_id: Annotated[int | None, Header(ge=0, le=_LAST_POSITION)] = None,
    ) -> Response:
        memlane = await auth.require_key(request, space)
        if full and memlane.role != "owner":
            raise Forbidden("full: only the owner may read the events themselves.")
        if tasks and memlane.role != "owner":
            raise Forbidden("tasks: only the owner may follow tasks.")
        start = after if last_event_id is None else last_event_id
        start = await log.head() if start is None else start
        followed = "*" if space == subjects.ALL else space
        return replies.stream(follow(request, followed, start, full, tasks))

    return router

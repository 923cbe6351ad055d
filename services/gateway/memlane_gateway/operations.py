"""Every declared operation, and posting turns."""

import asyncio
from collections.abc import AsyncIterator
from functools import partial

from fastapi import APIRouter, Request, Response
from pydantic import ConfigDict, Field

from memlane import spaces
from memlane.client import Memlane
from memlane.errors import Forbidden, InvalidRequest, MemlaneError, NotFound
from memlane.messages import AddMessages
from memlane.redaction import redact_within
from memlane_gateway import replies, tasks
from memlane_gateway.auth import Authenticator
from memlane_gateway.metrics import timed
from memlane_schemas import base, limits, subjects
from memlane_schemas.jobs import AddJob
from memlane_schemas.operations import OPERATIONS, AnyOperation
from memlane_schemas.turns import Turn, Turns


class PostTurns(Turns):
    model_config = ConfigDict(extra="forbid")

    turns: tuple[Turn, ...] = Field(min_length=1, max_length=limits.TURNS_PER_EVENT)
    source: base.Name = "memlane-http"


class Recorded(base.Model):
    position: int


async def _narrated(
    memlane: Memlane, operation: AnyOperation, asked: base.Request
) -> AsyncIterator[bytes]:
    events: asyncio.Queue[bytes | None] = asyncio.Queue()

    def progress(step: str, done: int, total: int) -> None:
        events.put_nowait(replies.event({"step": step, "done": done, "total": total}, "progress"))

    async def call() -> None:
        try:
            with timed(operation.name):
                reply = await memlane.call(operation, asked)
            events.put_nowait(replies.event(reply.model_dump_json().encode(), "reply"))
        except MemlaneError as error:
            events.put_nowait(replies.event(replies.problem_of(error), "error"))
        finally:
            events.put_nowait(None)

    memlane.progress = progress
    memlane.listener = lambda piece: events.put_nowait(replies.event(piece, "piece"))
    calling = asyncio.create_task(call())
    try:
        while event := await events.get():
            yield event
        await calling
    finally:
        calling.cancel()


async def _as_task(
    running: tasks.Tasks, memlane: Memlane, operation: AnyOperation, asked: base.Request
) -> Response:
    if memlane.role != "owner" or not operation.slow or operation.every_space:
        raise InvalidRequest("Only the owner's slow operations on one space can run as tasks.")
    fields = {name: redact_within(value) for name, value in asked.model_dump(mode="json").items()}
    task = tasks.Task(memlane.space, operation.name, fields)
    memlane.progress = partial(running.progress, task)
    memlane.listener = partial(running.hear, task)

    async def call() -> object:
        with timed(operation.name):
            return (await memlane.call(operation, asked)).model_dump(mode="json")

    return tasks.accepted(await running.start(task, call))


async def _record(memlane: Memlane, request: Request, name: str) -> int:
    if name == "messages":
        return await memlane.add(**dict(await replies.parse(request, AddMessages)))
    fields = dict(await replies.parse(request, PostTurns))
    spaces.check_user(memlane.space, user := fields.pop("user"))
    return await (memlane if user is None else memlane.for_user(user)).record(**fields)


def routes(auth: Authenticator, running: tasks.Tasks) -> APIRouter:
    router = APIRouter(include_in_schema=False)  # `openapi` describes these from the declarations

    @router.post("/v1/spaces/{space}/{name}")
    @router.post("/v1/user/{name}")
    async def operate(request: Request, name: str) -> Response:
        grant = await auth.admit(request)
        memlane = auth.addressed(grant, request, request.path_params.get("space"))
        if name in ("turns", "messages"):
            with timed(name):
                return replies.reply(Recorded(position=await _record(memlane, request, name)))
        if not (operation := OPERATIONS.get(name)):
            raise NotFound(f"There is no operation {name[:64]}; /openapi.json lists them.")
        if memlane.role not in operation.roles:
            raise Forbidden(f"Only the owner may call {name}.")
        asked = await replies.parse(request, operation.request)
        if isinstance(asked, AddJob) and asked.path and not grant.reaches(subjects.ALL):
            raise Forbidden("Only the owner of all spaces may add a job that writes to the host.")
        if getattr(asked, "also", None) and not grant.reaches(subjects.ALL):
            # Recall lets an owner name any space, and this key is the owner of only one.
            memlane = memlane.using(role="agent")
        if tasks.is_wanted(request):
            return await _as_task(running, memlane, operation, asked)
        if "text/event-stream" in request.headers.get("accept", ""):
            return replies.stream(_narrated(memlane, operation, asked))
        with timed(name):
            return replies.reply(await memlane.call(operation, asked))

    return router

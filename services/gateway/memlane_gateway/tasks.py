"""Long work that outlives the request that began it, so that its caller can find it again."""

import asyncio
import secrets
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import aclosing
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

import orjson
import structlog
from fastapi import APIRouter, Depends, Request, Response

from memlane.errors import Conflict, MemlaneError, TooLarge
from memlane_core.base import times
from memlane_core.log.records import change_types
from memlane_core.log.stream import Log
from memlane_gateway import replies
from memlane_gateway.auth import Authenticator

logger = structlog.get_logger()
_KEPT_SECONDS = 3600
_MOST_RUNNING = 200
_MOST_FINISHED = 200
# Changes within this time reach a watcher as one.
_PAUSE_SECONDS = 0.06
# These report counts and the names of files, so an erasure under way does not concern them.
_WITHOUT_CONTENT = ("erase", "import")


@dataclass
class Task:
    space: str
    operation: str
    request: dict[str, Any]
    id: str = field(default_factory=lambda: secrets.token_hex(8))
    started_at: datetime = field(default_factory=times.now)
    state: Literal["running", "done", "failed"] = "running"
    step: str = ""
    done: int = 0
    total: int = 0
    text: str = ""
    """The answer so far, for an operation that streams one."""
    reply: Any = None
    error: dict[str, Any] | None = None
    erased: bool = False
    """Something was erased while it ran, so its request, text and reply are withheld."""
    revision: int = 0

    def shown(self) -> dict[str, Any]:
        withheld: dict[str, Any] = {"request": {}, "text": "", "reply": None} if self.erased else {}
        return vars(self) | withheld | {"started_at": self.started_at.isoformat()}


def is_wanted(request: Request) -> bool:
    """Tell whether the caller asks for a task in place of the reply, as in RFC 7240."""
    return "respond-async" in request.headers.get("prefer", "")


def accepted(task: Task) -> Response:
    return Response(orjson.dumps(task.shown()), 202, media_type="application/json")


class Tasks:
    """This gateway's tasks. They quote what was said, so they are held in memory alone."""

    def __init__(self, log: Log) -> None:
        self._log = log
        self._tasks: dict[str, Task] = {}
        self._running: set[asyncio.Task[None]] = set()
        self._erasures: asyncio.Task[None] | None = None
        self._changed = asyncio.Event()

    @property
    def is_empty(self) -> bool:
        return not self._tasks

    def of(self, space: str) -> list[Task]:
        return [task for task in self._tasks.values() if task.space == space]

    async def start(self, task: Task, work: Callable[[], Awaitable[Any]]) -> Task:
        if len(self._running) >= _MOST_RUNNING:
            raise TooLarge(f"{_MOST_RUNNING} tasks are running already. Wait for some to end.")
        if self._erasures is None or self._erasures.done():
            self._withhold(None)  # An erasure may have been missed.
            self._erasures = asyncio.create_task(self._follow_erasures(await self._log.head()))
        self._tasks[task.id] = task
        self._running.add(running := asyncio.create_task(self._run(task, work)))
        running.add_done_callback(self._running.discard)
        self.update(task)
        return task

    def update(self, task: Task, **fields: Any) -> None:
        vars(task).update(fields, revision=task.revision + 1)
        self._announce()

    def progress(self, task: Task, step: str, done: int, total: int) -> None:
        if step and (step, done, total) != (task.step, task.done, task.total):
            self.update(task, step=step, done=done, total=total)

    def hear(self, task: Task, streamed: bytes) -> None:
        piece = orjson.loads(streamed)
        if piece["kind"] == "text":
            self.update(task, step="", text=task.text + piece["text"])
        else:
            self.update(task, step=f"Calling {piece['text']}")

    def forget(self, task_id: str) -> None:
        if self._tasks.pop(task_id, None):
            self._announce()

    async def watch(self, space: str) -> AsyncIterator[dict[str, Any]]:
        """Yield the ids of a space's tasks and those that have changed, now and on each change."""
        told: dict[str, int] | None = None
        while True:
            changed, tasks = self._changed, self.of(space)
            if (revisions := {task.id: task.revision for task in tasks}) != told:
                new = [task.shown() for task in tasks if (told or {}).get(task.id) != task.revision]
                yield {"ids": list(revisions), "changed": new}
                told = revisions
                await asyncio.sleep(_PAUSE_SECONDS)
            await changed.wait()

    def _announce(self) -> None:
        self._changed.set()
        self._changed = asyncio.Event()

    async def _run(self, task: Task, work: Callable[[], Awaitable[Any]]) -> None:
        try:
            self.update(task, reply=await work(), state="done", text="")
        except Exception as error:
            if not isinstance(error, MemlaneError):
                logger.error("a task failed", operation=task.operation, exc_info=error)
                error = MemlaneError(f"It failed with {type(error).__name__}. See the log.")
            self.update(task, state="failed", **replies.problem_of(error))
        if task.operation == "erase":  # The name of a thread can say as much as its turns.
            self.update(task, request={})
        asyncio.get_running_loop().call_later(_KEPT_SECONDS, self.forget, task.id)
        finished = [each for each in self._tasks.values() if each.state != "running"]
        for each in finished[:-_MOST_FINISHED]:
            self.forget(each.id)

    def _withhold(self, space: str | None) -> None:
        for task in self.of(space) if space else list(self._tasks.values()):
            if task.state != "running" and task.operation != "erase":
                self.forget(task.id)
            elif task.operation not in _WITHOUT_CONTENT:
                self.update(task, erased=True)

    async def _follow_erasures(self, after: int) -> None:
        async with aclosing(self._log.read("*", "changes", after=after, follow=True)) as commits:
            async for stored in commits:
                if stored.data and "erasure.ordered.v1" in change_types(stored):
                    self._withhold(stored.space)


def routes(auth: Authenticator, tasks: Tasks) -> APIRouter:
    router = APIRouter(tags=["tasks"], dependencies=[Depends(auth.require_owner)])

    @router.get("/v1/spaces/{space}/tasks", summary="List the work begun with `respond-async`")
    async def list_tasks(space: str) -> Response:
        found = {"tasks": [task.shown() for task in tasks.of(space)]}
        return Response(orjson.dumps(found), media_type="application/json")

    @router.delete("/v1/spaces/{space}/tasks/{id}", summary="Forget a task", status_code=204)
    async def forget_task(space: str, id: str) -> Response:
        for task in tasks.of(space):
            if task.id == id and task.state == "running":
                raise Conflict("The task is still running.")
            if task.id == id:
                tasks.forget(id)
        return Response(status_code=204)

    return router

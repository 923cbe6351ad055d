"""The worker's side of request-reply: operations as NATS micro endpoints."""

import asyncio
import json
import string
import time
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, cast
from urllib.parse import quote

import nats.errors
import structlog
from nats.aio.client import Client
from nats.aio.msg import Msg
from nats.aio.subscription import Subscription
from nats.micro.request import Request, ServiceError
from nats.micro.service import Service, ServiceConfig
from pydantic import ValidationError

from memlane import spaces
from memlane.client import redact_request
from memlane.errors import Forbidden, InvalidRequest, MemlaneError, TooLarge, Unavailable
from memlane.requests import PART, PIECE, SIDE_INBOX, room
from memlane_core.base.batches import batched
from memlane_schemas import VERSION, subjects
from memlane_schemas.base import Model, Role, explain
from memlane_schemas.operations import AnyOperation

logger = structlog.get_logger()
_IN_FLIGHT = 512
# The server writes `_R_.` in place of an inbox in another account. Clients cannot use it.
_INBOXES = (f"{subjects.INBOX}.", "_R_.")
_PLAIN = " " + string.punctuation.replace("%", "")


async def _discard_piece(piece: Model) -> None:
    """Discard a streamed piece, for a caller that named no side inbox."""


@dataclass
class Call:
    """One request as its subject describes it."""

    operation: AnyOperation
    space: str
    role: Role
    room: int
    step: tuple[str, int, int] = ("", 0, 0)
    stream: Callable[[Model], Awaitable[None]] = _discard_piece

    def progress(self, step: str, done: int = 0, total: int = 0) -> None:
        self.step = (step, done, total)


Handler = Callable[[Call, Any], Awaitable[Model]]
Handlers = Mapping[AnyOperation, Handler]


def _is_inbox(subject: str) -> bool:
    # Replying anywhere else would let a caller publish with this worker's permissions.
    return subject.startswith(_INBOXES) and not any(map(str.isspace, subject))


class _Concurrent:
    """Wraps a connection to run callbacks concurrently, which nats-py runs one by one."""

    def __init__(self, connection: Client) -> None:
        self._connection = connection
        self._in_flight = asyncio.Semaphore(_IN_FLIGHT)
        self.running: set[asyncio.Future[None]] = set()
        self.subscriptions: list[Subscription] = []

    def __getattr__(self, name: str) -> Any:
        return getattr(self._connection, name)

    async def subscribe(
        self, subject: str, *, cb: Callable[[Msg], Awaitable[None]], queue: str = ""
    ) -> Subscription:
        async def start(message: Msg) -> None:
            if _is_inbox(message.reply):
                await self._in_flight.acquire()
                task = asyncio.ensure_future(cb(message))
                self.running.add(task)
                task.add_done_callback(self._finish)

        self.subscriptions.append(await self._connection.subscribe(subject, queue=queue, cb=start))
        return self.subscriptions[-1]

    def _finish(self, task: asyncio.Future[None]) -> None:
        self.running.discard(task)
        self._in_flight.release()


class Endpoints:
    """A micro service. Replicas share its queue group."""

    def __init__(self, connection: Client, name: str, metadata: dict[str, str]) -> None:
        self._connection = connection
        self._concurrent = _Concurrent(connection)
        config = ServiceConfig(name=name, version=VERSION, metadata=metadata, queue_group=name)
        self._service = Service(cast(Client, self._concurrent), config)

    async def add(
        self, subject: str, operation: AnyOperation, role: Role, handler: Handler
    ) -> None:
        async def answer(request: Request) -> None:
            call = Call(operation, subjects.space_of(request.subject), role, room(self._connection))
            try:
                await self._answer(request, call, handler)
            except Exception as error:  # noqa: BLE001  (the edge of the worker: report, go on)
                raise _failure(call, error) from None

        await self._service.add_endpoint(
            name=f"{operation.name}-{role}", subject=subject, handler=answer
        )

    async def start(self) -> None:
        await self._service.start()

    async def drain(self) -> None:
        """Take no more requests, and answer all that the server has already sent here."""
        await asyncio.gather(*(each.drain() for each in self._concurrent.subscriptions))
        if self._concurrent.running:
            await asyncio.wait(self._concurrent.running)
        await self._connection.flush()

    async def stop(self) -> None:
        if self._connection.is_connected:
            with suppress(nats.errors.Error):
                await self._service.stop()
        if self._concurrent.running:
            await asyncio.wait(self._concurrent.running, timeout=2)

    async def _answer(self, request: Request, call: Call, handler: Handler) -> None:
        started = time.perf_counter()
        asked = _admit(call, request.data)
        side = (request.headers or {}).get(SIDE_INBOX, "")
        side = side if _is_inbox(side) and side.startswith(subjects.INBOX) else ""
        if side:
            call.stream = partial(self._stream, side)
        heartbeats = asyncio.create_task(self._send_heartbeats(side, call)) if side else None
        try:
            reply = await handler(call, asked)
        finally:
            if heartbeats:
                heartbeats.cancel()
        await self._respond(request, reply.model_dump_json().encode(), side)
        logger.debug(
            "answered",
            operation=call.operation.name,
            space=call.space,
            request_id=getattr(asked, "request_id", None),
            position=getattr(reply, "position", None),
            ms=round((time.perf_counter() - started) * 1000, 2),
        )

    async def _stream(self, inbox: str, piece: Model) -> None:
        await self._connection.publish(
            inbox, piece.model_dump_json().encode(), headers={PIECE: "1"}
        )

    async def _send_heartbeats(self, inbox: str, call: Call) -> None:
        while True:
            await asyncio.sleep(0.25)
            await self._connection.publish(inbox, json.dumps(call.step).encode())

    async def _respond(self, request: Request, body: bytes, side: str) -> None:
        size = room(self._connection)
        if len(body) <= size:
            await request.respond(body)
            return
        if not side:
            raise TooLarge(f"The reply is past the server's limit of {size} bytes; ask for less.")
        *parts, last = batched(body, size)
        for part in parts:
            await self._connection.publish(side, part, headers={PART: "1"})
            await self._connection.flush()
        await request.respond(last, headers={PART: str(len(parts))})


def _admit(call: Call, body: bytes) -> Any:
    operation = call.operation
    if call.role not in operation.roles:
        raise Forbidden(f"Only the owner may call {operation.name}.")
    every = call.space == subjects.ALL and operation.every_space and call.role == "owner"
    if not every:
        spaces.checked(call.space)
    try:
        asked = operation.request.model_validate_json(body or b"{}")
    except ValidationError as error:
        raise InvalidRequest(explain(error)) from None
    spaces.check_user(call.space, getattr(asked, "user", None))
    return redact_request(operation, asked)


def _failure(call: Call, error: Exception) -> ServiceError:
    if isinstance(error, TimeoutError | nats.errors.Error):
        error = Unavailable(f"The log did not answer in time ({type(error).__name__}).")
    elif not isinstance(error, MemlaneError):
        logger.error("failed", operation=call.operation.name, space=call.space, exc_info=error)
        error = MemlaneError(f"The worker failed with {type(error).__name__}. See its log.")
    # What an agent may be told stays on one line, because it can end up in a prompt.
    message = " ".join(str(error).split()) if "agent" in call.operation.roles else str(error)
    # A header is one line of ASCII, so anything else is percent-encoded.
    return ServiceError(str(error.code), quote(message.strip(), safe=_PLAIN)[:1500])

"""The Python client."""

import copy
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import datetime
from functools import partial
from typing import Any, Self

from nats.aio.client import Client
from pydantic import ValidationError
from pydantic_core import to_json

from memlane import marker, publishing, spaces
from memlane.connection import connect, owner_url, user_of
from memlane.errors import Forbidden, InvalidRequest
from memlane.home import Home
from memlane.redaction import redact, redact_metadata, redact_within
from memlane.requests import (
    Interrupted,
    Listener,
    Progress,
    body_of,
    request,
    slow_request,
)
from memlane.settings import ConnectionSettings
from memlane_schemas import limits, subjects
from memlane_schemas.base import GENERATED_ID, Command, Request, Role, explain
from memlane_schemas.events import TurnsRecorded
from memlane_schemas.operation import Operation, Reply
from memlane_schemas.operations import Operations
from memlane_schemas.turns import LoggedTurn, Turn, Turns

# An event of this size fits the 1 MiB that a NATS server allows by default.
_PACKED_BYTES = 800_000
# A worker that dies or stalls loses its requests. Asking again may reach another replica.
_EARLY_TRIES = (5.0, 5.0, 5.0)
_LAST_TRY = 20.0
# These fields refer to things, so they are not redacted.
_REFERENCES = frozenset(
    "id ids thread exclude_thread turn through around request_id cursor".split()
)


class Memlane(Operations):
    """One space, as one role. Every operation is a method.

    async with await Memlane.connect() as memlane:
        await memlane.record("trip", [Turn(id="1", role="user", text="I leave in May.")])
        found = await memlane.recall("When do I go?")
    """

    def __init__(
        self,
        connection: Client,
        space: str = subjects.DEFAULT_SPACE,
        *,
        role: Role = "owner",
        author: str | None = None,
        progress: Progress | None = None,
        worker_timeout: float = 10.0,
    ) -> None:
        """Slow operations report to `progress`. A call waits `worker_timeout` for a worker."""
        self.connection = connection
        self.space = _checked(space)
        self.role = role
        self.author = author
        self.progress = progress
        self.worker_timeout = worker_timeout
        self.listener: Listener | None = None
        self.begun_at: datetime | None = None

    @classmethod
    async def connect(
        cls,
        url: str | None = None,
        *,
        space: str | None = None,
        role: Role | None = None,
        author: str | None = None,
    ) -> Self:
        """Connect to `url`, else to this machine's Memlane. An agent's URL implies its space."""
        home = Home.from_environment()
        settings = ConnectionSettings.load(home)
        if url:
            settings = settings.model_copy(update={"nats_url": url})
        url = owner_url(settings, home)
        _, is_agent, own_space = user_of(url).partition(subjects.agent_user(""))
        space = _checked(space or own_space or subjects.DEFAULT_SPACE)
        if is_agent and (space != own_space or role == "owner"):
            raise Forbidden(f"These credentials are an agent's, for the space {own_space} alone.")
        connection = await connect(url, settings, "memlane-client")
        return cls(
            connection, space, role=role or ("agent" if is_agent else "owner"), author=author
        )

    def using(
        self, space: str | None = None, *, role: Role | None = None, author: str | None = None
    ) -> Self:
        """Return a client on the same connection for another space, role or author."""
        other = copy.copy(self)
        other.space = _checked(space or self.space)
        other.role = role or self.role
        other.author = author or self.author
        return other

    def answering(self, begun_at: datetime | None) -> Self:
        """The same client, for the writes of one answer. An erasure meanwhile makes them void."""
        other = copy.copy(self)
        other.begun_at = begun_at
        return other

    async def close(self) -> None:
        with suppress(OSError):  # While the connection is down there is nothing to flush to.
            await self.connection.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def record(
        self,
        thread: str,
        turns: Iterable[Turn | Mapping[str, Any]],
        *,
        project: str | None = None,
        title: str | None = None,
        source: str = "memlane-client",
        begun_at: datetime | str | None = None,
    ) -> int:
        """Append turns, in as many events as they need. Returns the last position, or 0.

        Credentials are redacted, here and in every operation's text.
        """
        if not subjects.is_space(self.space):
            raise InvalidRequest("space: turns must be recorded in one named space")
        about = {
            "thread": thread,
            "project": project,
            "title": title and redact(title),
            "begun_at": begun_at or self.begun_at,
        }
        try:
            events = [
                TurnsRecorded(
                    id=uuid.uuid4().hex,
                    source=source,
                    data=Turns.model_validate(about | {"turns": packed}),
                )
                for packed in _pack(filter(None, map(_screened_turn, turns)))
            ]
        except ValidationError as error:
            raise InvalidRequest(explain(error)) from None
        position = 0
        for event in events:
            try:
                position = await publishing.append(
                    self.connection, subjects.turns(self.space), event
                )
            except Interrupted:  # Repeating is safe, because the same turn again changes nothing.
                position = await publishing.append(
                    self.connection, subjects.turns(self.space), event
                )
        return position

    async def call_with(
        self, operation: Operation[..., Any, Reply], fields: dict[str, Any]
    ) -> Reply:
        try:
            asked = operation.request.model_validate(fields)
        except ValidationError as error:
            raise InvalidRequest(explain(error)) from None
        return await self.call(operation, asked)

    async def call(self, operation: Operation[..., Any, Reply], asked: Request) -> Reply:
        if self.role not in operation.roles:
            raise Forbidden(f"Only the owner may call {operation.name}.")
        if isinstance(asked, Command):
            request_id = asked.request_id or GENERATED_ID + uuid.uuid4().hex
            asked = asked.model_copy(
                update={"request_id": request_id, "author": asked.author or self.author}
            )
            if self.begun_at:
                asked = asked.model_copy(update={"begun_at": self.begun_at})
        asked = redact_request(operation, asked)
        subject = subjects.operation(self.role, self.space, operation.name)
        body = asked.model_dump_json(exclude_unset=True).encode()
        if operation.slow:
            reply = await slow_request(
                self.connection, subject, body, self.progress, self.worker_timeout, self.listener
            )
        else:
            reply = await self._ask(subject, body, getattr(asked, "wait", 0))
        return operation.reply.model_validate_json(reply)

    async def _ask(self, subject: str, body: bytes, wait: float) -> bytes:
        ask = partial(request, self.connection, subject, body, worker_timeout=self.worker_timeout)
        for seconds in _EARLY_TRIES:
            with suppress(Interrupted):
                return body_of(await ask(timeout=seconds + wait))
        return body_of(await ask(timeout=_LAST_TRY + wait))


def _checked(space: str) -> str:
    return space if space == subjects.ALL else spaces.checked(space)


def redact_request(operation: Operation[..., Any, Any], asked: Request) -> Request:
    """Return the request without credentials. Workers call this too, for bare NATS clients."""
    # Ingest's queries act on the log as it is: SQL must be able to look for a credential.
    if operation.worker == "ingest" and not isinstance(asked, Command):
        return asked
    fields = asked.model_dump(exclude_unset=True)
    clean = redact_within(fields, _REFERENCES)
    try:
        return asked if clean == fields else asked.model_validate(clean)
    except ValidationError as error:
        raise InvalidRequest(explain(error)) from None


def redacted_fields(turn: LoggedTurn) -> dict[str, Any]:
    """Return the fields of a turn that change when credentials and recalled context are removed."""
    clean = {
        "text": redact(marker.strip(turn.text)),
        "speaker": turn.speaker and redact(turn.speaker),
        "metadata": turn.metadata and redact_metadata(turn.metadata),
        "tags": tuple(map(redact, turn.tags)),
    }
    return {name: value for name, value in clean.items() if value != getattr(turn, name)}


def _screened_turn(given: Turn | Mapping[str, Any]) -> Turn | None:
    """Remove credentials and recalled context. Returns None if the turn held only such context."""
    turn = Turn.model_validate(given)
    if (changed := redacted_fields(turn)).get("text") == "":
        return None
    return Turn.model_validate(dict(turn) | changed) if changed else turn


def _pack(turns: Iterable[Turn]) -> Iterator[tuple[Turn, ...]]:
    packed: list[Turn] = []
    size = 0
    for turn in turns:
        weight = len(to_json(turn))
        if packed and (len(packed) == limits.TURNS_PER_EVENT or size + weight > _PACKED_BYTES):
            yield tuple(packed)
            packed, size = [], 0
        packed.append(turn)
        size += weight
    if packed:
        yield tuple(packed)

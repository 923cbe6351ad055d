"""The Python client."""

from __future__ import annotations

import copy
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING, Any, Self

from pydantic import ValidationError
from pydantic_core import to_json

from memlane import marker, publishing, repeats, spaces
from memlane import messages as chat
from memlane.errors import Forbidden, InvalidRequest, NotFound
from memlane.home import Home
from memlane.loops import Connections
from memlane.redaction import redact, redact_metadata, redact_within
from memlane.requests import (
    Interrupted,
    Listener,
    Progress,
    body_of,
    request,
    slow_request,
)
from memlane_schemas import limits, subjects
from memlane_schemas.base import GENERATED_ID, Command, Request, Role, explain
from memlane_schemas.erasure import Erasure
from memlane_schemas.events import TurnsRecorded
from memlane_schemas.models import TryModel
from memlane_schemas.operation import Operation, Reply
from memlane_schemas.operations import Operations
from memlane_schemas.spaces import Spaces
from memlane_schemas.turns import LoggedTurn, Turn, Turns

if TYPE_CHECKING:
    from nats.aio.client import Client

    from memlane.settings import ConnectionSettings

# An event of this size fits the 1 MiB that a NATS server allows by default.
_PACKED_BYTES = 800_000
# A worker that dies or stalls loses its requests. Asking again may reach another replica.
_EARLY_TRIES = (5.0, 5.0, 5.0)
_LAST_TRY = 20.0
# These fields refer to things, so they are not redacted.
_REFERENCES = frozenset(
    "id ids thread exclude_thread turn through around request_id cursor user also".split()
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
        self._connections = Connections(connection)
        self.space = _checked(space)
        self.user: str | None = None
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
        # Settings and NATS are imported on connecting, since they are a third of the import time.
        from memlane.settings import ConnectionSettings

        home = Home.from_environment()
        settings = ConnectionSettings.load(home)
        if url:
            settings = settings.model_copy(update={"nats_url": url})
        return await cls.connect_with(settings, home, space=space, role=role, author=author)

    @classmethod
    async def connect_with(
        cls,
        settings: ConnectionSettings,
        home: Home,
        *,
        space: str | None = None,
        role: Role | None = None,
        author: str | None = None,
    ) -> Self:
        """Like `connect`, without reading the environment."""
        from memlane.connection import connect, owner_url, user_of

        url = owner_url(settings, home)
        _, is_agent, own_space = user_of(url).partition(subjects.agent_user(""))
        space = _checked(space or own_space or subjects.DEFAULT_SPACE)
        if is_agent and (space != own_space or role == "owner"):
            raise Forbidden(f"These credentials are an agent's, for the space {own_space} alone.")
        opener = partial(connect, url, settings, "memlane-client")
        role = role or ("agent" if is_agent else "owner")
        client = cls(await opener(), space, role=role, author=author)
        client._connections = Connections(client.connection, opener, own_space or None)
        return client

    @property
    def connection(self) -> Client:
        """The NATS connection. A client that is used in several event loops gives its latest."""
        return self._connections.latest

    async def _connected(self) -> Client:
        # The server would drop an agent's request for another space, and leave it waiting.
        if (own := self._connections.only_space) not in (None, self.space):
            raise Forbidden(f"These credentials are an agent's, for the space {own} alone.")
        return await self._connections.current()

    def using(
        self, space: str | None = None, *, role: Role | None = None, author: str | None = None
    ) -> Self:
        """Return a client on the same connection for another space, role or author."""
        other = copy.copy(self)
        other.space = _checked(space or self.space)
        other.user = self.user if other.space == self.space else None
        other.role = role or self.role
        other.author = author or self.author
        return other

    def for_user(self, id: str) -> Self:
        """Return a client on the same connection for a user's own space. Any string is an id."""
        other = self.using(spaces.of_user(id))
        other.user = id
        return other

    async def list_users(self, *, limit: int = 50, cursor: str | None = None) -> Spaces:
        """List a page of the users who have something stored. Its `next` is the next `cursor`."""
        return await self.using(subjects.ALL).list_spaces(users=True, limit=limit, cursor=cursor)

    async def erase_user(self, id: str) -> Erasure:
        """Erase all that is stored about a user, for good. An unknown user is not an error."""
        try:
            return await self.for_user(id).erase(everything=True)
        except NotFound:
            return Erasure(position=0)

    def answering(self, begun_at: datetime | None) -> Self:
        """Return a client for the writes of one answer. An erasure meanwhile voids them."""
        other = copy.copy(self)
        other.begun_at = begun_at
        return other

    async def close(self) -> None:
        await self._connections.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def add(
        self,
        messages: str | Mapping[str, Any] | Iterable[Any],
        thread: str | None = None,
        *,
        metadata: Mapping[str, Any] | None = None,
        tags: Iterable[str] | None = None,
        project: str | None = None,
        title: str | None = None,
    ) -> int:
        """Record OpenAI-style messages, or a string as the user's. Returns the last position.

        Send the whole history or only what is new: sending it again doubles nothing.
        """
        about = {"thread": thread, "metadata": metadata, "tags": tags, "project": project}
        try:
            asked = chat.AddMessages.model_validate(about | {"title": title, "messages": messages})
            turns = chat.to_turns(asked)
        except ValidationError as error:
            raise InvalidRequest(explain(error)) from None
        record = partial(self.record, asked.thread, project=asked.project, title=asked.title)
        if any(message.id or message.at for message in asked.messages):
            return await record(turns)
        impatient = self.using()
        impatient.worker_timeout = 0
        return await repeats.record(turns, record, partial(impatient.read_thread, asked.thread))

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
            "user": self.user,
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
        position, connection = 0, await self._connected()
        for event in events:
            try:
                position = await publishing.append(connection, subjects.turns(self.space), event)
            except Interrupted:  # Repeating is safe, because the same turn again changes nothing.
                position = await publishing.append(connection, subjects.turns(self.space), event)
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
            if self.user is not None:
                asked = asked.model_copy(update={"user": self.user})
            if self.begun_at:
                asked = asked.model_copy(update={"begun_at": self.begun_at})
        asked = redact_request(operation, asked)
        subject = subjects.operation(self.role, self.space, operation.name)
        body = asked.model_dump_json(exclude_unset=True).encode()
        connection = await self._connected()
        if operation.slow:
            reply = await slow_request(
                connection, subject, body, self.progress, self.worker_timeout, self.listener
            )
        else:
            reply = await self._ask(connection, subject, body, getattr(asked, "wait", 0))
        return operation.reply.model_validate_json(reply)

    async def _ask(self, connection: Client, subject: str, body: bytes, wait: float) -> bytes:
        ask = partial(request, connection, subject, body, worker_timeout=self.worker_timeout)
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
    if isinstance(asked, TryModel):  # Its key is for the model, and never reaches the log.
        return asked
    fields = asked.model_dump(exclude_unset=True)
    clean = redact_within(fields, _REFERENCES)
    try:
        return asked if clean == fields else asked.model_validate(clean)
    except ValidationError as error:
        raise InvalidRequest(explain(error)) from None


class RedactedTurn(Turn):
    """A turn whose text has been redacted already, which is most of the cost of recording it."""


def redacted_fields(turn: LoggedTurn) -> dict[str, Any]:
    """Return the fields of a turn that change when credentials and recalled context are removed."""
    clean = {
        "text": turn.text if isinstance(turn, RedactedTurn) else redact(marker.strip(turn.text)),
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

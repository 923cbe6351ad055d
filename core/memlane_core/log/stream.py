"""The log's JetStream stream: creating it, reading it and deleting from it."""

import asyncio
import base64
import json
import re
import uuid
from collections.abc import AsyncGenerator, AsyncIterable, AsyncIterator, Sequence
from contextlib import aclosing, suppress
from datetime import datetime
from typing import Any, Literal, Self

import orjson
from nats.aio.client import Client
from nats.js.api import DiscardPolicy, StorageType, StreamConfig
from nats.js.errors import APIError, NotFoundError
from pydantic import ValidationError

from memlane.errors import MemlaneError, Unavailable
from memlane.publishing import append
from memlane.requests import request
from memlane_core.base.batches import batched
from memlane_core.base.times import micros
from memlane_core.log import OLDEST_SERVER
from memlane_core.log.consumer import consume
from memlane_core.log.records import Stored, decode
from memlane_core.log.screening_progress import ScreeningProgress
from memlane_schemas import limits, subjects
from memlane_schemas.events import Aside, EventSetAside, Message

STREAM = "MEMLANE"
FORMAT = "1"
_NO_PEERS = 10005
_NO_MESSAGE = 10037
_NAME_IN_USE = 10058
_FETCHED_AT_ONCE = 8  # This many of the largest messages fit the server's buffer for a client.


def stream_config(log_id: str, replicas: int) -> StreamConfig:
    return StreamConfig(
        name=STREAM,
        subjects=[subjects.LOG],
        storage=StorageType.FILE,
        discard=DiscardPolicy.NEW,
        max_msg_size=limits.EVENT_BYTES,
        num_replicas=replicas,
        # Message ids are compared across spaces, so a long window could drop another space's write.
        duplicate_window=0.1,
        deny_purge=True,  # A purge leaves the bytes on disk, where erasure cannot reach them.
        metadata={"memlane_format": FORMAT, "memlane_id": log_id},
    )


class Log:
    """The log, opened with the owner's credentials.

    `id` tells its projections from another log's.
    """

    def __init__(self, connection: Client, log_id: str, screening: ScreeningProgress) -> None:
        self.connection = connection
        self.id = log_id
        self.screening = screening
        self._ever_aside: set[int] = set()
        self._last_held = ((0, 0), 0)

    @classmethod
    async def open(cls, connection: Client, replicas: int = 1) -> Self:
        version = connection.connected_server_version
        if (found := (version.major, version.minor, version.patch)) < OLDEST_SERVER:
            oldest, given = (".".join(map(str, each)) for each in (OLDEST_SERVER, found))
            raise MemlaneError(f"Memlane needs nats-server {oldest} or newer, not {given}.")
        streams = connection.jsm(timeout=10)
        try:
            info = await streams.stream_info(STREAM)
        except NotFoundError:
            try:
                info = await streams.add_stream(stream_config(uuid.uuid4().hex[:12], replicas))
            except APIError as error:
                try:  # Another worker may have created it first.
                    info = await streams.stream_info(STREAM)
                except NotFoundError:
                    may_pass = error.code == 503 or error.err_code in (_NO_PEERS, _NAME_IN_USE)
                    kind = Unavailable if may_pass else MemlaneError
                    raise kind(f"Cannot create the log: {error.description}") from error
        metadata = info.config.metadata or {}
        if metadata.get("memlane_format") != FORMAT or not re.fullmatch(
            r"\w+", metadata.get("memlane_id", "")
        ):
            raise MemlaneError(f"The stream {STREAM} is not a Memlane log of format {FORMAT}.")
        log_id, copies = metadata["memlane_id"], info.config.num_replicas or replicas
        screening = await ScreeningProgress.open(connection, log_id, info.state.last_seq, copies)
        return cls(connection, log_id, screening)

    def _with_screening(self, stored: Stored) -> Stored:
        is_old = stored.sequence <= self.screening.position
        # Screening passed over what was set aside, so that is screened when it is retried.
        is_old = is_old and stored.sequence not in self._ever_aside
        return stored._replace(screened=True) if is_old else stored

    async def append(self, subject: str, message: Message, *, after: int | None = None) -> int:
        return await append(self.connection, subject, message, after=after)

    async def _ask(self, question: str, body: bytes = b"") -> Any:
        # nats-py's own calls build dataclasses, which takes longer than a small recall.
        reply = await request(self.connection, f"$JS.API.{question}.{STREAM}", body, timeout=5)
        answer = orjson.loads(reply.data)
        if "error" in answer and answer["error"].get("err_code") != _NO_MESSAGE:
            raise Unavailable(f"The log is not available: {answer['error']['description']}")
        # With no leader a follower answers, and it may not have every acknowledged write.
        if (
            (cluster := answer.get("cluster"))
            and cluster.get("replicas")
            and not cluster.get("leader")
        ):
            raise Unavailable("The log is not available: its servers have no leader.")
        return answer

    async def head(self) -> int:
        """Return the position of the last message that the log holds."""
        state = (await self._ask("STREAM.INFO"))["state"]
        shape = (int(state["last_seq"]), int(state["messages"]))
        if shape[0] == shape[1]:
            return shape[0]
        # The log has gaps, and a reader would wait for ever for a last message that was deleted.
        if self._last_held[0] != shape:
            self._last_held = (shape, await self.last(subjects.LOG))
        return self._last_held[1]

    async def last(self, subject: str) -> int:
        """Return the sequence of a subject's last message, or 0."""
        message = await self._message(last_by_subj=subject)
        return int(message["seq"]) if message else 0

    async def end(self) -> int:
        """Return the last sequence that was assigned, even if its message has been deleted."""
        return int((await self._ask("STREAM.INFO"))["state"]["last_seq"])

    async def _message(self, **which: str | int) -> Any:
        return (await self._ask("STREAM.MSG.GET", json.dumps(which).encode())).get("message")

    async def find(self, subject: str, after: int | None = None) -> Stored | None:
        """Return a subject's last message, or its first one after `after`."""
        if after is None:
            return _stored(await self._message(last_by_subj=subject))
        return _stored(await self._message(seq=after + 1, next_by_subj=subject))

    async def fetch(self, sequences: Sequence[int]) -> AsyncGenerator[Stored]:
        """Yield those of the messages that still exist, without applying restatements."""
        for batch in batched(sequences, _FETCHED_AT_ONCE):
            for message in await asyncio.gather(*(self._message(seq=n) for n in batch)):
                if stored := _stored(message):
                    yield self._with_screening(stored)

    async def subjects(self, pattern: str) -> list[str]:
        """Return the subjects that match and have messages."""
        found: list[str] = []
        while True:
            asked = json.dumps({"subjects_filter": pattern, "offset": len(found)}).encode()
            answer = await self._ask("STREAM.INFO", asked)
            found += (page := answer["state"].get("subjects") or {})
            if not page or len(found) >= answer.get("total", 0):
                return found

    async def delete(self, sequence: int) -> None:
        """Delete a message securely, so that no file of the server has its bytes.

        Only erasure may call this.
        """
        try:
            await self._ask("STREAM.MSG.DELETE", json.dumps({"seq": sequence}).encode())
        except Unavailable:
            if await self._message(seq=sequence):
                raise

    async def set_aside(self, space: str, sequence: int, *, retry: bool = False) -> None:
        data = Aside(sequence=sequence, retry=retry)
        event = EventSetAside(id=uuid.uuid4().hex, source="memlane-watchdog", data=data)
        await self.append(subjects.set_aside(space), event)

    async def aside(self, space: str) -> dict[int, str]:
        """Map each sequence that is set aside now to its space. `space` may be `*`."""
        found: dict[int, str] = {}
        if await self.last(subject := subjects.set_aside(space)):
            async for batch in consume(self.connection, STREAM, subject, 0, follow=False):
                for stored in batch:
                    if (noted := _aside(stored)) and noted.retry:
                        found.pop(noted.sequence, None)
                    elif noted:
                        found[noted.sequence] = stored.space
                        self._ever_aside.add(noted.sequence)
        return found

    async def read(
        self,
        space: str = "*",
        lane: Literal["changes", "jobs"] | None = None,
        *,
        after: int = 0,
        until: int | None = None,
        follow: bool = False,
    ) -> AsyncGenerator[Stored]:
        """Yield messages in the order in which they are folded.

        A restatement comes in the place of the message that it replaces, and has that message's
        sequence. At its own sequence it comes again with no data, so that a follower learns of it.
        A note that sets a message aside also comes with no data.
        """
        aside = await self.aside(space)
        restated = await self._restatements(space, lane, after)
        places = sorted(restated, reverse=True)
        subject = subjects.log_of(space, lane)
        batches = consume(self.connection, STREAM, subject, after, follow=follow)
        async with aclosing(batches):
            async for batch in batches:
                for stored in batch:
                    reach = stored.sequence if until is None else min(stored.sequence, until)
                    while places and places[-1] <= reach:
                        yield restated[place := places.pop()]._replace(set_aside=place in aside)
                    if reach < stored.sequence:
                        return
                    if stored.form == "restated":
                        yield stored._replace(data=b"", replaces=decode(stored).sequence)
                    elif stored.lane == "aside":
                        noted = _aside(stored)
                        yield stored._replace(data=b"", replaces=noted.sequence if noted else None)
                    elif stored.sequence not in restated:
                        plain = self._with_screening(stored)
                        yield plain._replace(set_aside=True) if plain.sequence in aside else plain

    async def _restatements(self, space: str, lane: str | None, after: int) -> dict[int, Stored]:
        latest = {}
        subject = subjects.restated(space, lane or "*")
        async for batch in consume(self.connection, STREAM, subject, after, follow=False):
            for stored in batch:
                if after < (place := decode(stored).sequence) < stored.sequence:
                    latest[place] = stored._replace(sequence=place)
        return latest


def _stored(message: Any) -> Stored | None:
    if message is None:
        return None
    nanoseconds = 1000 * micros(datetime.fromisoformat(message["time"]))
    data = base64.b64decode(message.get("data", ""))
    return Stored.of(message["seq"], message["subject"], nanoseconds, data)


def _aside(stored: Stored) -> Aside | None:
    with suppress(ValidationError):
        return EventSetAside.model_validate_json(stored.data).data
    return None


def is_notice(stored: Stored) -> bool:
    """Tell whether a message only tells a follower that an earlier one has changed."""
    return (stored.form == "restated" or stored.lane == "aside") and not stored.data


async def in_batches(
    messages: AsyncIterable[Stored], lane: str, size: int
) -> AsyncIterator[list[Stored]]:
    """Gather one lane's messages, without notices, into batches of about `size` bytes."""
    batch, gathered = [], 0
    async for stored in messages:
        if stored.lane == lane and not is_notice(stored):
            batch.append(stored)
            gathered += len(stored.data)
        if gathered > size:
            yield batch
            batch, gathered = [], 0
    if batch:
        yield batch


class Cursor:
    """The position that a follower of the log has reached, which others can wait for."""

    def __init__(self, position: int) -> None:
        self.position = position
        self._waiters: list[tuple[int, asyncio.Future[None]]] = []

    def advance(self, position: int) -> None:
        self.position = position
        for wanted, waiter in self._waiters:
            if wanted <= position and not waiter.done():
                waiter.set_result(None)

    async def reach(self, position: int) -> None:
        if self.position < position:
            waiter = (position, asyncio.get_running_loop().create_future())
            self._waiters.append(waiter)
            try:
                await waiter[1]
            finally:
                self._waiters.remove(waiter)

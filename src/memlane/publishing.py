"""Appending an event to the log."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING

from memlane.errors import Conflict, TooLarge, Unavailable
from memlane.requests import Interrupted, request, room
from memlane_schemas import limits
from memlane_schemas.events import Message

if TYPE_CHECKING:
    from nats.aio.client import Client

_WRONG_LAST_SEQUENCE = (10071, 10164)


class SequenceConflict(Conflict):
    """Someone else appended to the subject first."""


def event_room(connection: Client) -> int:
    return min(room(connection), limits.EVENT_BYTES - 256)


async def append(
    connection: Client, subject: str, message: Message, *, after: int | None = None
) -> int:
    """Return the position once it is on disk. `after` is the subject's expected last sequence."""
    return await append_bytes(connection, subject, message.model_dump_json().encode(), after)


async def append_bytes(
    connection: Client, subject: str, body: bytes, after: int | None = None
) -> int:
    if len(body) > event_room(connection):
        raise TooLarge(f"An event is limited to {event_room(connection)} bytes, not {len(body)}.")
    headers = {"Content-Type": "application/cloudevents+json"}
    if after is not None:
        headers["Nats-Expected-Last-Subject-Sequence"] = str(after)
    try:
        reply = await request(connection, subject, body, headers=headers, timeout=10)
    except Interrupted as error:
        raise Interrupted(f"{error} The server may be down, or its disk full.") from None
    answer = json.loads(reply.data)
    if refusal := answer.get("error"):
        kind = SequenceConflict if refusal.get("err_code") in _WRONG_LAST_SEQUENCE else Unavailable
        raise kind(f"The log refused the event: {refusal['description']}")
    return int(answer["seq"])

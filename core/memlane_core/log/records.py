"""Decodes a stored message into a record, with its event, position and time."""

import zlib
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple, Self

import orjson
from pydantic import ValidationError

from memlane_core.base.times import from_micros
from memlane_schemas import subjects
from memlane_schemas.base import Change, explain
from memlane_schemas.events import (
    ACCEPTED,
    LANES,
    ChangesCommitted,
    Event,
    EventRestated,
    EventRestored,
    EventSetAside,
    Message,
)
from memlane_schemas.unicode import well_formed_json

STOPS_WORKERS = "it hung or killed a worker; erase it, or run `memlane rebuild --retry`"


class Stored(NamedTuple):
    """A message of the log, not yet decoded."""

    sequence: int
    space: str
    lane: str
    form: str
    nanoseconds: int
    data: bytes
    replaces: int | None = None
    """On the notice of a restatement, the sequence of the message that it replaces."""
    screened: bool = False
    """It has been screened for credentials already, perhaps by the rules of another release."""
    set_aside: bool = False
    """It has stopped a worker, so nothing may parse it."""

    @classmethod
    def of(cls, sequence: int, subject: str, nanoseconds: int, data: bytes) -> Self:
        space, lane, form = subjects.parts(subject)
        # Only ingest publishes these, and compresses one that would not fit in a message.
        if form == "restated" and data.startswith(b"\x1f\x8b"):
            with suppress(zlib.error):
                data = zlib.decompress(data, wbits=31)
        screened = form in ("restated", "restored") and lane in LANES.values()
        return cls(sequence, space, lane, form, nanoseconds, data, screened=screened)


@dataclass(frozen=True, slots=True)
class Record:
    """A decoded message. Its `sequence` in this log is its `position` unless it was restored."""

    sequence: int
    position: int
    space: str
    recorded_at: datetime
    event: Event | None
    problem: str | None = None
    screened: bool = False

    @property
    def changes(self) -> tuple[Change, ...]:
        return self.event.data.changes if isinstance(self.event, ChangesCommitted) else ()


def _parse(accepted: type[Message], data: bytes) -> Message:
    try:
        return accepted.model_validate_json(data)
    except ValidationError:
        # Half of an emoji is no reason to lose turns.
        if (mended := well_formed_json(data)) == data:
            raise
    return accepted.model_validate_json(mended)


def decode(stored: Stored) -> Record:
    """Decode a message. An invalid one gives a record with a `problem` and no event."""
    sequence, space = stored.sequence, stored.space
    received = from_micros(stored.nanoseconds // 1000)

    def invalid(problem: str) -> Record:
        return Record(sequence, sequence, space[:64], received, None, problem)

    if stored.set_aside:
        if stored.form == "restated":  # Ingest has parsed and written this, so it is safe to read.
            received = decode(stored._replace(set_aside=False)).recorded_at
        return invalid(STOPS_WORKERS)
    accepted = ACCEPTED.get((stored.lane, stored.form))
    if not subjects.is_space(space):
        return invalid(f"the space in the subject must match {subjects.SPACE_PATTERN}")
    if accepted is None:
        return invalid(f"unknown subject; turns go to {subjects.turns('<space>')}")
    try:
        message = _parse(accepted, stored.data.removeprefix(b"\xef\xbb\xbf"))
    except ValidationError as error:
        return invalid(explain(error))
    if isinstance(message, EventSetAside):
        return invalid("it is about another message, and holds no event")
    if not isinstance(message, EventRestored | EventRestated):
        return Record(sequence, sequence, space, received, message, screened=stored.screened)
    original = message.data
    if LANES[type(original.event)] != stored.lane:
        return invalid("data.event: its type does not belong on this subject")
    place = message.data.replaces if isinstance(message, EventRestated) else sequence
    position = original.position or place
    return Record(place, position, space, original.recorded_at, original.event, screened=True)


def change_types(stored: Stored) -> frozenset[str]:
    """Return the types of a commit's changes without decoding it."""
    if stored.lane != "changes":
        return frozenset()
    try:
        data = orjson.loads(stored.data)["data"]
        commit = data["event"]["data"] if stored.form in ("restated", "restored") else data
        return frozenset(str(change["type"]) for change in commit["changes"])
    # This is a notice, or a message that is set aside.
    except (ValueError, LookupError, TypeError):
        return frozenset()


def concerns_erasure(stored: Stored) -> bool:
    """Tell whether a message is one of the commits that an erasure makes."""
    return any(name.startswith("erasure.") for name in change_types(stored))

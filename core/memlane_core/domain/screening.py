"""What may not stay in a message of turns: credentials, recalled context, and erased text.

Folds see only the screened message, and ingest then puts it in the place of the original.
Credentials and context are taken out once, when the message is new. Erasures always apply.
"""

import re
from dataclasses import replace
from functools import cache

import orjson
from pydantic import BaseModel

from memlane.client import redacted_fields
from memlane.redaction import REDACTED, redact, redact_within
from memlane_core.base.hashing import digest, turn_key
from memlane_core.domain.state.erasure import ErasureState, covers
from memlane_core.log.records import Record, Stored
from memlane_schemas import limits
from memlane_schemas.events import ChangesCommitted, Event, TurnsRecorded
from memlane_schemas.turns import LoggedTurn, Turns

# Marks in stored logs were made with these two patterns, so they must never change.
_AFTER_LABEL = re.compile(r"(?i)pass(?:w|ph|c).*")
_NOT_A_WORD = re.compile(r"(?<![!-~])(?![A-Z]?[a-z']+[.,:;!?]?(?![!-~]))[!-~]{3,}+\s*+")


def mark(thread: str, turn_id: str, text: str) -> int:
    """Return the hash by which an erased turn is recognised. A title has the empty id.

    The hash covers the text too, so that an id can be used again.
    """
    return digest(f"{turn_key(thread, turn_id)}:{text}")


def _outline(text: str) -> str:
    """Return the text with a gap for whatever any release's redaction might take out."""
    return re.sub("\0+", "\0", _NOT_A_WORD.sub("\0", _AFTER_LABEL.sub("\0", text)))


def _outline_mark(thread: str, turn_id: str, outline: str, *, was_redacted: bool) -> int:
    return mark(thread, turn_id, f"\0{was_redacted:d}{outline}")


def marks(thread: str, turn_id: str, text: str) -> set[int]:
    """Return the marks by which a turn is known again, even if it is then redacted differently."""
    outline = _outline_mark(thread, turn_id, _outline(text), was_redacted=REDACTED in text)
    return {outline, *(mark(thread, turn_id, each) for each in {text, redact(text)})}


def _is_marked(thread: str, turn_id: str, text: str, erased: set[int]) -> bool:
    """Tell whether a turn has been erased before.

    Outlines are compared only if one of the texts was redacted. Otherwise the texts must be equal.
    """
    outline = _outline(text)
    return mark(thread, turn_id, text) in erased or any(
        _outline_mark(thread, turn_id, outline, was_redacted=was_redacted) in erased
        for was_redacted in {True, REDACTED not in text}
    )


def _redacted_turn(turn: LoggedTurn) -> LoggedTurn | None:
    changed = redacted_fields(turn)
    # The placeholder for a short password is longer than the password.
    if "text" in changed:
        if not changed["text"]:
            return None
        changed["text"] = changed["text"].encode()[: limits.TURN_BYTES].decode(errors="ignore")
    if "speaker" in changed:
        changed["speaker"] = changed["speaker"][: limits.NAME_CHARACTERS]
    return LoggedTurn.model_validate(dict(turn) | changed) if changed else turn


def _with(said: Turns, turns: tuple[LoggedTurn, ...], title: str | None) -> Turns:
    if turns == said.turns and title == said.title:
        return said
    return said.model_copy(update={"turns": turns, "title": title})


def _redacted(said: Turns) -> Turns:
    title = said.title and redact(said.title)[: limits.MEMORY_CHARACTERS]
    return _with(said, tuple(filter(None, map(_redacted_turn, said.turns))), title)


def _without_marked(said: Turns, erased: set[int]) -> Turns:
    if not erased:
        return said
    turns = tuple(
        turn for turn in said.turns if not _is_marked(said.thread, turn.id, turn.text, erased)
    )
    is_title_erased = said.title and _is_marked(said.thread, "", said.title, erased)
    return _with(said, turns, None if is_title_erased else said.title)


def _without_overtaken(said: Turns, record: Record, erasures: ErasureState) -> Turns:
    """Drop what an erasure missed because it was still on its way to the log."""
    if not said.begun_at:
        return said
    begun_at = min(said.begun_at, record.recorded_at)
    orders = [o for o in erasures.running_after(begun_at) if o.stamp.position < record.position]

    def is_overtaken(turn: LoggedTurn) -> bool:
        said_at = turn.at or record.recorded_at
        return any(
            (begun_at < order.stamp.at and covers(order.ordered, said.thread, turn.id))
            # The model that was writing this may have been shown the erased text.
            or (turn.role != "user" and order.stamp.at <= said_at)
            for order in orders
        )

    return _with(said, tuple(turn for turn in said.turns if not is_overtaken(turn)), said.title)


def _without_secrets(said: Turns, record: Record, erased: set[int]) -> Turns:
    # Marks are looked up before and after redaction: they may come from other rules than today's.
    said = _without_marked(said, erased)
    if not record.screened and (redacted := _redacted(said)) is not said:
        return _without_marked(redacted, erased)
    return said


def overtaken(record: Record, erasures: ErasureState) -> Turns | None:
    """Return the turns that `screen` drops only because an erasure overtook them, if any."""
    if not (isinstance(event := record.event, TurnsRecorded) and event.data.begun_at):
        return None
    said = _without_secrets(event.data, record, erasures.texts)
    kept = _without_overtaken(said, record, erasures).turns
    dropped = tuple(turn for turn in said.turns if turn not in kept)
    return _with(said, dropped, said.title) if dropped else None


def screen(record: Record, erasures: ErasureState | None = None) -> Record | None:
    """Return the very same record if all of it may stay, and None if none of it may."""
    if not isinstance(event := record.event, TurnsRecorded):
        return record
    said = _without_secrets(event.data, record, erasures.texts if erasures else set())
    if erasures:
        said = _without_overtaken(said, record, erasures)
    if said is event.data:
        return record
    return replace(record, event=event.model_copy(update={"data": said})) if said.turns else None


def _unknown(given: object, model: type[BaseModel]) -> dict[str, object]:
    fields = given.items() if isinstance(given, dict) else ()
    return {name: value for name, value in fields if name not in _names_of(model)}


@cache
def _names_of(model: type[BaseModel]) -> frozenset[str]:
    return frozenset(field.alias or name for name, field in model.model_fields.items())


def has_unread_credential(stored: Stored) -> bool:
    """Tell whether a valid message of turns has a credential in a field that decoding ignores.

    Restating the message leaves such fields out.
    """
    if stored.screened or stored.lane != "turns":
        return False
    try:
        event = orjson.loads(stored.data)
    except orjson.JSONDecodeError:  # Decoding had to mend it.
        return screen_invalid(stored) != stored.data
    parts = [_unknown(event, TurnsRecorded), _unknown(event["data"], Turns)]
    parts += (_unknown(turn, LoggedTurn) for turn in event["data"]["turns"])
    return any(part and redact_within(part) != part for part in parts)


def waits_for_screening(stored: Stored) -> bool:
    """Tell whether it is a message of turns that stopped a worker before it was screened."""
    return stored.set_aside and stored.lane == "turns" and not stored.screened


def screen_invalid(stored: Stored) -> bytes:
    """Return the data of a message that could not be decoded, without credentials."""
    # Only Memlane writes the rest. A later release may be able to read them, so they stay whole.
    if stored.screened or stored.set_aside or stored.lane in ("changes", "jobs"):
        return stored.data
    return redact(stored.data.decode(errors="surrogateescape")).encode(errors="surrogateescape")


def without_erased(event: Event, erasures: ErasureState) -> Event | None:
    """Remove erased text from an event of an export.

    An erased commit is dropped whole, because what remains of it is already in the log.
    """
    if isinstance(event, ChangesCommitted):
        return None if erasures.covers_request(event.id) else event
    if not isinstance(event, TurnsRecorded):
        return event
    said = _without_marked(event.data, erasures.texts)
    return event.model_copy(update={"data": said}) if said.turns else None

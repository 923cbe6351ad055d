"""What may not stay in a message of turns: credentials, recalled context, and erased text.

Folds see only the screened message, and ingest then puts it in the place of the original.
"""

from collections.abc import Set
from dataclasses import replace

from memlane import marker
from memlane.redaction import redact
from memlane_core.base.hashing import digest, turn_key
from memlane_core.domain.state.erasure import Erasures
from memlane_core.log.records import Record
from memlane_schemas import limits
from memlane_schemas.events import ChangesCommitted, Event, TurnsRecorded
from memlane_schemas.turns import Turn


def mark(thread: str, turn_id: str, text: str) -> int:
    """Covers the text too, so that an id can be used again. A title has the empty id."""
    return digest(f"{turn_key(thread, turn_id)}:{text}")


def _within(text: str, size: int) -> str:
    # The stand-in for a short password is longer than the password.
    return text.encode()[:size].decode(errors="ignore")


def _screened(turn: Turn, thread: str, erased: Set[int]) -> Turn | None:
    text = redact(marker.strip(turn.text))
    if text != turn.text:
        if not text:
            return None
        turn = turn.model_copy(update={"text": _within(text, limits.TURN_BYTES)})
    if turn.speaker and (speaker := redact(turn.speaker)) != turn.speaker:
        turn = turn.model_copy(update={"speaker": speaker[: limits.NAME_CHARACTERS]})
    return None if erased and mark(thread, turn.id, turn.text) in erased else turn


def _screened_event(event: TurnsRecorded, erased: Set[int]) -> TurnsRecorded | None:
    said = event.data
    turns = tuple(filter(None, (_screened(turn, said.thread, erased) for turn in said.turns)))
    title = said.title and redact(said.title)[: limits.MEMORY_CHARACTERS]
    if title and erased and mark(said.thread, "", title) in erased:
        title = None
    if turns == said.turns and title == said.title:
        return event
    data = said.model_copy(update={"turns": turns, "title": title})
    return event.model_copy(update={"data": data}) if turns else None


def screen(record: Record, erased: Set[int] = frozenset()) -> Record | None:
    """The very same record if all of it may stay; None if none of it may."""
    if not isinstance(record.event, TurnsRecorded):
        return record
    event = _screened_event(record.event, erased)
    if event is record.event:
        return record
    return replace(record, event=event) if event else None


def screen_invalid(data: bytes) -> bytes:
    """A message that could not be decoded, without credentials."""
    return redact(data.decode(errors="surrogateescape")).encode(errors="surrogateescape")


def without_erased(event: Event, erasures: Erasures) -> Event | None:
    """For an event from an export. What remains of an erased commit is in the log already."""
    if isinstance(event, ChangesCommitted):
        return None if erasures.covers_request(event.id) else event
    return _screened_event(event, erasures.texts) if isinstance(event, TurnsRecorded) else event

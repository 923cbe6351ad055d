"""JSON Lines of turns, each with its `thread`."""

from collections.abc import Iterator

from memlane_core.base.json_values import Object, first, name, names
from memlane_core.transfer.importing.formats.shapes import (
    Format,
    each,
    not_a_speaker,
    role_of,
    text_of,
)
from memlane_core.transfer.importing.items import ImportedTurn, Item, Skipped

_TEXT = ("text", "content")
TIME_FIELDS = ("at", "said_at", "timestamp", "created_at", "time", "date")


def tidy(line: Object) -> Object:
    """Normalise the case and spacing of field names."""
    return {key.strip().lower(): value for key, value in line.items()}


def _flag(value: object) -> bool:
    return value is not None and str(value).lower() in ("true", "1", "yes")


def read_turn(line: Object) -> Iterator[Item]:
    line = tidy(line)
    thread, role, text = name(line.get("thread")), name(line.get("role")), first(line, *_TEXT)
    if not isinstance(text, str):
        text = text_of(text) or name(text)
    if not thread or not role or not text.strip():
        yield Skipped(f"{'thread' if not thread else 'role' if not role else 'text'}: missing")
    elif not (known := role_of(role)):
        yield not_a_speaker(role)
    else:
        yield ImportedTurn(
            thread,
            known,
            text,
            id=name(line.get("id")) or None,
            at=first(line, *TIME_FIELDS),
            edited=first(line, "edited_at", "updated_at"),
            speaker=name(line.get("speaker")) or None,
            project=name(line.get("project")) or None,
            title=name(line.get("title")) or None,
            at_inferred=_flag(line.get("at_inferred")),
            synthetic=_flag(line.get("synthetic")),
            partial=_flag(line.get("partial")),
            metadata=line.get("metadata"),
            tags=names(line.get("tags")),
        )


def _recognises(line: Object) -> bool:
    return "thread" in (line := tidy(line)) and any(key in line for key in ("role", *_TEXT))


FORMAT = Format("plain", "JSON Lines of turns", _recognises, each(read_turn), dates="local")

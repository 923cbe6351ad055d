"""OpenAI-style message lists: bare, under `messages`, or one message a line."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, groupby, islice
from pathlib import PurePosixPath

from memlane_core.base.hashing import digest
from memlane_core.base.json_values import Object, fields, first, name, objects
from memlane_core.transfer.importing.formats.json_turns import TIME_FIELDS, tidy
from memlane_core.transfer.importing.formats.shapes import MEDIA, NOT_SAID, Format, spoken, text_of
from memlane_core.transfer.importing.items import ImportedTurn, Item, Skipped
from memlane_core.transfer.importing.records import JsonRecord

_THREAD_FIELDS = ("conversation_id", "thread_id", "session_id", "chat_id")
_MEDIA = re.compile("image|audio|video|file|document")
_LOOKAHEAD = 200


def _said(message: Object, about: Object) -> ImportedTurn | Skipped:
    message = tidy(message)
    text = text_of(message.get("content"))
    if not text and message.get("tool_calls"):
        return NOT_SAID
    return spoken(
        name(first(message, *_THREAD_FIELDS) or first(about, *_THREAD_FIELDS, "id")),
        message.get("role"),
        text,
        id=name(message.get("id")) or None,
        at=first(message, *TIME_FIELDS),
        speaker=name(message.get("name")) or None,
        title=name(about.get("title")) or None,
        began=first(about, *TIME_FIELDS, "created"),
    )


def _with_parts(message: Object, about: Object) -> Iterator[ImportedTurn | Skipped]:
    """Yield a message, and account for the parts of its content that are not text."""
    yield (said := _said(message, about))
    for part in objects(tidy(message).get("content")) if isinstance(said, ImportedTurn) else ():
        if not text_of([part]):
            yield MEDIA if _MEDIA.search(name(part.get("type"))) else NOT_SAID


def _conversation(messages: Iterable[Object], about: Object, seen: Counter[int]) -> Iterator[Item]:
    """Read a conversation. One without an id is named after its first exchange."""
    items = (item for message in messages for item in _with_parts(message, about))
    opening = list(islice(items, _LOOKAHEAD))
    exchange = digest(ascii([item.text for item in opening if isinstance(item, ImportedTurn)][:2]))
    seen[exchange] += 1
    unnamed = f"{exchange % 2**64:016x}" + (f"-{seen[exchange]}" if seen[exchange] > 1 else "")
    for item in chain(opening, items):
        if isinstance(item, ImportedTurn):
            item.thread = f"messages:{item.thread or unnamed}"
        yield item


def _list_in(value: object) -> list[Object] | None:
    inner = tidy(value).get("messages") if isinstance(value, dict) else value
    return objects(inner) if isinstance(inner, list) else None


def _read(records: Iterator[JsonRecord], _: PurePosixPath) -> Iterator[Item]:
    seen: Counter[int] = Counter()
    for (is_list, _array), run in groupby(
        records, lambda record: (_list_in(record.value) is not None, record.array)
    ):
        if not is_list:
            yield from _conversation((fields(record.value) for record in run), {}, seen)
            continue
        for record in run:
            yield from _conversation(_list_in(record.value) or (), tidy(fields(record.value)), seen)


def _recognises(record: Object) -> bool:
    return any(
        {"role", "content"} <= tidy(message).keys() for message in _list_in(record) or [record]
    )


FORMAT = Format("messages", "message lists", _recognises, _read, dates="local")

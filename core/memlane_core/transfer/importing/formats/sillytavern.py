"""SillyTavern's chats. Much in them is fiction, so each is scoped to its character."""

from collections.abc import Iterator
from itertools import chain, islice
from pathlib import PurePosixPath

from memlane_core.transfer.importing.formats.shapes import (
    NO_TEXT,
    UNKNOWN_SHAPE,
    Format,
    Object,
    fields,
    name,
    objects,
    string,
    texts_of,
)
from memlane_core.transfer.importing.items import ImportedTurn, Item, Skipped
from memlane_core.transfer.importing.records import JsonRecord

_LOOKAHEAD = 200
_SYSTEM = ("SillyTavern System", "System")


def _is_spoken(message: Object) -> bool:
    """Tell whether a message is dialogue.

    `is_system` is not enough, since people also hide ordinary messages with it.
    """
    extra = fields(message.get("extra"))
    marked = extra.get("type") or extra.get("isSmallSys") or extra.get("tool_invocations")
    notice = message.get("is_system") and (marked or message.get("name") in _SYSTEM)
    return "mes" in message and not notice and extra.get("type") != "narrator"


def _character(opening: list[Object]) -> str:
    """Find the character's name. Newer headers say `unused` in its place."""
    speakers = (m.get("name") for m in opening if _is_spoken(m) and not m.get("is_user"))
    known = map(name, chain([opening[0].get("character_name")], speakers))
    return next((found for found in known if found not in ("", "unused")), "SillyTavern")


def _swipes(thread: str, line: Object, shown: set[int]) -> list[ImportedTurn]:
    """Return the other answers that were generated in a message's place, each with its own time.

    Those that repeat a `shown` message are left out, because within a minute both would get one id.
    """
    swipes, times = texts_of(line.get("swipes")), objects(line.get("swipe_info"))
    return [
        ImportedTurn(thread, "assistant", text.strip(), at=about.get("send_date"))
        for text, about in zip(swipes, times, strict=False)
        if hash(text.strip()) not in shown
    ]


def _read(records: Iterator[JsonRecord], path: PurePosixPath) -> Iterator[Item]:
    lines = (fields(record.value) for record in records)
    opening = list(islice(lines, _LOOKAHEAD))
    character, header = _character(opening), opening[0]
    started = next((name(line.get("send_date")) for line in opening if "mes" in line), "")
    # The file's name is avoided, because it changes when the chat is renamed or downloaded twice.
    chat = name(fields(header.get("chat_metadata")).get("integrity") or header.get("create_date"))
    thread = f"sillytavern:{character}/{chat or started or path.stem}"
    shown: set[int] = set()
    for line in chain(opening, lines):
        text, at = string(line.get("mes")).strip(), line.get("send_date")
        if "mes" not in line:
            yield from () if line is header else [UNKNOWN_SHAPE]
        elif not _is_spoken(line):
            yield Skipped("narration, a comment or a notice")
        elif not text:
            yield NO_TEXT
        else:
            shown.add(hash(text))
            yield ImportedTurn(
                thread,
                "user" if line.get("is_user") else "assistant",
                text,
                at=at,
                speaker=name(line.get("name")) or None,
                project=character,
                title=path.stem,
                began=header.get("create_date"),
                original="" if at else None,
                rivals=_swipes(thread, line, shown),
            )


def _recognises(line: Object) -> bool:
    return {"mes", "is_user"} <= line.keys() or {"user_name", "character_name"} <= line.keys()


FORMAT = Format("sillytavern", "SillyTavern", _recognises, _read)

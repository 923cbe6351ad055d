"""SillyTavern's chats. They are marked as fiction, and scoped to their character."""

import re
from collections.abc import Iterator
from itertools import chain
from pathlib import PurePosixPath

from memlane_core.base.json_values import Object, fields, name, objects, string, texts_of
from memlane_core.transfer.importing.files import File
from memlane_core.transfer.importing.formats.shapes import NO_TEXT, UNKNOWN_SHAPE, Format
from memlane_core.transfer.importing.items import FICTION, Edition, ImportedTurn, Item, Skipped
from memlane_core.transfer.importing.records import JsonRecord

_LOOKAHEAD = 200
_BRANCH = re.compile(r"(?:Branch|Checkpoint|Bookmark) #\d")
_DOWNLOADED_AGAIN = re.compile(r" ?\(\d+\)$")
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
    lines = [fields(record.value) for record in records]
    if not lines:
        return
    character, header = _character(lines[:_LOOKAHEAD]), lines[0]
    started = next((name(line.get("send_date")) for line in lines if "mes" in line), "")
    about = fields(header.get("chat_metadata"))
    # The file's name is avoided, because it changes when the chat is renamed or downloaded twice.
    chat = name(about.get("integrity") or header.get("create_date"))
    thread, parent = f"sillytavern:{character}/{chat or started or path.stem}", None
    # A branch or checkpoint may copy the whole header of its chat, so only its name sets it apart.
    if about.get("main_chat") or _BRANCH.search(path.stem):
        thread, parent = f"{thread}/{_DOWNLOADED_AGAIN.sub('', path.stem)}", thread
    edition = Edition([line.get("send_date") for line in lines[-3:]], len(lines), has_ids=False)
    shown: set[int] = set()
    for line in lines:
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
                tags=FICTION,
                parent=parent,
                edition=edition,
                rivals=_swipes(thread, line, shown),
            )


def is_branch(file: File) -> bool:
    """A branch is read after its chat, which then holds the turns that they share."""
    return '"main_chat"' in file.head().partition("\n")[0] or bool(_BRANCH.search(file.path.stem))


def _recognises(line: Object) -> bool:
    return {"mes", "is_user"} <= line.keys() or {"user_name", "character_name"} <= line.keys()


FORMAT = Format("sillytavern", "SillyTavern", _recognises, _read)

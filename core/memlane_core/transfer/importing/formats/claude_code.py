"""Claude Code's transcripts, read in file order: their parent links can point nowhere."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import PurePosixPath

from memlane_core.capture.identity import project_of
from memlane_core.capture.prompts import own_words
from memlane_core.transfer.importing.files import DAMAGE, File
from memlane_core.transfer.importing.formats.coding_agents import AgentTranscript
from memlane_core.transfer.importing.formats.shapes import (
    NOT_SAID,
    Format,
    Object,
    fields,
    name,
    objects,
    string,
    texts_of,
)
from memlane_core.transfer.importing.items import ImportedTurn, Item, Skipped
from memlane_core.transfer.importing.records import JsonRecord, records

_NOT_THE_CONVERSATION = ("isSidechain", "isMeta", "isCompactSummary", "isApiErrorMessage")
_RECORDS_TO_FIND_FOLDER = 200


def _prompt(record: Object) -> str:
    content, attachment = fields(record.get("message")).get("content"), record.get("attachment")
    if record.get("type") == "attachment":
        queued = fields(attachment)
        typed = queued.get("commandMode", "prompt") == "prompt" and not queued.get("isMeta")
        content = queued.get("prompt") if queued.get("type") == "queued_command" and typed else ""
    elif record.get("promptSource") == "system" or any(
        block.get("type") == "tool_result" for block in objects(content)
    ):
        return ""
    return "\n\n".join(filter(None, map(own_words, texts_of(content))))


def _reply(record: Object) -> str:
    message = fields(record.get("message"))
    if message.get("model") == "<synthetic>":
        return ""
    return "\n\n".join(texts_of(message.get("content"))).strip()


def _text(record: Object) -> str | Skipped:
    kind = string(record.get("type"))
    if kind not in ("user", "assistant", "attachment"):
        return Skipped(f"a record of the type `{kind[:40]}`, which is not a message")
    if any(map(record.get, _NOT_THE_CONVERSATION)):
        return NOT_SAID
    return (_reply if kind == "assistant" else _prompt)(record) or NOT_SAID


def _reply_id(record: Object) -> str:
    """Return the message id, which all the records of one reply share."""
    return name(fields(record.get("message")).get("id")) if record["type"] == "assistant" else ""


def _said(
    record: Object, texts: list[str], sessions: dict[str, AgentTranscript], default: str
) -> ImportedTurn:
    session_id = name(record.get("sessionId")) or default
    session = sessions.get(session_id) or AgentTranscript("claude-code", session_id)
    sessions[session_id], session.directory = (
        session,
        string(record.get("cwd")) or session.directory,
    )
    said = session.said(
        "assistant" if record["type"] == "assistant" else "user",
        "\n\n".join(texts),
        record.get("timestamp"),
    )
    said.original = name(record.get("uuid")) or None
    return said


def _read(lines: Iterator[JsonRecord], path: PurePosixPath) -> Iterator[Item]:
    sessions: dict[str, AgentTranscript] = {}
    seen: set[str] = set()
    opening: Object = {}
    texts: list[str] = []
    for record in (fields(record.value) for record in lines):
        if (uuid := name(record.get("uuid"))) and uuid in seen:
            continue
        seen.add(uuid)
        if isinstance(text := _text(record), Skipped):
            yield text
        elif texts and _reply_id(record) and _reply_id(record) == _reply_id(opening):
            texts.append(text)
        else:
            if texts:
                yield _said(opening, texts, sessions, path.stem)
            opening, texts = record, [text]
    if texts:
        yield _said(opening, texts, sessions, path.stem)


def notes_folder(note: File) -> PurePosixPath | None:
    """Return FOLDER if this is one of Claude Code's own notes, in `projects/FOLDER/memory/`."""
    path = PurePosixPath(note.on_disk or note.path)
    for memory in path.parents:
        # FOLDER is a whole path, with dashes in place of its separators.
        if memory.match("projects/-*/memory") or memory.match("projects/?--*/memory"):
            return memory.parent
    return None


def project_in(folder: PurePosixPath, files: list[File]) -> str | None:
    """Find a folder's project in its transcripts.

    The folder's name is lossy, so it is the last resort.
    """
    for file in files:
        if PurePosixPath(file.on_disk or file.path).parent == folder:
            with suppress(*DAMAGE), file.text() as stream:
                for record in islice(records(stream), _RECORDS_TO_FIND_FOLDER):
                    if directory := string(fields(record.value).get("cwd")):
                        return project_of(directory)
    return folder.name


def _recognises(record: Object) -> bool:
    spoken = record.get("type") in ("user", "assistant") and "role" in fields(record.get("message"))
    return spoken or {"type", "uuid", "sessionId"} <= record.keys()


FORMAT = Format("claude-code", "Claude Code", _recognises, _read)

"""Claude Code's transcripts, read in file order: their parent links can point nowhere."""

from collections.abc import Iterator
from itertools import groupby
from pathlib import PurePosixPath

from memlane_cli.importing.formats.coding_agents import Session, own_words
from memlane_cli.importing.formats.shapes import (
    NOT_SAID,
    Format,
    Object,
    fields,
    name,
    objects,
    string,
    texts_of,
)
from memlane_cli.importing.items import Item, Skipped
from memlane_cli.importing.records import Record

_NOT_THE_CONVERSATION = ("isSidechain", "isMeta", "isCompactSummary", "isApiErrorMessage")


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


def _spoken(records: Iterator[Record], skipped: list[Skipped]) -> Iterator[tuple[Object, str]]:
    seen: set[str] = set()
    for record in (fields(record.value) for record in records):
        kind, uuid = string(record.get("type")), name(record.get("uuid"))
        if uuid and uuid in seen:
            continue
        seen.add(uuid)
        if kind not in ("user", "assistant", "attachment"):
            skipped.append(Skipped(f"a record of the type `{kind[:40]}`, which is not a message"))
        elif any(map(record.get, _NOT_THE_CONVERSATION)):
            skipped.append(NOT_SAID)
        elif text := (_reply if kind == "assistant" else _prompt)(record):
            yield record, text
        else:
            skipped.append(NOT_SAID)


def _message_id(spoken: tuple[Object, str]) -> object:
    """One reply spans the records that share it. Every other record stands alone."""
    record = spoken[0]
    shared = record["type"] == "assistant" and name(fields(record.get("message")).get("id"))
    return shared or object()


def _read(records: Iterator[Record], path: PurePosixPath) -> Iterator[Item]:
    sessions: dict[str, Session] = {}
    skipped: list[Skipped] = []
    for _, run in groupby(_spoken(records, skipped), _message_id):
        parts, texts = zip(*run, strict=True)
        record: Object = parts[0]
        session_id = name(record.get("sessionId")) or path.stem
        session = sessions.setdefault(session_id, Session("claude-code", session_id))
        session.directory = string(record.get("cwd")) or session.directory
        said = session.said(
            "assistant" if record["type"] == "assistant" else "user",
            "\n\n".join(texts),
            record.get("timestamp"),
        )
        said.original = name(record.get("uuid")) or None
        yield said
        yield from skipped
        skipped.clear()
    yield from skipped


def _recognises(record: Object) -> bool:
    spoken = record.get("type") in ("user", "assistant") and "role" in fields(record.get("message"))
    return spoken or {"type", "uuid", "sessionId"} <= record.keys()


FORMAT = Format("claude-code", "Claude Code", _recognises, _read)

"""Codex's rollouts, in which one message is often written in two shapes."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Literal

from memlane_core.capture.identity import thread_of
from memlane_core.capture.prompts import own_words
from memlane_core.transfer.importing.formats.coding_agents import AgentTranscript
from memlane_core.transfer.importing.formats.shapes import (
    NOT_SAID,
    Format,
    Object,
    fields,
    name,
    string,
    texts_of,
)
from memlane_core.transfer.importing.items import Item, Skipped
from memlane_core.transfer.importing.records import JsonRecord

Role = Literal["user", "assistant"]
_ROLES: dict[str, Role] = {
    **dict.fromkeys(("user", "user_message", "UserMessage"), "user"),
    **dict.fromkeys(("assistant", "agent_message", "AgentMessage"), "assistant"),
}
_TYPES = ("session_meta", "turn_context", "response_item", "event_msg", "compacted")
_AFTER_EDITOR_CONTEXT = "## My request for Codex:"
_IMAGE_FRAME = re.compile(r"</?image\b[^<>]*+>")


def _message(kind: str, payload: Object) -> tuple[str, object, object]:
    """Return a record's shape, its author and its content."""
    shape = string(payload.get("type"))
    if kind == "response_item" and shape == "message":
        return shape, string(payload.get("role")).lower(), payload.get("content")
    if kind == "event_msg" and shape == "item_completed":
        item = fields(payload.get("item"))
        return shape, item.get("type"), item.get("content")
    return shape, shape if kind == "event_msg" else None, payload.get("message")


def _text(role: Role, content: object) -> str:
    texts = texts_of(content)
    if role == "user":
        asked = (text.rpartition(_AFTER_EDITOR_CONTEXT)[2] for text in texts)
        texts = [own_words(text) for text in asked if not _IMAGE_FRAME.fullmatch(text)]
    return "\n\n".join(filter(None, texts)).strip()


def _read(records: Iterator[JsonRecord], path: PurePosixPath) -> Iterator[Item]:
    session = AgentTranscript("codex", path.name.partition(".")[0][-36:])
    about: Object = {}
    exchange = ""
    latest: dict[Role, tuple[str, set[str]]] = {}
    for line in (fields(record.value) for record in records):
        kind, payload = string(line.get("type")), fields(line.get("payload"))
        # A fork repeats its parent's metadata after its own.
        if kind == "session_meta" and not about:
            about = payload
            if "subagent" in fields(about.get("source")):
                yield Skipped("a subagent's session, in which the prompts are not the person's")
                return
            session = (
                AgentTranscript("codex", name(about.get("id"))) if about.get("id") else session
            )
        if kind in ("session_meta", "turn_context"):
            session.directory = string(payload.get("cwd")) or session.directory
        exchange = name(payload.get("turn_id")) or exchange
        shape, author, content = _message(kind, payload)
        role = _ROLES.get(string(author))
        if kind not in _TYPES:
            yield Skipped(f"a record of the type `{kind[:40]}`, which is not a message")
        elif not role or not (text := _text(role, content)):
            yield NOT_SAID
        else:
            words, (before, shapes) = "".join(text.split()), latest.get(role, ("", set()))
            if words == before and shape not in shapes:
                shapes.add(shape)
                continue
            latest[role] = (words, {shape})
            said = session.said(role, text, line.get("timestamp"))
            # A fork replays its parent with new timestamps.
            said.original = f"{exchange}/{said.id}" if exchange else None
            if parent := name(about.get("forked_from_id")):
                said.parent = thread_of("codex", parent)
            yield said


FORMAT = Format("codex", "Codex", lambda r: r.get("type") in _TYPES and "payload" in r, _read)

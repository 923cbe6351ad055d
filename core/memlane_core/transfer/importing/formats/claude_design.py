"""The chats of Claude Design, which Claude.ai's export holds in a shape of their own."""

from collections.abc import Iterator
from functools import partial

from memlane_core.base.json_values import Object, fields, name, objects, string
from memlane_core.transfer.importing.formats.shapes import (
    NOT_SAID,
    Format,
    each,
    spoken,
    text_of,
    titled,
    with_attachments,
)
from memlane_core.transfer.importing.items import Item


def _message(chat: Object, key: str, body: Object) -> Iterator[Item]:
    blocks = objects(body.get("contentBlocks"))
    with_text = partial(
        spoken,
        f"claude:{name(chat.get('uuid'))}",
        body.get("role"),
        id=key or None,
        at=body.get("timestamp"),
        title=name(fields(chat.get("project")).get("name") or chat.get("title")) or None,
        began=chat.get("created_at"),
    )
    pasted = [
        titled(string(file.get("name")), string(file.get("content")))
        for file in objects(body.get("attachments"))
        if file.get("type") in ("text", "file", "image")
    ]
    said = with_text(text_of(body.get("content")) or text_of(blocks))
    yield from with_attachments(key, said, pasted, with_text)
    for number, block in enumerate(blocks):
        # What the person types while Claude works is kept inside Claude's message.
        if block.get("type") == "user_interjection":
            typed = fields(block.get("message")) | {"contentBlocks": None}
            yield from _message(chat, f"{key}+{number}", typed)
        elif block.get("type") != "text":
            yield NOT_SAID


def _read(chat: Object) -> Iterator[Item]:
    for message in objects(chat.get("messages")):
        about = {"role": message.get("role"), "timestamp": message.get("created_at")}
        yield from _message(chat, name(message.get("uuid")), about | fields(message.get("content")))


def _recognises(chat: Object) -> bool:
    bodies = (message.get("content") for message in objects(chat.get("messages")))
    return "uuid" in chat and any(isinstance(body, dict) for body in bodies)


FORMAT = Format("claude", "Claude.ai", _recognises, each(_read))

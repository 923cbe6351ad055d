"""A conversation that LibreChat exported as JSON, as a list of messages or as a tree."""

import re
from collections.abc import Iterator
from functools import partial

from memlane_core.base.json_values import Object, fields, first, name, objects, string
from memlane_core.transfer.importing.formats.shapes import (
    NO_TEXT,
    NOT_SAID,
    NOTICE,
    Format,
    each,
    latest,
    spoken,
    titled,
    with_attachments,
)
from memlane_core.transfer.importing.formats.trees import MessageTree
from memlane_core.transfer.importing.items import Edition, ImportedTurn, Item, Skipped

_PARENT = "parentMessageId"
# Reasoning as older versions wrote it into the reply, and the anchors of web citations.
_WORKINGS = re.compile(
    r"\A\s*(?::::thinking.*?(?::::|\Z)|<think>.*?(?:</think>|\Z))"
    r"|(?:\ue202|\\ue202)turn\d+[a-z]+\d+|[\ue200-\ue206]|\\ue20[0-6]",
    re.DOTALL,
)


def _nodes(conversation: Object) -> dict[str, Object]:
    """List the messages, each with a parent that is among them unless it opens a branch."""
    listed = objects(first(conversation, "messagesTree", "messages"))
    nodes: dict[str, Object] = {}
    before = ""
    waiting = [(message, "") for message in reversed(listed)]
    while waiting:
        message, holder = waiting.pop()
        key = name(message.get("messageId")) or f"#{len(nodes)}"
        nodes[key] = message | {_PARENT: holder or message.get(_PARENT, before)}
        waiting += [(child, key) for child in reversed(objects(message.get("children")))]
        before = key
    return nodes


def _text(message: Object) -> str:
    parts = [
        part.get("text") for part in objects(message.get("content")) if part.get("type") == "text"
    ]
    texts = [string(part) or string(fields(part).get("value")) for part in parts]
    text = "\n\n".join(filter(None, texts)) or string(message.get("text"))
    return (text if message.get("isCreatedByUser") else _WORKINGS.sub("", text)).strip()


def _read(conversation: Object) -> Iterator[Item]:
    identity, nodes = name(conversation.get("conversationId")), _nodes(conversation)
    if not identity or not nodes:
        yield Skipped("a conversation without an id or messages")
        return
    times = (node.get(at) for node in nodes.values() for at in ("createdAt", "updatedAt"))
    edition, tree = Edition(latest(times), len(nodes)), MessageTree(nodes, _PARENT)

    def read(key: str, message: Object, text: str = "") -> ImportedTurn | Skipped:
        if message.get("error") is True:
            return NOTICE
        return spoken(
            f"librechat:{identity}",
            "user" if message.get("isCreatedByUser") else "assistant",
            text or _text(message),
            id=key,
            at=message.get("createdAt"),
            title=string(conversation.get("title")) or None,
            partial=message.get("unfinished") is True,
            began=conversation.get("createdAt"),
            edition=edition,
        )

    branch = tree.branch(tree.newest_leaf(lambda message: string(message.get("createdAt"))))
    for key, said in tree.read(branch, read).items():
        message = branch[key]
        files = objects(message.get("files"))
        texts = [titled(string(file.get("filename")), string(file.get("text"))) for file in files]
        yield from with_attachments(key, said or NO_TEXT, texts, partial(read, key, message))
        yield from (
            NOT_SAID for part in objects(message.get("content")) if part.get("type") != "text"
        )
    yield from tree.abandoned(branch)


def _recognises(record: Object) -> bool:
    messages = objects(first(record, "messagesTree", "messages"))
    return "conversationId" in record and any("isCreatedByUser" in each for each in messages)


FORMAT = Format("librechat", "LibreChat", _recognises, each(_read))

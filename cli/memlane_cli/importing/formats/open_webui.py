"""Open WebUI's exported chats."""

import re
from collections.abc import Iterator

from memlane_cli.importing.formats.shapes import (
    NO_TEXT,
    Format,
    Object,
    branch,
    each,
    fields,
    first,
    name,
    newest_leaf,
    not_a_speaker,
    objects,
    role_of,
    seconds,
    string,
    text_of,
)
from memlane_cli.importing.items import Item, Said, Skipped

# Reasoning and tool calls, which older versions wrote into the reply itself.
_WORKINGS = re.compile(
    r'<details\s+type="(?:reasoning|tool_calls|code_interpreter)".*?(?:</details>|\Z)'
    r"|\A\s*<think>.*?(?:</think>|\Z)",
    re.DOTALL,
)


def _chat(record: Object) -> Object:
    return fields(record.get("chat")) or record


def _visible(chat: Object) -> list[Object]:
    history = fields(chat.get("history"))
    nodes, leaf = fields(history.get("messages")), name(history.get("currentId"))
    if leaf not in nodes:
        leaf = newest_leaf(nodes, "parentId", lambda node: seconds(node.get("timestamp")))
    chain = [{"id": key} | node for key, node in branch(nodes, leaf, "parentId")]
    return chain or objects(chat.get("messages"))


def _reply(message: Object) -> str:
    if text := _WORKINGS.sub("", text_of(message.get("content"))).strip():
        return text
    output = (item for item in objects(message.get("output")) if item.get("type") == "message")
    return "\n\n".join(text_of(item.get("content")) for item in output).strip()


def _read(record: Object) -> Iterator[Item]:
    chat = _chat(record)
    messages = _visible(chat)
    if not messages:
        yield Skipped("a conversation without messages")
        return
    identity = name(record.get("id") or chat.get("id") or first(messages[0], "id", "timestamp"))
    for message in messages:
        role = role_of(message.get("role"))
        text = _reply(message) if role == "assistant" else text_of(message.get("content"))
        if role != "user" and role != "assistant":
            yield not_a_speaker(message.get("role"))
        elif not text:
            yield NO_TEXT
        else:
            yield Said(
                f"open-webui:{identity}",
                role,
                text,
                id=name(message.get("id")) or None,
                at=message.get("timestamp"),
                title=string(record.get("title") or chat.get("title")) or None,
                partial=message.get("done") is False,
                began=record.get("created_at") or chat.get("timestamp"),
            )


def _recognises(record: Object) -> bool:
    chat = _chat(record)
    return "messages" in fields(chat.get("history")) or (chat is not record and "messages" in chat)


def _owner(record: Object) -> str:
    # A chat that was shared is kept a second time, under a made-up user.
    return "" if (user := name(record.get("user_id"))).startswith("shared-") else user


FORMAT = Format("open-webui", "Open WebUI", _recognises, each(_read), _owner)

"""Open WebUI's exported chats."""

import re
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain

from memlane.redaction import redact
from memlane_core.base.json_values import Object, fields, first, name, objects, string
from memlane_core.capture import exchanges
from memlane_core.transfer.importing.formats.shapes import (
    NO_TEXT,
    Format,
    each,
    latest,
    role_of,
    seconds,
    spoken,
    text_of,
    titled,
    with_attachments,
)
from memlane_core.transfer.importing.formats.trees import MessageTree
from memlane_core.transfer.importing.items import Edition, ImportedTurn, Item, Skipped

# Reasoning and tool calls, which older versions wrote into the reply itself.
_WORKINGS = re.compile(
    r'<details\s+type="(?:reasoning|tool_calls|code_interpreter)".*?(?:</details>|\Z)'
    r"|\A\s*<think>.*?(?:</think>|\Z)",
    re.DOTALL,
)


def _chat(record: Object) -> Object:
    return fields(record.get("chat")) or record


def _reply(message: Object) -> str:
    if text := _WORKINGS.sub("", text_of(message.get("content"))).strip():
        return text
    output = (item for item in objects(message.get("output")) if item.get("type") == "message")
    return "\n\n".join(text_of(item.get("content")) for item in output).strip()


def _attachments(message: Object) -> Iterator[str]:
    """Yield the text of each file. Long pasted text is kept as a file too."""
    for file in objects(message.get("files")) if role_of(message.get("role")) == "user" else ():
        stored = fields(fields(file.get("file")).get("data"))
        yield titled(string(file.get("name")), string(stored.get("content") or file.get("content")))


def _proxy_id(
    said: ImportedTurn, prompts: list[str], depth: int, answer_before: str, space: str
) -> str:
    earlier = tuple(map(redact, prompts[max(depth - exchanges.WINDOW, 0) : depth]))
    chat = exchanges.Chat(space, said.thread, whole=True)
    return exchanges.turn_id(exchanges.stem(chat, depth, earlier, redact(answer_before)), said.role)


def _with_aliases(items: Iterable[Item]) -> Iterator[Item]:
    prompts: list[str] = []
    answer = answer_before = ""
    for said in items:
        if isinstance(said, ImportedTurn) and not said.attached:
            if said.role == "user":
                prompts.append(said.text)
                answer_before = answer
            else:
                answer = said.text
            said.alias = partial(_proxy_id, said, prompts, max(len(prompts) - 1, 0), answer_before)
        yield said


def _read(record: Object) -> Iterator[Item]:
    chat = _chat(record)
    history = fields(chat.get("history"))
    tree, leaf = (
        MessageTree(fields(history.get("messages")), "parentId"),
        name(history.get("currentId")),
    )
    if leaf not in tree.nodes:
        leaf = tree.newest_leaf(lambda node: seconds(node.get("timestamp")))
    branch = tree.branch(leaf)
    messages = [{"id": key} | node for key, node in branch.items()] or objects(chat.get("messages"))
    if not messages:
        yield Skipped("a conversation without messages")
        return
    identity = name(record.get("id") or chat.get("id") or first(messages[0], "id", "timestamp"))

    times = [fields(each).get("timestamp") for each in (*tree.nodes.values(), *messages)]
    edition = Edition([record.get("updated_at"), *latest(times)], len(tree.nodes or messages))

    def read(key: str, message: Object, text: str = "") -> ImportedTurn | Skipped:
        is_reply = role_of(message.get("role")) == "assistant"
        return spoken(
            f"open-webui:{identity}",
            message.get("role"),
            text or (_reply(message) if is_reply else text_of(message.get("content"))),
            edition=edition,
            id=name(message.get("id", key)) or None,
            at=message.get("timestamp"),
            title=string(record.get("title") or chat.get("title")) or None,
            partial=message.get("done") is False,
            began=record.get("created_at") or chat.get("timestamp"),
        )

    items = tree.read(branch, read).values() if branch else (read("", each) for each in messages)

    def whole(message: Object, said: ImportedTurn | Skipped | None) -> Iterator[Item]:
        key, texts = name(message.get("id")), list(_attachments(message))
        return with_attachments(key, said or NO_TEXT, texts, partial(read, key, message))

    yield from _with_aliases(chain.from_iterable(map(whole, messages, items)))
    yield from tree.abandoned(branch)


def _recognises(record: Object) -> bool:
    chat = _chat(record)
    return "messages" in fields(chat.get("history")) or (chat is not record and "messages" in chat)


def _owner(record: Object) -> str:
    # A chat that was shared is kept a second time, under a made-up user.
    return "" if (user := name(record.get("user_id"))).startswith("shared-") else user


FORMAT = Format("open-webui", "Open WebUI", _recognises, each(_read), _owner)

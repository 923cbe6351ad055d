"""ChatGPT's data export: `conversations.json`, or its numbered shards."""

import re
from collections.abc import Iterator

from memlane_cli.importing.formats.shapes import (
    NO_TEXT,
    NOT_SAID,
    Format,
    Object,
    branch,
    each,
    fields,
    first,
    name,
    newest_leaf,
    seconds,
    string,
)
from memlane_cli.importing.items import Caution, Item, Noted, Said, Skipped

# Private-use characters frame a citation or a widget. An entity's holds the name that was shown.
_ENTITY = re.compile('\ue200entity\ue202\\["[^"]*+", ?"([^"]*+)"[^\ue200\ue201]*+\ue201')
_MARKERS = re.compile("\ue200[^\ue200\ue201]*+\ue201|[\ue200-\ue206]|【\\d[\\d:]*+†[^【】]*+】")
# The wrapping around custom instructions, in exports that lack `user_context_message_data`.
_QUOTED = re.compile("```(.*)```", re.DOTALL)


def _part(part: object) -> str:
    if isinstance(part, dict) and part.get("content_type") == "audio_transcription":
        return string(part.get("text"))
    return string(part)


def _text(content: Object) -> str:
    parts = content.get("parts")
    text = "\n".join(filter(None, map(_part, parts))) if isinstance(parts, list) else ""
    if "\ue200" in text or "\ue203" in text or "†" in text:
        text = _MARKERS.sub("", _ENTITY.sub(r"\1", text))
    return text.strip()


def _instructions(content: Object, at: object) -> Iterator[Noted]:
    for field in ("user_profile", "user_instructions"):
        text = string(content.get(field))
        quoted = _QUOTED.search(text)
        if text := (quoted[1] if quoted else text).strip():
            yield Noted(text, "preference", at=at, tags=("chatgpt",), proposed=True)


def _visible(conversation: Object) -> Iterator[tuple[str, Object] | Caution]:
    nodes, leaf = fields(conversation.get("mapping")), name(conversation.get("current_node"))
    if nodes and leaf not in nodes:
        leaf = newest_leaf(
            nodes, "parent", lambda node: seconds(fields(node.get("message")).get("create_time"))
        )
        yield Caution("Some conversations name no current branch; their newest was taken.")
    for key, node in branch(nodes, leaf, "parent"):
        if message := fields(node.get("message")):
            yield key, message


def _messages(conversation: Object, thread: str) -> Iterator[Item]:
    title, began = string(conversation.get("title")), conversation.get("create_time")
    steps = list(_visible(conversation))
    times = (step[1].get("create_time") for step in steps if not isinstance(step, Caution))
    began = began or next(filter(None, times), conversation.get("update_time"))
    prompt = None
    for step in steps:
        if isinstance(step, Caution):
            yield step
            continue
        key, message = step
        content, role = fields(message.get("content")), fields(message.get("author")).get("role")
        role, at, text = string(role).lower(), message.get("create_time"), _text(content)
        hidden = fields(message.get("metadata")).get("is_visually_hidden_from_conversation")
        if content.get("content_type") == "user_editable_context":
            yield from _instructions(content, at or began)
        elif role == "assistant" and message.get("recipient") == "bio" and text:
            # The person may have deleted it from ChatGPT's memory since.
            yield Noted(text, at=at or began, tags=("chatgpt",), proposed=True, source=prompt)
        elif (
            hidden
            or role not in ("user", "assistant")
            or message.get("recipient") not in (None, "all")
            or message.get("channel") == "analysis"
            or content.get("content_type") not in (None, "text", "multimodal_text")
        ):
            yield NOT_SAID
        elif not text:
            yield NO_TEXT
        else:
            said = Said(thread, "user" if role == "user" else "assistant", text, key, at)
            said.title, said.began = title or None, began
            said.partial = message.get("status") in ("in_progress", "finished_partial_completion")
            prompt = said if role == "user" else prompt
            yield said


def _read(conversation: Object) -> Iterator[Item]:
    identity = name(first(conversation, "conversation_id", "id", "create_time"))
    if not identity or not fields(conversation.get("mapping")):
        yield Skipped("a conversation without an id or a `mapping` of messages")
    elif conversation.get("is_do_not_remember"):
        yield Skipped("a conversation marked in ChatGPT as not to be remembered")
    else:
        yield from _messages(conversation, f"chatgpt:{identity}")


FORMAT = Format("chatgpt", "ChatGPT", lambda r: isinstance(r.get("mapping"), dict), each(_read))

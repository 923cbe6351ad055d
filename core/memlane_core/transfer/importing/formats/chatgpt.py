"""ChatGPT's data export: `conversations.json`, or its numbered shards."""

import json
import re
from collections.abc import Iterator

from memlane_core.base.json_values import Object, fields, first, name, objects, string
from memlane_core.transfer.importing.formats.shapes import (
    MEDIA,
    NO_TEXT,
    NOT_SAID,
    Format,
    each,
    latest,
    role_of,
    seconds,
    spoken,
    titled,
)
from memlane_core.transfer.importing.formats.trees import MessageTree
from memlane_core.transfer.importing.items import (
    Edition,
    ImportedMemory,
    ImportedTurn,
    Item,
    ReaderWarning,
    Skipped,
)

# Private-use characters enclose a citation, a link, a name or a widget: its kind, then its fields.
_MARKER = re.compile(
    "\ue200(\\w*+)([^\ue200\ue201]*+)\ue201|[\ue200-\ue206]|【\\d[\\d:]*+†[^【】]*+】"
)
# A draft that is shown in a box of its own, such as an e-mail with its subject.
_WRITING_BLOCK = re.compile(r"^:::writing\{([^\n]*+)\n(.*?)(?:^:::[ \t]*+$|\Z)", re.S | re.M)
_HEADING = re.compile(r'\b(?:title|subject)="([^"]*+)"')
_SPOKEN = (None, "text", "multimodal_text")
# Custom instructions are in a code fence, surrounded by ChatGPT's own words.
_QUOTED = re.compile("```(.*)```", re.DOTALL)


def _part(part: object) -> str:
    if isinstance(part, dict) and part.get("content_type") == "audio_transcription":
        return string(part.get("text"))
    return string(part)


def _decoded(written: object) -> object:
    """Decode JSON that is held in a string. A model wrote some of it, so it may be malformed."""
    try:
        return json.loads(written, strict=False) if isinstance(written, str) else written
    except (ValueError, RecursionError):
        return None


def _shown_for(marker: re.Match[str]) -> str:
    """Return the words that ChatGPT shows in a marker's place. A citation has none."""
    kind, given = marker[1] or "", (marker[2] or "").split("\ue202")[1:]
    if not given:
        return ""
    if kind in ("url", "video", "link_title"):
        return given[0] + "".join(f" ({each})" for each in given[1:] if "://" in each)
    value = _decoded(given[0]) if kind.endswith("entity") or kind == "genui" else None
    if isinstance(value, list):  # A type, a name and a description.
        return string(value[1]) if len(value) > 1 else ""
    return " ".join(string(fields(each).get("content")) for each in fields(value).values())


def _unboxed(block: re.Match[str]) -> str:
    return "\n\n".join([*_HEADING.findall(block[1]), block[2].strip()])


def _text(content: Object) -> str:
    parts = content.get("parts")
    text = "\n".join(filter(None, map(_part, parts))) if isinstance(parts, list) else ""
    if "\ue200" in text or "\ue203" in text or "†" in text:
        text = _MARKER.sub(_shown_for, text)
    return (_WRITING_BLOCK.sub(_unboxed, text) if ":::writing" in text else text).strip()


def _instructions(content: Object, at: object) -> Iterator[ImportedMemory]:
    for field in ("user_profile", "user_instructions"):
        text = string(content.get(field))
        quoted = _QUOTED.search(text)
        if text := (quoted[1] if quoted else text).strip():
            yield ImportedMemory(text, "preference", at=at, tags=("chatgpt",), proposed=True)


def _canvas(message: Object) -> str:
    """Return what a call to the canvas put on screen: a document, its changes, or comments."""
    if not string(message.get("recipient")).startswith("canmore."):
        return ""
    content = fields(message.get("content"))
    written = string(content.get("text")) or _text(content)
    if not (call := fields(_decoded(written))):
        return written
    changes = [string(each.get("replacement")) for each in objects(call.get("updates"))]
    comments = [string(each.get("comment")) for each in objects(call.get("comments"))]
    body = "\n\n".join(filter(None, [string(call.get("content")), *changes, *comments]))
    return titled(string(call.get("name")), body)


def _report(message: Object) -> str:
    """Return a deep research report, which is kept in the state of the widget that shows it."""
    if not (app := fields(fields(message.get("metadata")).get("chatgpt_sdk"))):
        return ""
    first_state = fields(app.get("tool_response_metadata")).get("venus_widget_state")
    states = (fields(_decoded(state)) for state in (app.get("widget_state"), first_state))
    reports = (fields(state.get("report_message")).get("content") for state in states)
    return next(filter(None, (_text(fields(report)) for report in reports)), "")


def _media(message: Object) -> int:
    """Count the pictures and files of a message. Speech is kept as its transcript."""
    parts = objects(fields(message.get("content")).get("parts"))
    pictures = sum(part.get("content_type") == "image_asset_pointer" for part in parts)
    return max(pictures, len(objects(fields(message.get("metadata")).get("attachments"))))


def _is_workings(message: Object) -> bool:
    return bool(
        fields(message.get("metadata")).get("is_visually_hidden_from_conversation")
        or message.get("recipient") not in (None, "all")
        or message.get("channel") == "analysis"
        or fields(message.get("content")).get("content_type") not in _SPOKEN
    )


def _messages(conversation: Object, thread: str, tree: MessageTree, leaf: str) -> Iterator[Item]:
    branch = tree.branch(leaf)
    messages = {key: fields(node.get("message")) for key, node in branch.items()}
    times = filter(None, (message.get("create_time") for message in messages.values()))
    began = conversation.get("create_time") or next(times, conversation.get("update_time"))
    title, prompt = string(conversation.get("title")) or None, None
    written = latest([conversation.get("update_time"), *map(_time, tree.nodes.values())])
    edition = Edition(written, len(tree.nodes))

    def read(key: str, node: Object) -> ImportedTurn | Skipped | None:
        if not (message := fields(node.get("message"))):
            return None
        draft = _canvas(message) or _report(message)
        if not draft and _is_workings(message):
            return NOT_SAID
        return spoken(
            thread,
            "assistant" if draft else _author(message),
            draft or _text(fields(message.get("content"))),
            attached=bool(draft),
            edition=edition,
            id=key,
            at=message.get("create_time"),
            title=title,
            partial=message.get("status") in ("in_progress", "finished_partial_completion"),
            began=began,
        )

    for key, item in tree.read(branch, read).items():
        message = messages[key]
        content, at = fields(message.get("content")), message.get("create_time") or began
        to_memory = message.get("recipient") == "bio" and role_of(_author(message)) == "assistant"
        if content.get("content_type") == "user_editable_context":
            yield from _instructions(content, at)
        elif to_memory and (text := _text(content)):
            # The person may have deleted it from ChatGPT's memory since.
            yield ImportedMemory(text, at=at, tags=("chatgpt",), proposed=True, source=prompt)
        elif item:
            prompt = item if isinstance(item, ImportedTurn) and item.role == "user" else prompt
            media = _media(message) if item != NOT_SAID else 0
            yield from [MEDIA] * media if item == NO_TEXT and media else [item, *[MEDIA] * media]
    yield from tree.abandoned(branch)


def _author(message: Object) -> object:
    return fields(message.get("author")).get("role")


def _time(node: Object) -> float:
    return seconds(fields(fields(node).get("message")).get("create_time"))


def _read(conversation: Object) -> Iterator[Item]:
    identity = name(first(conversation, "conversation_id", "id", "create_time"))
    nodes, leaf = fields(conversation.get("mapping")), name(conversation.get("current_node"))
    if not identity or not nodes:
        yield Skipped("a conversation without an id or a `mapping` of messages")
    elif conversation.get("is_do_not_remember"):
        yield Skipped("a conversation marked in ChatGPT as not to be remembered")
    else:
        tree = MessageTree(nodes, "parent")
        if leaf not in nodes:
            leaf = tree.newest_leaf(_time)
            yield ReaderWarning(
                "Some conversations name no current branch; their newest was taken."
            )
        yield from _messages(conversation, f"chatgpt:{identity}", tree, leaf)


FORMAT = Format("chatgpt", "ChatGPT", lambda r: isinstance(r.get("mapping"), dict), each(_read))

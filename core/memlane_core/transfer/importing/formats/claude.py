"""Claude.ai's data export: conversations, and what Claude remembered or was given for projects."""

import re
from collections.abc import Iterator
from functools import partial

from memlane_core.base.json_values import Object, fields, name, objects, string
from memlane_core.transfer.importing.formats.shapes import (
    NO_TEXT,
    NOT_SAID,
    Format,
    each,
    latest,
    spoken,
    text_of,
    titled,
    with_attachments,
)
from memlane_core.transfer.importing.formats.trees import MessageTree
from memlane_core.transfer.importing.html_text import text_of_html
from memlane_core.transfer.importing.items import (
    Edition,
    ImportedMemory,
    ImportedTurn,
    Item,
    Skipped,
)

_PARENT = "parent_message_uuid"
# The tools whose input is shown as an artifact or a file, and the fields that hold its words.
_DRAFTING = ("artifacts", "create_file", "str_replace", "message_compose_v1")
_DRAFT_FIELDS = ("content", "file_text", "new_str")
# The tools whose whole input is shown as a card, such as a recipe or a choice of answers.
_CARD = re.compile(r"\w+_display_v\d+|ask_user_input_v\d+")
_NOT_ON_A_CARD = re.compile(r"(?:\w+_)?(?:id|type|url|latitude|longitude)")
_CARD_DEPTH = 6
# Early artifacts were written into the reply, after reasoning that was not shown.
_EARLY_MARKUP = re.compile(r"<antThinking>.*?(?:</antThinking>\s*|\Z)|</?antArtifact[^<>]*+>", re.S)


def _tree(messages: list[Object]) -> MessageTree | None:
    """Build the tree, or return None for an export from before messages named their parents."""
    nodes = {name(message.get("uuid")): dict(message) for message in messages}
    if len(nodes) < len(messages) or not any(name(m.get(_PARENT)) in nodes for m in messages):
        return None
    before = None
    for key, node in nodes.items():  # Messages from before the field existed follow one another.
        node[_PARENT], before = node.get(_PARENT) or before, key
    return MessageTree(nodes, _PARENT)


def _text(message: Object) -> str:
    # Beside blocks, `text` also holds reasoning and stand-ins for tool calls.
    blocks = objects(message.get("content"))
    is_plain = all(block.get("type") == "text" for block in blocks)
    text = text_of(blocks) or (string(message.get("text")) if is_plain else "")
    return (text if message.get("sender") == "human" else _EARLY_MARKUP.sub("", text)).strip()


def _card(value: object, depth: int = 0) -> str:
    """Write out a card's values, with a line for each element of a list."""
    if depth > _CARD_DEPTH or not isinstance(value, dict | list):
        return name(value)
    if isinstance(value, list):
        return "".join(f"\n- {_card(each, depth + 1)}" for each in value) + "\n"
    shown = (each for key, each in value.items() if not _NOT_ON_A_CARD.fullmatch(key))
    words = filter(None, (_card(each, depth + 1) for each in shown))
    return (" " if depth else "\n").join(words).strip()


def _draft(block: Object) -> str:
    """Return the words of a block that is shown apart from the message's text."""
    if block.get("type") == "voice_note":
        return titled(string(block.get("title")), string(block.get("text")))
    tool = string(block.get("name")) if block.get("type") == "tool_use" else ""
    given = fields(block.get("input"))
    if _CARD.fullmatch(tool):
        return _card(given)
    if tool.endswith("show_widget"):
        return text_of_html(string(given.get("widget_code")))
    if tool not in _DRAFTING:
        return ""
    texts = [string(given.get(field)) for field in _DRAFT_FIELDS]
    for variant in objects(given.get("variants")):
        texts.append(titled(string(variant.get("subject")), string(variant.get("body"))))
    title = string(given.get("title")) or string(given.get("path")).rpartition("/")[2]
    return titled(title, "\n\n".join(filter(None, texts)))


def _attachments(message: Object) -> list[str]:
    """Return the text of each attachment, which is empty where the export has none."""
    attached = objects(message.get("attachments"))
    named = {string(each.get("file_name")) for each in attached}
    unread = [
        each for each in objects(message.get("files")) if name(each.get("file_name")) not in named
    ]
    return [
        titled(string(each.get("file_name")), string(each.get("extracted_content")))
        for each in attached + unread
    ]


def _conversation(conversation: Object) -> Iterator[Item]:
    identity, messages = name(conversation.get("uuid")), objects(conversation.get("chat_messages"))
    if not identity or not messages:
        yield Skipped("a conversation without an id or messages")
        return
    times = (
        each.get(at) for each in (conversation, *messages) for at in ("created_at", "updated_at")
    )
    edition = Edition(latest(times), len(messages))

    def read(key: str, message: Object, text: str = "") -> ImportedTurn | Skipped:
        return spoken(
            f"claude:{identity}",
            message.get("sender"),
            text or _text(message),
            id=key or None,
            at=message.get("created_at"),
            title=string(conversation.get("name")) or None,
            began=conversation.get("created_at"),
            edition=edition,
        )

    if tree := _tree(messages):
        # The array mixes branches, and nothing names the one on screen, so it is the newest.
        branch = tree.branch(tree.newest_leaf(lambda message: string(message.get("created_at"))))
        shown = [(branch[key], said) for key, said in tree.read(branch, read).items()]
        yield from tree.abandoned(branch)
    else:
        shown = [(message, read(name(message.get("uuid")), message)) for message in messages]
    for message, said in shown:
        key = name(message.get("uuid"))
        drafts = [_draft(b) for b in objects(message.get("content")) if b.get("type") != "text"]
        texts = [*filter(None, drafts), *_attachments(message)]
        if said != NO_TEXT or texts or not drafts:
            yield from with_attachments(key, said or NO_TEXT, texts, partial(read, key, message))
        yield from (NOT_SAID for draft in drafts if not draft)


def _project(project: Object) -> Iterator[Item]:
    scope, key = name(project.get("name")) or None, f"claude:{name(project.get('uuid'))}"
    if text := string(project.get("prompt_template")).strip():
        yield ImportedMemory(
            text, "preference", at=project.get("updated_at"), project=scope, proposed=True
        )
    titles: set[str] = set()
    for document in objects(project.get("docs")):
        if text := string(document.get("content")).strip():
            title, at = name(document.get("filename")), document.get("created_at")
            # A project may hold several documents of one name.
            own = f"{title}/{name(document.get('uuid'))}" if title in titles else title
            titles.add(title)
            yield ImportedMemory(
                f"{title}\n\n{text}", "observation", f"{key}/{own}", at=at, project=scope
            )


def _memories(record: Object) -> Iterator[Item]:
    if record.get("is_starter_project"):
        yield Skipped("Claude.ai's own example project")
    elif "docs" in record:
        yield from _project(record)
    kept = {"conversations": record.get("conversations_memory")}
    for key, text in (kept | fields(record.get("project_memories"))).items():
        if string(text).strip():
            # The file gives a project's id, and not its name.
            scope = None if key in kept else f"claude:{key}"
            yield ImportedMemory(
                string(text),
                "summary",
                f"claude:memory/{key}",
                project=scope,
                tags=("claude",),
                dated_by_export=True,
            )
    for file in objects(record.get("memory_files")):
        if text := string(file.get("content")).strip():
            key, at = f"claude:memory{name(file.get('path'))}", file.get("updated_at")
            yield ImportedMemory(text, "summary", key, at=at, tags=("claude",))


def _has_memories(record: Object) -> bool:
    remembered = record.keys() & {"conversations_memory", "project_memories", "memory_files"}
    return bool(remembered) or {"uuid", "docs"} <= record.keys()


FORMAT = Format("claude", "Claude.ai", lambda r: "chat_messages" in r, each(_conversation))
MEMORIES = Format("claude", "Claude.ai", _has_memories, each(_memories), holds="memories")

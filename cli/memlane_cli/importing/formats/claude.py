"""Claude.ai's data export: conversations, and what Claude remembered or was given for projects."""

from collections.abc import Iterator

from memlane_cli.importing.formats.shapes import (
    NO_TEXT,
    Format,
    Object,
    branch,
    each,
    fields,
    name,
    newest_leaf,
    not_a_speaker,
    objects,
    role_of,
    string,
    text_of,
)
from memlane_cli.importing.items import Item, Noted, Said, Skipped

_PARENT = "parent_message_uuid"


def _visible(messages: list[Object]) -> list[Object]:
    """The array mixes branches, and nothing names the one on screen, so it is the newest."""
    nodes = {name(message.get("uuid")): dict(message) for message in messages}
    if len(nodes) < len(messages) or not any(name(m.get(_PARENT)) in nodes for m in messages):
        return messages
    before = None
    for key, node in nodes.items():  # those from before the field existed follow one another
        node[_PARENT], before = node.get(_PARENT) or before, key
    leaf = newest_leaf(nodes, _PARENT, lambda message: string(message.get("created_at")))
    return [message for _, message in branch(nodes, leaf, _PARENT)]


def _conversation(conversation: Object) -> Iterator[Item]:
    identity, messages = name(conversation.get("uuid")), objects(conversation.get("chat_messages"))
    if not identity or not messages:
        yield Skipped("a conversation without an id or messages")
        return
    for message in _visible(messages):
        sender = role_of(message.get("sender"))
        # Beside blocks, `text` also holds reasoning and stand-ins for tool calls.
        blocks = objects(message.get("content"))
        text = text_of(blocks)
        if not text and all(block.get("type") == "text" for block in blocks):
            text = string(message.get("text")).strip()
        if sender != "user" and sender != "assistant":
            yield not_a_speaker(message.get("sender"))
        elif not text:
            yield NO_TEXT
        else:
            yield Said(
                f"claude:{identity}",
                sender,
                text,
                id=name(message.get("uuid")) or None,
                at=message.get("created_at"),
                title=string(conversation.get("name")) or None,
                began=conversation.get("created_at"),
            )


def _project(project: Object) -> Iterator[Item]:
    scope, key = name(project.get("name")) or None, f"claude:{name(project.get('uuid'))}"
    if text := string(project.get("prompt_template")).strip():
        yield Noted(text, "preference", at=project.get("updated_at"), project=scope, proposed=True)
    for document in objects(project.get("docs")):
        if text := string(document.get("content")).strip():
            title, at = name(document.get("filename")), document.get("created_at")
            yield Noted(f"{title}\n\n{text}", "observation", f"{key}/{title}", at=at, project=scope)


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
            yield Noted(
                string(text), "summary", f"claude:memory/{key}", project=scope, tags=("claude",)
            )


def _has_memories(record: Object) -> bool:
    remembered = record.keys() & {"conversations_memory", "project_memories"}
    return bool(remembered) or {"uuid", "docs"} <= record.keys()


FORMAT = Format("claude", "Claude.ai", lambda r: "chat_messages" in r, each(_conversation))
MEMORIES = Format("claude", "Claude.ai", _has_memories, each(_memories), holds="memories")

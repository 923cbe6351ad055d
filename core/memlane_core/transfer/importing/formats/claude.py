"""Claude.ai's data export: conversations, and what Claude remembered or was given for projects."""

from collections.abc import Iterator

from memlane_core.transfer.importing.formats.shapes import (
    Format,
    Object,
    each,
    fields,
    name,
    objects,
    spoken,
    string,
    text_of,
)
from memlane_core.transfer.importing.formats.trees import MessageTree
from memlane_core.transfer.importing.items import ImportedMemory, ImportedTurn, Item, Skipped

_PARENT = "parent_message_uuid"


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
    return text_of(blocks) or (string(message.get("text")).strip() if is_plain else "")


def _conversation(conversation: Object) -> Iterator[Item]:
    identity, messages = name(conversation.get("uuid")), objects(conversation.get("chat_messages"))

    def read(key: str, message: Object) -> ImportedTurn | Skipped:
        return spoken(
            f"claude:{identity}",
            message.get("sender"),
            _text(message),
            id=key or None,
            at=message.get("created_at"),
            title=string(conversation.get("name")) or None,
            began=conversation.get("created_at"),
        )

    if not identity or not messages:
        yield Skipped("a conversation without an id or messages")
    elif tree := _tree(messages):
        # The array mixes branches, and nothing names the one on screen, so it is the newest.
        leaf = tree.newest_leaf(lambda message: string(message.get("created_at")))
        yield from filter(None, tree.read(tree.branch(leaf), read).values())
    else:
        yield from (read(name(message.get("uuid")), message) for message in messages)


def _project(project: Object) -> Iterator[Item]:
    scope, key = name(project.get("name")) or None, f"claude:{name(project.get('uuid'))}"
    if text := string(project.get("prompt_template")).strip():
        yield ImportedMemory(
            text, "preference", at=project.get("updated_at"), project=scope, proposed=True
        )
    for document in objects(project.get("docs")):
        if text := string(document.get("content")).strip():
            title, at = name(document.get("filename")), document.get("created_at")
            yield ImportedMemory(
                f"{title}\n\n{text}", "observation", f"{key}/{title}", at=at, project=scope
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
                string(text), "summary", f"claude:memory/{key}", project=scope, tags=("claude",)
            )


def _has_memories(record: Object) -> bool:
    remembered = record.keys() & {"conversations_memory", "project_memories"}
    return bool(remembered) or {"uuid", "docs"} <= record.keys()


FORMAT = Format("claude", "Claude.ai", lambda r: "chat_messages" in r, each(_conversation))
MEMORIES = Format("claude", "Claude.ai", _has_memories, each(_memories), holds="memories")

"""Memories as people read and type them."""

from typing import TYPE_CHECKING

from memlane_cli.render.output import more, say, shorten, table

if TYPE_CHECKING:
    from memlane_schemas.links import Neighbours
    from memlane_schemas.memories import History, Memories, Memory, MemoryView, Remembered, Source


def source(written: str) -> str | dict[str, str]:
    thread, slash, turn = written.rpartition("/")
    return {"thread": thread, "id": turn} if slash and "://" not in written else written


def _cited(source: "Source") -> str:
    where = source.url or "/".join(filter(None, (source.thread, source.id)))
    return f"{where} “{source.quote}”" if source.quote else where


def describe_remembered(stored: "Remembered") -> None:
    say(f"{'Already known as' if stored.duplicate else 'Remembered as'} {stored.id}.")
    if stored.similar:
        say("Close to these; `memlane retract ID` withdraws one that no longer holds:")
        table(("", ""), ((close.id, shorten(close.text)) for close in stored.similar))


def describe_page(found: "Memories") -> None:
    rows = (
        (m.id, m.kind, m.project, m.status, m.valid_from, shorten(m.text)) for m in found.memories
    )
    table(("Id", "Kind", "Project", "Status", "Since", "Text"), rows, empty="No memories.")
    more(found.next)


def details(memory: "Memory") -> list[tuple[str, object]]:
    """Return a label and a value for each field that has a value."""
    fields = dict(memory) | {"sources": tuple(map(_cited, memory.sources))}
    return [
        (
            name.replace("_", " ").capitalize(),
            "\n".join(value) if isinstance(value, tuple) else value,
        )
        for name, value in fields.items()
        if value
    ]


def describe_memory(memory: "MemoryView") -> None:
    table(("", ""), details(memory))


def describe_history(found: "History") -> None:
    versions = (
        (m.id, m.status, m.valid_from, m.holds_until, shorten(m.text)) for m in found.memories
    )
    table(("Id", "Status", "True from", "Until", "Text"), versions)
    print()
    steps = (
        (s.recorded_at, s.id, f"{s.status} by {s.by}" if s.by else s.status, s.author, s.reason)
        for s in found.steps
    )
    table(("Recorded", "Id", "Became", "Author", "Reason"), steps)


def describe_neighbours(found: "Neighbours") -> None:
    texts = {memory.id: f"{shorten(memory.text, 80)} ({memory.id})" for memory in found.memories}
    rows = (
        (texts[k.source], k.relation, texts[k.target], f"{k.strength:.2f}") for k in found.links
    )
    table(("From", "Link", "To", "Strength"), rows, empty="No links.")

"""What mem0's `get_all()` returned, or an OpenMemory backup."""

from collections.abc import Iterator
from pathlib import PurePosixPath

from memlane_core.transfer.importing.formats.shapes import (
    Format,
    Object,
    fields,
    first,
    name,
    names,
    string,
)
from memlane_core.transfer.importing.items import ImportedMemory, Item, ReaderWarning, Skipped
from memlane_core.transfer.importing.records import JsonRecord

_DEFAULT_LIMITS = (20, 100)


def _read(records: Iterator[JsonRecord], _: PurePosixPath) -> Iterator[Item]:
    count = 0
    for count, record in enumerate(records, 1):  # noqa: B007
        memory = fields(record.value)
        text, identity = string(first(memory, "memory", "content")), name(memory.get("id"))
        if not text.strip():
            yield Skipped("a memory without text")
        elif string(memory.get("state")).lower() in ("deleted", "archived", "paused"):
            yield Skipped("a memory that was deleted, archived or paused")
        else:
            yield ImportedMemory(
                text,
                key=f"mem0:{identity}" if identity else None,
                at=first(memory, "updated_at", "created_at"),
                until=memory.get("expiration_date"),
                tags=names(memory.get("categories")),
                metadata=memory.get("metadata"),
            )
    if count in _DEFAULT_LIMITS:
        yield ReaderWarning(
            f"A mem0 file holds exactly {count} memories, where `get_all()` stops unless it is "
            "given a higher limit. There may be more."
        )


def _recognises(record: Object) -> bool:
    backup = {"id", "content", "created_at"} <= record.keys() and "role" not in record
    return backup or isinstance(record.get("memory"), str)


FORMAT = Format(
    "mem0", "mem0", _recognises, _read, lambda record: name(record.get("user_id")), "memories"
)

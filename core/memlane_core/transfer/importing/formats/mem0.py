"""What mem0's `get_all()` returned, or an OpenMemory backup."""

from collections.abc import Iterator
from pathlib import PurePosixPath

from memlane_core.base.json_values import Object, fields, first, name, names, string
from memlane_core.transfer.importing.formats.shapes import Format, role_of
from memlane_core.transfer.importing.items import ImportedMemory, Item, ReaderWarning, Skipped
from memlane_core.transfer.importing.records import JsonRecord

_IDENTITY = ("actor_id", "role", "attributed_to", "agent_id", "run_id")
_DEFAULT_LIMITS = (20, 100)


def _speaker(memory: Object) -> str | None:
    """Name who said it, unless that is the user whose memory it is."""
    said_by = fields(memory.get("metadata")) | {k: v for k, v in memory.items() if v}
    if role_of(first(said_by, "role", "attributed_to")) == "assistant":
        return "The assistant"
    actor = name(first(said_by, "actor_id", "attributed_to"))
    is_user = role_of(actor) == "user" or actor.casefold() == name(memory.get("user_id")).casefold()
    return None if is_user else actor or None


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
                metadata={field: memory[field] for field in _IDENTITY if memory.get(field)}
                | fields(memory.get("metadata")),
                speaker=_speaker(memory),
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

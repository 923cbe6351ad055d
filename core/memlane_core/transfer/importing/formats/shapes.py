"""The interface of a format, and helpers that read JSON of uncertain shape without failing."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any, Literal

from memlane_core.base.json_values import Object as Object
from memlane_core.base.json_values import fields as fields
from memlane_core.base.json_values import name as name
from memlane_core.base.json_values import objects as objects
from memlane_core.base.json_values import string as string
from memlane_core.base.json_values import texts_of as texts_of
from memlane_core.transfer.importing.items import ImportedTurn, Item, Skipped
from memlane_core.transfer.importing.records import JsonRecord
from memlane_schemas.turns import TurnRole
from memlane_schemas.unicode import normalize

NOT_SAID = Skipped("tool calls, reasoning, hidden instructions or injected context")
NO_TEXT = Skipped("a message without text")
UNKNOWN_SHAPE = Skipped("a record of an unknown shape")
_ROLES: dict[str, TurnRole] = {
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(("assistant", "ai", "bot", "model"), "assistant"),
    **dict.fromkeys(("system", "developer"), "system"),
    **dict.fromkeys(("tool", "function"), "tool"),
}


@dataclass(frozen=True)
class Format:
    """An import format. `read` is given every record of a file in which `recognises` has accepted
    one.
    """

    name: str
    title: str
    recognises: Callable[[Object], bool]
    read: Callable[[Iterator[JsonRecord], PurePosixPath], Iterator[Item]]
    owner: Callable[[Object], str] | None = None
    """Returns the user that a record belongs to, if one file can hold several people's."""
    holds: Literal["turns", "memories"] = "turns"


def each(read: Callable[[Object], Iterator[Item]]) -> Callable[..., Iterator[Item]]:
    """Make a format's `read` from a function that reads a single record."""
    return lambda records, _: (item for record in records for item in read(fields(record.value)))


def names(value: object) -> tuple[str, ...]:
    return tuple(filter(None, map(name, value if isinstance(value, list) else [value])))


def role_of(written: object) -> TurnRole | None:
    return _ROLES.get(normalize("NFKC", string(written)).strip(" .:\t").lower())


def not_a_speaker(role: object) -> Skipped:
    """Return the reason for leaving out a message that is neither the person's
    nor the assistant's.
    """
    if role_of(role):
        return NOT_SAID
    return Skipped("role: must be user, assistant, system or tool", name(role)[:40])


def first(record: Object, *keys: str) -> Any:
    for key in keys:
        if (value := record.get(key)) is not None and value != "":
            return value
    return None


def text_of(content: object) -> str:
    return "\n\n".join(texts_of(content)).strip()


def spoken(thread: str, author: object, text: str, **about: Any) -> ImportedTurn | Skipped:
    """Make a turn of a message from the person or the assistant, or return why it is left out."""
    role = role_of(author)
    if role != "user" and role != "assistant":
        return not_a_speaker(author)
    return ImportedTurn(thread, role, text, **about) if text else NO_TEXT


def seconds(value: object) -> float:
    return value if isinstance(value, int | float) else 0

"""The interface of a format, and the helpers with which formats make turns."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import Any, Literal

from memlane_core.base.batches import batched
from memlane_core.base.json_values import Object, fields, name, string, texts_of
from memlane_core.transfer.importing.files import File
from memlane_core.transfer.importing.items import PASTED, ImportedTurn, Item, Skipped
from memlane_core.transfer.importing.records import JsonRecord
from memlane_schemas.turns import TurnRole
from memlane_schemas.unicode import normalize

NOT_SAID = Skipped("tool calls, reasoning, hidden instructions or injected context")
NO_TEXT = Skipped("a message without text")
MEDIA = Skipped("a picture, a recording, or a file whose text is not in the message")
ABANDONED = Skipped("a message on an abandoned branch")
NOTICE = Skipped("a notice from the app, or a deleted message")
UNKNOWN_SHAPE = Skipped("a record of an unknown shape")
# A pasted file may be longer than a turn, which holds this many characters of any script.
_PIECE = 250_000
_ROLES: dict[str, TurnRole] = {
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(("assistant", "ai", "bot", "model"), "assistant"),
    **dict.fromkeys(("system", "developer"), "system"),
    **dict.fromkeys(("tool", "function"), "tool"),
}


@dataclass(frozen=True)
class Format:
    """An import format. If it `recognises` one record of a file, it is given them all."""

    name: str
    title: str
    recognises: Callable[[Object], bool]
    read: Callable[[Iterator[JsonRecord], PurePosixPath], Iterator[Item]]
    owner: Callable[[Object], str] | None = None
    """Returns the user that a record belongs to, if one file can hold several people's."""
    holds: Literal["turns", "memories"] = "turns"
    opens: Callable[[File, str], bool] | None = None
    """Recognises a file by its first characters, in place of `recognises`."""
    split: Callable[[File, Callable[[int], None]], Iterator[JsonRecord]] | None = None
    """Makes records of a file that is not a list of JSON values, and reports the bytes read."""
    has_people: bool = False
    """Whether `read` may yield participants, one of whom is the owner."""
    dates: Literal["standard", "local", "local, in order"] = "standard"
    """Local dates may have the day or the month first."""
    is_graph: bool = False
    """Whether a file holds all of its source's memories, with no dates and no ids."""


def each(read: Callable[[Object], Iterator[Item]]) -> Callable[..., Iterator[Item]]:
    """Make a format's `read` from a function that reads a single record."""
    return lambda records, _: (item for record in records for item in read(fields(record.value)))


def role_of(written: object) -> TurnRole | None:
    return _ROLES.get(normalize("NFKC", string(written)).strip(" .:\t").lower())


def not_a_speaker(role: object) -> Skipped:
    """Return why a message from neither the person nor the assistant is left out."""
    if role_of(role):
        return NOT_SAID
    return Skipped("role: must be user, assistant, system or tool", name(role)[:40])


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


def no_record(_: Object) -> bool:
    return False


def latest(times: Iterable[object]) -> list[object]:
    """Narrow Unix and ISO 8601 times down to the latest of each kind, without parsing them."""
    times = list(times)
    numbers = [each for each in times if isinstance(each, int | float)]
    texts = [each for each in times if isinstance(each, str)]
    return [max(numbers, default=None), max(texts, default=None)]


def titled(title: str, text: str) -> str:
    return f"{title}\n\n{text}".strip() if text.strip() else ""


def _attachment(key: str, number: int, text: str, like: ImportedTurn) -> ImportedTurn:
    """Make a turn of what a person pasted into a message, or an assistant drafted beside one."""
    return replace(
        like,
        id=f"{key}/{number}" if key else None,
        text=text,
        tags=PASTED if like.role == "user" else (),
        rivals=(),
        alias=None,
        attached=True,
    )


def with_attachments(
    key: str,
    said: ImportedTurn | Skipped,
    texts: Sequence[str],
    with_text: Callable[[str], ImportedTurn | Skipped],
) -> Iterator[Item]:
    """Yield a message and then its attachments, of which an empty one is counted as left out.

    `with_text` reads the message as if it had the given text, since it may have none of its own.
    """
    if said != NO_TEXT or not texts:
        yield said
    if texts and isinstance(like := with_text("any"), ImportedTurn):
        pieces = [piece for text in texts for piece in batched(text, _PIECE)]
        yield from (_attachment(key, n, piece, like) for n, piece in enumerate(pieces, 1))
        yield from (MEDIA for text in texts if not text)

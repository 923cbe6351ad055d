"""The items that formats yield. Times stay as they were written, for `TimeParser` to read."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from memlane import marker
from memlane.redaction import redact
from memlane_schemas import limits
from memlane_schemas.memories import Kind
from memlane_schemas.turns import TurnRole
from memlane_schemas.unicode import well_formed
from memlane_schemas.validation.metadata import LEFT_OUT, Pairs, usable_pairs

PASTED, DOCUMENT, FICTION = ("pasted",), ("document",), ("fiction",)


@dataclass(slots=True, eq=False)
class Edition:
    """A conversation or document as one file holds it. Its turns all share this object."""

    times: Sequence[object] | None
    """The latest of these is its date. None means that the file is always up to date."""
    messages: int = 0
    """How many messages it has on all branches, which orders editions of the same time."""
    has_ids: bool = True
    """Without ids, an edited message is known by its time, and a deleted one is not noticed."""
    whole: bool = True
    """Whether all its turns could be read, so that a turn that is not among them is gone."""


@dataclass(slots=True)
class ImportedTurn:
    """A turn. Without an `id` it is named after its words and time."""

    thread: str
    role: TurnRole
    text: str
    id: str | None = None
    at: object = None
    speaker: str | None = None
    project: str | None = None
    title: str | None = None
    at_inferred: bool = False
    synthetic: bool = False
    partial: bool = False
    metadata: object = None
    tags: tuple[str, ...] = ()
    began: object = None
    """When its conversation began, in case no turn up to this one has a time."""
    original: str | None = None
    """An id that is the same in every fork that holds a copy of the message.

    If empty, `id` is used.
    """
    parent: str | None = None
    """The thread that this one was forked from."""
    rivals: Sequence["ImportedTurn"] = ()
    """The abandoned messages in its place. It supersedes one of them that was imported before."""
    alias: Callable[[str], str] | None = None
    """Takes the space, and returns the id under which the chat proxy would have
    recorded the turn.
    """
    edition: Edition | None = None
    edited: object = None
    """When its text was last changed."""
    marked_edited: bool | None = None
    """Whether it was edited, in a format that tells only this and gives its messages no ids."""
    attached: bool = False
    """It is a pasted text or a draft, which stays out if the turn before it has been erased."""


@dataclass(slots=True)
class ImportedMemory:
    """A memory. It supersedes other text with the same `key`, and links use its `handle`."""

    text: str
    kind: Kind = "fact"
    key: str | None = None
    handle: str | None = None
    at: object = None
    """When this version was written."""
    created: object = None
    """When the first version was written."""
    until: object = None
    project: str | None = None
    tags: tuple[str, ...] = ()
    metadata: object = None
    aliases: tuple[str, ...] = ()
    proposed: bool = False
    source: ImportedTurn | None = None
    dated_by_export: bool = False
    """It has no time, and is as new as the latest conversation that was exported with it."""
    speaker: str | None = None
    """Who said it, if that may be somebody other than the owner."""


class ImportedLink(NamedTuple):
    """A link between the handles of two memories, which may come later in the import."""

    source: str
    target: str
    relation: str


class Skipped(NamedTuple):
    """Why something was left out.

    Reports are grouped by `reason`, so what varies goes in `detail`.
    """

    reason: str
    detail: str = ""


class ReaderWarning(NamedTuple):
    text: str


class Participant(NamedTuple):
    """Somebody who writes in a chat between people. `is_owner` if the export says so."""

    name: str
    is_owner: bool = False


Item = ImportedTurn | ImportedMemory | ImportedLink | Skipped | ReaderWarning | Participant


class UnreadableItem(Exception):
    """Raised to skip an item. The arguments are those of `Skipped`."""


def usable_metadata(given: object, warn: Callable[[str], None]) -> Pairs:
    """Return what can be kept of a record's metadata, without lone surrogates."""
    if not given or not isinstance(given, dict):
        return {}
    kept = usable_pairs(json.loads(well_formed(json.dumps(given, ensure_ascii=False, default=str))))
    if LEFT_OUT in kept:
        warn(
            f"Some records have more than {limits.METADATA_BYTES:,} bytes of metadata. In each, "
            f"the pair {LEFT_OUT} names what did not fit."
        )
    return kept


def stored_form(text: str) -> str:
    if not (text := redact(marker.strip(well_formed(text)))).strip():
        raise UnreadableItem("nothing but text that Memlane had recalled")
    return text

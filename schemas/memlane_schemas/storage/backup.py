"""The operations with which an importer brings history in."""

from typing import Literal

from pydantic import Field

from memlane_schemas import limits
from memlane_schemas.base import Command, Model, Name, Request
from memlane_schemas.links import Edge
from memlane_schemas.memories import Assertion
from memlane_schemas.operation import Caller, Operation

IMPORT_SOURCE = "memlane-import"
"""The start of the CloudEvents source of imported turns, which are embedded after live ones."""
Novelty = Literal["new", "known", "erased"]
Candidate = tuple[Name, int, int | None, tuple[int, ...]]


class Candidates(Model):
    """Turns of one thread, without their text."""

    thread: Name
    turns: tuple[Candidate, ...] = Field(
        description="Of each: its id, its `text_hash`, its time in microseconds, and the hashes "
        "by which an erasure would know it here and in `parent`."
    )
    parent: Name | None = Field(
        default=None, description="The thread whose opening turns this one repeats."
    )
    copies: bool = Field(
        default=False, description="The same words at the same time are known in any thread."
    )


class SiftTurns(Request):
    threads: tuple[Candidates, ...] = Field(kw_only=False)


class Sifted(Model):
    threads: tuple[tuple[Novelty, ...], ...]


class Note(Assertion):
    """A memory from elsewhere. With a `key`, other text supersedes what was imported before."""

    revised: bool = Field(
        default=True, description="`valid_from` dates this version, and not just the first."
    )
    parts: int | None = Field(
        default=None,
        ge=1,
        description="The note continues under the keys `key#2` to `key#parts`, and no further.",
    )
    proposed: bool = Field(default=False, description="It waits for the owner's approval.")


class ImportNotes(Command):
    notes: tuple[Note, ...] = Field(default=(), max_length=limits.LIST_ITEMS)
    links: tuple[Edge, ...] = Field(
        default=(), max_length=limits.LIST_ITEMS, description="Between the ids of memories."
    )
    dry_run: bool = False


class Placed(Model):
    id: str
    novelty: Novelty


class NotesImported(Model):
    notes: tuple[Placed, ...]
    links: tuple[Novelty, ...]
    position: int


class BackupOperations(Caller):
    sift_turns = Operation(
        SiftTurns,
        Sifted,
        "Tell which turns are new, so that an import publishes nothing twice.",
        worker="ingest",
        owner_only=True,
        slow=True,
    )
    import_notes = Operation(
        ImportNotes,
        NotesImported,
        "Store many memories and links in one commit, leaving out those imported before.",
        worker="ingest",
        owner_only=True,
        slow=True,
    )

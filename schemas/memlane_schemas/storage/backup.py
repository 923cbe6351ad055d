"""The operations with which an importer brings history in."""

from typing import Literal

from pydantic import Field

from memlane_schemas import limits
from memlane_schemas.base import Command, Model, Name, Names, Prose, Request
from memlane_schemas.links import Edge
from memlane_schemas.memories import Assertion
from memlane_schemas.operation import Caller, Operation
from memlane_schemas.turns import TurnRole

IMPORT_SOURCE = "memlane-import"
"""The start of the CloudEvents source of imported turns, which are embedded after live ones."""
REVISION = "source_revision"
"""The metadata that dates an imported turn's source, in microseconds."""
FOLDER = "source_folder"
"""The metadata that tells apart two folders or files of the same name."""
SAID_BY_ANOTHER = "said-by-another"
"""The tag of a memory in somebody else's words, which stays out of the owner's profile."""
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
    own: tuple[int, ...] = Field(
        default=(),
        description="The places in `turns` of those to look for in other threads, where the chat "
        "proxy or an import under another name may have put the conversation.",
    )
    prompts: tuple[int, ...] = Field(
        default=(), description="The places, among `own`, of what the person typed."
    )
    answers: tuple[int, ...] = Field(
        default=(), description="The places, among `own`, of what the assistant said."
    )
    dated: bool = Field(default=False, description="Tell the thread's `revision`.")
    whole: bool = Field(default=False, description="If `dated`, tell of its other turns too.")
    by_time: bool = Field(
        default=False, description="Tell of its other turns at the times of those that are new."
    )
    after: str = Field(default="", description="Tell only of turns whose ids sort after this.")


class SiftTurns(Request):
    threads: tuple[Candidates, ...] = Field(kw_only=False)


class StoredTurn(Model):
    id: str
    role: TurnRole
    speaker: str | None = None
    said_at: int = Field(description="In microseconds.")
    text_hash: int
    revision: int = Field(description="When its text was written, in microseconds.")
    versions: int
    imported: bool = Field(description="Its latest version came from an import.")


class StoredThread(Model):
    revision: int = Field(default=0, description="That of the newest export imported into it.")
    differing: tuple[StoredTurn, ...] = Field(
        default=(), description="Its turns whose present text is not among the candidates."
    )
    more: bool = Field(default=False, description="The reply had no room for all of them.")


class Sifted(Model):
    threads: tuple[tuple[Novelty, ...], ...]
    stored: tuple[StoredThread, ...] = ()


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
    may_return: bool = Field(
        default=True, description="An earlier text of the note becomes its newest version again."
    )
    unattributed: Prose | None = Field(
        default=None,
        description="Its text without the speaker's name. If that was imported, and then erased "
        "or retracted, the note is not stored.",
    )


class ImportNotes(Command):
    notes: tuple[Note, ...] = Field(default=(), max_length=limits.LIST_ITEMS)
    links: tuple[Edge, ...] = Field(
        default=(), max_length=limits.LIST_ITEMS, description="Between the ids of memories."
    )
    withdraw: Names = Field(default=(), description="The ids of notes whose files are gone.")
    dry_run: bool = False


class Placed(Model):
    id: str
    novelty: Novelty


class NotesImported(Model):
    notes: tuple[Placed, ...]
    links: tuple[Novelty, ...]
    position: int


class ListNotes(Request):
    prefix: Name | None = Field(
        default=None,
        kw_only=False,
        description="The start of their keys. Default: those that have no key and name a source.",
    )
    after: str = Field(default="", description="The last id of the page before.")


class StoredNote(Model):
    id: str
    key: str | None
    folder: str | None = Field(description="A hash of the path that it was imported from.")
    revision: int = Field(default=0, description="When its file was modified, in microseconds.")


class StoredNotes(Model):
    notes: tuple[StoredNote, ...] = Field(description="By id. The last page is empty.")


class BackupOperations(Caller):
    sift_turns = Operation(
        SiftTurns,
        Sifted,
        "Tell which turns are new, so that an import publishes nothing twice.",
        worker="ingest",
        owner_only=True,
        slow=True,
    )
    list_notes = Operation(
        ListNotes,
        StoredNotes,
        "List the imported notes that an import of their folder may withdraw.",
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

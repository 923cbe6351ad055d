"""What earlier imports stored of notes and documents, and whether a file revises one of them."""

import re
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import PurePosixPath

from memlane import Memlane
from memlane_core.base.batches import pages
from memlane_core.transfer.importing import documents
from memlane_core.transfer.importing.files import DAMAGE, File
from memlane_core.transfer.importing.formats import markdown
from memlane_schemas import limits
from memlane_schemas.storage.backup import FOLDER, StoredNote
from memlane_schemas.turns import TurnView

_PART = re.compile(r"#\d+$")
_COMPARED_CHARACTERS = 16_000


@dataclass(frozen=True)
class FoundFile:
    """A file of this import. A note has no `kind`."""

    file: File
    place: str
    kind: documents.Kind | None

    def opening(self) -> documents.Opening:
        if self.kind:
            return documents.opening(self.file, self.kind)
        try:
            return documents.Opening(self.file.head())
        except DAMAGE:
            return documents.Opening("")


@dataclass
class StoredFile:
    """A note or a document. `folder` is None for a note from before folders were recorded."""

    place: str
    folder: str | None
    notes: list[str] = field(default_factory=list)
    """The ids of a note's parts, with the first part first."""
    found: FoundFile | None = None
    """The file, if it is this import that stores it."""


def is_revision(one: documents.Opening, other: documents.Opening) -> bool:
    """Tell whether most of the shorter text's pairs of words are in the longer one too."""
    if one.made and other.made and one.made != other.made:
        return False  # Each month's bill has nearly the same words.
    pairs = [
        set(pairwise(["", *re.findall(r"\w+", each.text[:_COMPARED_CHARACTERS].casefold())]))
        for each in (one, other)
    ]
    return 2 * len(pairs[0] & pairs[1]) > min(map(len, pairs))


async def list_notes(memlane: Memlane, prefix: str | None) -> list[StoredNote]:
    notes: list[StoredNote] = []
    while page := (await memlane.list_notes(prefix, after=notes[-1].id if notes else "")).notes:
        notes += page
    return notes


class StoredFiles:
    def __init__(self, memlane: Memlane) -> None:
        self._memlane = memlane
        self._documents: list[str] | None = None

    async def _document_places(self) -> list[str]:
        if self._documents is None:
            listing = pages(self._memlane.list_threads, source=documents.SOURCE, limit=limits.PAGE)
            threads = [each.thread async for page in listing for each in page.threads]
            self._documents = [thread.removeprefix(documents.THREAD) for thread in threads]
        return self._documents

    async def passages(self, place: str, enough: float = float("inf")) -> list[TurnView]:
        """Return the passages that have not been withdrawn, or at least the first `enough`."""
        turns: list[TurnView] = []
        cursor = None
        while len(turns) < enough:
            page = await self._memlane.read_thread(
                documents.THREAD + place, limit=int(min(enough + 20, limits.PAGE)), cursor=cursor
            )
            turns += [t for t in page.turns if not t.synthetic and FOLDER in t.metadata]
            if not (cursor := page.next):
                break
        return turns

    async def under(self, prefix: str) -> list[StoredFile]:
        files: dict[str, StoredFile] = {}
        notes = await list_notes(self._memlane, markdown.KEY + prefix)
        for note in sorted(notes, key=lambda note: note.key or ""):
            place = _PART.sub("", (note.key or "").removeprefix(markdown.KEY))
            files.setdefault(place, StoredFile(place, note.folder)).notes.append(note.id)
        for place in await self._document_places():
            if place.startswith(prefix) and (first := await self.passages(place, 1)):
                files[place] = StoredFile(place, str(first[0].metadata[FOLDER]))
        return list(files.values())

    async def opening(self, stored: StoredFile) -> documents.Opening:
        """Return the start of a file's text, without the title that the import put above it."""
        if stored.found:
            return stored.found.opening()
        if stored.notes:
            text = (await self._memlane.get_memory(stored.notes[0])).text
            return documents.Opening(text.removeprefix(f"{PurePosixPath(stored.place).stem}\n"))
        passages = await self.passages(stored.place, 1)
        text = " ".join(turn.text.partition("\n\n")[2] for turn in passages)
        return documents.Opening(text, str(passages[0].metadata.get(documents.MADE, "")))

"""Storing imported memories, and then the links between them."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from pydantic import ValidationError

from memlane import Memlane
from memlane.redaction import redact
from memlane_core.base.batches import batched
from memlane_core.base.hashing import digest
from memlane_core.transfer.importing.cutting import NOTE_BREAKS, cut
from memlane_core.transfer.importing.dates import TimeParser
from memlane_core.transfer.importing.items import (
    ImportedLink,
    ImportedMemory,
    ImportedTurn,
    Skipped,
    UnreadableItem,
    stored_form,
    usable_metadata,
)
from memlane_core.transfer.importing.report import ImportReport
from memlane_schemas import limits
from memlane_schemas.base import explain
from memlane_schemas.links import Edge
from memlane_schemas.memories import Source
from memlane_schemas.storage.backup import SAID_BY_ANOTHER, Note, Placed
from memlane_schemas.unicode import well_formed

# A longer memory would crowd everything else out of a prompt's context.
PART_CHARACTERS = 4000
_BATCH_BYTES = 400_000
_BATCH_ITEMS = 500
_KEY_CHARACTERS = limits.NAME_CHARACTERS - 40


def parts_of(text: str) -> Iterator[str]:
    """Cut a note into parts, of which the later ones repeat its first line."""
    title = text[:200].partition("\n")[0][:100]
    for number, part in enumerate(cut(text, PART_CHARACTERS, NOTE_BREAKS)):
        yield f"{title}\n\n{part}" if number else part


def _key(key: str) -> str:
    key = well_formed(key)
    return key if len(key) <= _KEY_CHARACTERS else f"{key[:_KEY_CHARACTERS]}{digest(key):x}"


def _labels(labels: tuple[str, ...]) -> tuple[str, ...]:
    fitting = (well_formed(label) for label in labels if len(label) <= limits.NAME_CHARACTERS)
    return tuple(fitting)[:100]


def _citing(note: Note, said: ImportedTurn) -> Note:
    """Add the turn as the note's source.

    Its id is final only once it is sent, and a skipped turn may have none.
    """
    with suppress(ValidationError):
        source = Source(type="turn", thread=said.thread, id=said.id)
        return note.model_copy(update={"sources": (source,)})
    return note


def _batches(notes: Iterable[Note]) -> Iterator[tuple[Note, ...]]:
    batch: list[Note] = []
    size, keys = 0, set[str | None]()
    for note in notes:
        # A commit may hold only one version of each note.
        if size > _BATCH_BYTES or len(batch) == _BATCH_ITEMS or (note.key and note.key in keys):
            yield tuple(batch)
            batch, size, keys = [], 0, set()
        batch.append(note)
        keys.add(note.key)
        size += len(note.model_dump_json().encode())
    if batch:
        yield tuple(batch)


class NoteImporter:
    def __init__(self, memlane: Memlane, report: ImportReport, dates: TimeParser) -> None:
        self._memlane, self._report, self._dates = memlane, report, dates
        self._waiting: list[tuple[Note, str | None, ImportedTurn | None]] = []
        self._ids: dict[str, str] = {}
        self._placed: set[str] = set()
        """The ids of the memories that this import has stored or found."""
        self.links: list[ImportedLink] = []

    @property
    def full(self) -> bool:
        return len(self._waiting) >= _BATCH_ITEMS

    def _notes(self, noted: ImportedMemory) -> list[Note]:
        text, key = stored_form(noted.text).strip(), noted.key and _key(noted.key)
        unattributed = text if noted.speaker and len(text) <= PART_CHARACTERS else None
        if noted.speaker:
            text = f"{well_formed(noted.speaker[:100])} said: \u201c{text}\u201d"
        texts = list(parts_of(text)) if key else [text]
        since, until = self._dates.read(noted.at or noted.created), self._dates.read(noted.until)
        if since and until and until <= since:
            raise UnreadableItem("a memory that had expired when it was written")
        return [
            Note(
                text=part,
                kind=noted.kind,
                key=key if number == 1 else f"{key}#{number}",
                parts=len(texts) if key and number == 1 else None,
                project=noted.project and well_formed(noted.project),
                valid_from=since,
                valid_to=until,
                revised=bool(noted.at),
                tags=_labels((*noted.tags, SAID_BY_ANOTHER) if noted.speaker else noted.tags),
                metadata=usable_metadata(noted.metadata, self._report.warn),
                aliases=_labels(noted.aliases),
                proposed=noted.proposed,
                may_return=not noted.dated_by_export,
                unattributed=unattributed,
            )
            for number, part in enumerate(texts, 1)
        ]

    def add(self, noted: ImportedMemory) -> None:
        try:
            first, *rest = self._notes(noted)
        except ValidationError as error:
            raise UnreadableItem(explain(error)) from None
        handle = noted.handle or first.key
        self._waiting.append((first, handle, noted.source))
        for part in rest:
            self._waiting.append((part, part.key, noted.source))
            self.links.append(ImportedLink(part.key or "", handle or "", "part_of"))

    async def preview(self, noted: Sequence[ImportedMemory]) -> dict[int, Placed]:
        """Tell what would become of each readable memory, by its place in the list."""
        notes = {}
        for place, each in enumerate(noted):
            with suppress(UnreadableItem, ValidationError):
                notes[place] = self._notes(each)[0]
        placed: list[Placed] = []
        for batch in _batches(notes.values()):
            placed += (await self._memlane.import_notes(notes=batch, dry_run=True)).notes
        return dict(zip(notes, placed, strict=True))

    async def withdraw(self, ids: Iterable[str]) -> None:
        """Retract these notes, except those that the import has found in another file."""
        gone = sorted(set(ids) - self._placed)
        self._report.withdrawn += len(gone)
        for some in batched(tuple(gone), limits.LIST_ITEMS):
            await self._memlane.import_notes(withdraw=some, dry_run=self._report.dry_run)

    async def send(self) -> None:
        waiting, self._waiting = self._waiting, []
        handles = (handle for _, handle, _ in waiting)
        for batch in _batches(_citing(note, said) if said else note for note, _, said in waiting):
            await self._store(batch, handles)

    async def _store(self, notes: tuple[Note, ...], handles: Iterator[str | None]) -> None:
        report = self._report
        stored = await self._memlane.import_notes(notes=notes, dry_run=report.dry_run)
        for note, placed in zip(notes, stored.notes, strict=True):
            handle = next(handles)
            # This happens only in a dry run.
            again = placed.novelty == "new" and placed.id in self._placed
            report.count(report.memories, "known" if again else placed.novelty)
            report.proposed += note.proposed and placed.novelty == "new" and not again
            self._placed.add(placed.id)
            if handle and placed.novelty != "erased":
                self._ids[handle] = placed.id

    def _edges(self) -> Iterator[Edge]:
        for link in dict.fromkeys(self.links):
            source, target = self._ids.get(link.source), self._ids.get(link.target)
            if not source or not target:
                ends = f"{link.source[:100]} to {link.target[:100]}"
                missing = Skipped("a link to something that is not there", redact(ends))
                self._report.skip(self._report.links, missing)
            elif source != target:
                yield Edge(source=source, target=target, relation=well_formed(link.relation[:100]))

    async def finish(self) -> None:
        await self.send()
        edges, report = tuple(dict.fromkeys(self._edges())), self._report
        for links in batched(edges, limits.LIST_ITEMS):
            stored = await self._memlane.import_notes(links=links, dry_run=report.dry_run)
            for novelty in stored.links:
                report.count(report.links, novelty)

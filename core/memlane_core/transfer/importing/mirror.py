"""Withdraws the notes and documents that an imported folder no longer holds."""

import re
from collections.abc import AsyncIterator
from datetime import timedelta
from pathlib import Path

from memlane import Memlane
from memlane_core.base.hashing import digest
from memlane_core.transfer.importing import documents
from memlane_core.transfer.importing.files import File, readable
from memlane_core.transfer.importing.formats import markdown
from memlane_core.transfer.importing.items import well_formed
from memlane_core.transfer.importing.reconcile import withdrawal
from memlane_core.transfer.importing.report import ImportReport
from memlane_schemas import limits
from memlane_schemas.storage.backup import FOLDER, StoredNote
from memlane_schemas.turns import TurnView

_PART = re.compile(r"#\d+$")


def _hash(folder: str) -> str:
    return f"{digest(well_formed(folder)) % 2**32:08x}"


def folder_hash(file: File, place: str) -> str:
    """Identify the folder that a place starts with. An archive is known by its name alone."""
    depth = place.count("/")
    if file.on_disk and depth:
        return _hash(str(readable(Path(*file.on_disk.parts[:-depth]))))
    archives = (part for part in reversed(file.path.parts) if part.lower().endswith(".zip"))
    return _hash(next(archives, file.path.parts[0]))


class Mirror:
    """Learns which files an import found, and then withdraws what came from any other.

    A place starts with the name of its folder, and two folders may have one name. So a note is
    withdrawn only if it came from this very folder, or if most of its fellows are here.
    """

    def __init__(self, memlane: Memlane, report: ImportReport, root: Path) -> None:
        self._memlane, self._report = memlane, report
        self._folders: dict[str, str] = {}
        self._found: set[str] = set()
        self._kept: set[str] = set()
        if root.is_dir() and root.name:  # Its last note may be gone.
            self._folders[f"{readable(Path(root.name))}/"] = _hash(str(readable(root)))

    def found(self, file: File, place: str) -> None:
        """Note a file, whether or not it is imported."""
        self._found.add(place)
        depth = len(file.path.parts) - 1
        if not depth or "/" not in place or file.budget.cut_off:
            return
        # Of a vault, only the subfolder that was given is mirrored.
        parts = place.split("/")
        prefix = "/".join(parts[: max(len(parts) - depth, 1)]) + "/"
        self._folders[prefix] = folder_hash(file, place)

    def keep(self, place: str) -> None:
        """What was imported from this place stays, even if the file could not be read."""
        self._kept.add(place)

    def _is_same_folder(self, places: set[str]) -> bool:
        return 2 * len(places & self._found) > len(places)

    async def _stored_notes(self, prefix: str) -> list[StoredNote]:
        notes: list[StoredNote] = []
        while True:
            page = await self._memlane.list_notes(prefix, after=notes[-1].id if notes else "")
            if not page.notes:
                return notes
            notes += page.notes

    async def _notes(self, prefix: str, folder: str, placed: set[str]) -> None:
        stored = await self._stored_notes(markdown.KEY + prefix)
        places = [_PART.sub("", note.key.removeprefix(markdown.KEY)) for note in stored]
        is_same = self._is_same_folder(set(places))
        gone = [
            note.id
            for note, place in zip(stored, places, strict=True)
            if note.id not in placed and place not in self._kept
            if note.folder == folder or is_same or place in self._found
        ]
        self._report.withdrawn += len(gone)
        for start in range(0, len(gone), limits.LIST_ITEMS):
            ids = tuple(gone[start : start + limits.LIST_ITEMS])
            await self._memlane.import_notes(withdraw=ids, dry_run=self._report.dry_run)

    async def _stored_documents(self) -> AsyncIterator[str]:
        cursor = None
        while True:
            page = await self._memlane.list_threads(
                source=documents.SOURCE, limit=limits.PAGE, cursor=cursor
            )
            for each in page.threads:
                yield each.thread.removeprefix(documents.THREAD)
            if not (cursor := page.next):
                return

    async def _passages(self, thread: str) -> list[TurnView]:
        page = await self._memlane.read_thread(thread, limit=limits.PAGE)
        turns = list(page.turns)
        while page.next:
            page = await self._memlane.read_thread(thread, limit=limits.PAGE, cursor=page.next)
            turns += page.turns
        return [turn for turn in turns if not turn.synthetic and FOLDER in turn.metadata]

    async def _documents(self, places: set[str], folder: str) -> None:
        is_same = self._is_same_folder(places)
        for thread in sorted(documents.THREAD + place for place in places - self._kept):
            gone = [
                withdrawal(turn.id, turn.role, turn.at + timedelta(microseconds=1))
                for turn in await self._passages(thread)
                if is_same or turn.metadata[FOLDER] == folder
            ]
            self._report.withdrawn += len(gone)
            if gone and not self._report.dry_run:
                await self._memlane.record(thread, gone, source=documents.SOURCE)

    async def withdraw(self, placed: set[str]) -> None:
        """`placed` has the ids of the notes that the import stored or knew."""
        stored = [place async for place in self._stored_documents()] if self._folders else []
        for prefix, folder in self._folders.items():
            if len(prefix) < limits.NAME_CHARACTERS // 2:
                await self._notes(well_formed(prefix), folder, placed)
                await self._documents({each for each in stored if each.startswith(prefix)}, folder)

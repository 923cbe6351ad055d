"""Tells files of the same name apart, and withdraws what an imported folder no longer holds.

A file's place is the name of its folder and its path in there, so that it stays the same when the
folder is moved or zipped. But two folders may have one name. So what is stored also names its
folder by a hash of the whole path, and a folder at another path is the same one only if it holds
revisions of most of the stored files. A file whose place another's has taken gets `PLACE~2`.
"""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import timedelta
from itertools import count
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from memlane import Memlane
from memlane_core.base.hashing import digest
from memlane_core.transfer.importing import documents
from memlane_core.transfer.importing.files import File, readable
from memlane_core.transfer.importing.reconcile import withdrawal
from memlane_core.transfer.importing.report import ImportReport
from memlane_core.transfer.importing.stored_files import (
    FoundFile,
    StoredFile,
    StoredFiles,
    is_revision,
)
from memlane_schemas import limits
from memlane_schemas.unicode import well_formed

_NUMBER = re.compile(r"~\d+$")
_FILES_TO_COMPARE = 15


def path_hash(path: PurePosixPath) -> str:
    return f"{digest(well_formed(str(path))) % 2**32:08x}"


def _name(place: str) -> str:
    return _NUMBER.sub("", place).rpartition("/")[2]


class Destination(NamedTuple):
    """The place under which a file is stored, and the folder that it is recorded to be from."""

    place: str
    folder: str


@dataclass
class _Source:
    """A folder of this import, or a file that was given by itself."""

    prefix: str
    folder: str
    is_folder: bool = True
    is_whole: bool = True
    files: list[FoundFile] = field(default_factory=list)
    own: list[StoredFile] = field(default_factory=list)
    """What earlier imports stored of it."""


class Mirror:
    def __init__(self, memlane: Memlane, report: ImportReport, root: Path) -> None:
        self._memlane, self._report, self._above = memlane, report, readable(root.parent)
        self._stored = StoredFiles(memlane)
        self._sources: dict[tuple[str, str], _Source] = {}
        self._taken: dict[str, StoredFile] = {}
        self._destinations: dict[PurePosixPath, Destination] = {}
        self._kept: set[PurePosixPath] = set()
        if root.is_dir() and root.name:  # Its last note may be gone.
            self._source(f"{readable(Path(root.name))}/", path_hash(readable(root)))

    def _source(self, prefix: str, folder: str) -> _Source:
        return self._sources.setdefault((prefix, folder), _Source(well_formed(prefix), folder))

    def found(
        self, file: File, place: str, kind: documents.Kind | None = None, *, is_kept: bool = False
    ) -> None:
        """Note a file, whether or not it is imported. `is_kept` if it could not be read."""
        parts, depth = place.split("/"), len(file.path.parts) - 1
        folder = path_hash(PurePosixPath(*(self._above / file.path).parts[: 1 - len(parts)]))
        self._destinations[file.path] = Destination(place, folder)
        self._kept |= {file.path} if is_kept else set()
        # Of a vault, only the subfolder that was given is mirrored.
        prefix = "/".join(parts[: max(len(parts) - depth, 1)]) + "/" if depth else place
        if len(parts) > 1 and len(prefix) < limits.NAME_CHARACTERS - 50:
            source = self._source(prefix, folder)
            source.is_folder, source.is_whole = bool(depth), not file.budget.cut_off
            source.files.append(FoundFile(file, place, kind))

    def destination(self, file: File) -> Destination:
        return self._destinations[file.path]

    def keep(self, file: File) -> None:
        """Keep what was imported from this file before, even if it cannot be read now."""
        self._kept.add(file.path)

    async def _revises(self, found: FoundFile, stored: StoredFile) -> bool:
        return is_revision(found.opening(), await self._stored.opening(stored))

    async def _has_moved_here(self, stored: list[StoredFile], source: _Source) -> bool:
        """Tell whether the folder holds revisions of most of these files, judging by a sample."""
        by_name = {_name(each.place): each for each in source.files}
        by_place = {each.place: each for each in source.files}
        pairs = [
            (by_place.get(_NUMBER.sub("", each.place)) or by_name[_name(each.place)], each)
            for each in stored
            if _name(each.place) in by_name
        ]
        if 2 * len(pairs) <= len(stored):
            return False
        sample = pairs[:: -(len(pairs) // -_FILES_TO_COMPARE)]
        revised = sum([await self._revises(*pair) for pair in sample])
        return 2 * revised * len(pairs) > len(stored) * len(sample)

    async def _own_folders(self, source: _Source, stored: list[StoredFile]) -> list[str | None]:
        """Return the hashes under which this folder was imported, here or at another path."""
        by_folder: defaultdict[str | None, list[StoredFile]] = defaultdict(list)
        for each in stored:
            by_folder[each.folder].append(each)
        own: list[str | None] = [source.folder] if by_folder.pop(source.folder, None) else []
        for folder, files in by_folder.items():
            # A folder that is known at this path is not also a copy of its neighbour.
            may_have_moved = source.is_folder and (folder is None or source.folder not in own)
            if may_have_moved and await self._has_moved_here(files, source):
                own.append(folder)
        return own

    async def _earlier(
        self, found: FoundFile, source: _Source, namesakes: list[StoredFile], own: list[str | None]
    ) -> StoredFile | None:
        """Find the stored version of a file."""
        # A download often gets the very path of an unrelated document.
        if source.is_folder or not found.kind:
            for stored in namesakes:
                if stored.folder is None or stored.folder in own:
                    return stored
        for stored in () if source.is_folder else namesakes:
            if await self._revises(found, stored):
                return stored
        return None

    async def _settle(self, source: _Source) -> None:
        for each in await self._stored.under(source.prefix):
            self._taken.setdefault(each.place, each)
        stored = [each for place, each in self._taken.items() if place.startswith(source.prefix)]
        own = await self._own_folders(source, stored)
        source.own = [each for each in stored if each.folder in own]
        namesakes: defaultdict[str, list[StoredFile]] = defaultdict(list)
        for each in sorted(stored, key=lambda each: each.place):
            namesakes[_NUMBER.sub("", each.place)].append(each)
        for found in source.files:
            folder = next(filter(None, own), source.folder)
            if earlier := await self._earlier(found, source, namesakes[found.place], own):
                place, folder = earlier.place, earlier.folder or folder
            else:
                numbered = (f"{found.place}~{n}" if n > 1 else found.place for n in count(1))
                place = next(each for each in numbered if each not in self._taken)
                self._taken[place] = StoredFile(place, folder, found=found)
            self._destinations[found.file.path] = Destination(place, folder)

    async def settle(self) -> None:
        """Give each file that was found its destination."""
        for source in self._sources.values():
            await self._settle(source)

    async def _withdraw_document(self, place: str) -> None:
        gone = [
            withdrawal(turn.id, turn.role, turn.at + timedelta(microseconds=1))
            for turn in await self._stored.passages(place)
        ]
        self._report.withdrawn += len(gone)
        if gone and not self._report.dry_run:
            await self._memlane.record(documents.THREAD + place, gone, source=documents.SOURCE)

    async def withdraw(self) -> list[str]:
        """Withdraw the documents that are gone, and return the ids of the notes that are."""
        kept = {self._destinations[path].place for path in self._kept}
        gone = {
            stored.place: stored
            for source in self._sources.values()
            if source.is_folder and source.is_whole
            for stored in source.own
            if stored.place not in kept and not stored.found
        }
        for stored in gone.values():
            if not stored.notes:
                await self._withdraw_document(stored.place)
        return [note for stored in gone.values() for note in stored.notes]

"""Runs one import of a file, folder or archive, and returns its report."""

import asyncio
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import tzinfo
from pathlib import Path
from typing import NamedTuple

from dateutil import tz

from memlane import InvalidRequest, Memlane, spaces
from memlane_core.base.times import micros, now
from memlane_core.log.stream import Log
from memlane_core.transfer.importing import documents, graphs, reading, survey
from memlane_core.transfer.importing.dates import TimeParser
from memlane_core.transfer.importing.files import DAMAGE, VAULT_SETTINGS, File, files_in, readable
from memlane_core.transfer.importing.formats import markdown, mem0, sillytavern
from memlane_core.transfer.importing.formats.obsidian import TEMPLATE, VaultSettings
from memlane_core.transfer.importing.formats.shapes import Format
from memlane_core.transfer.importing.items import (
    ImportedLink,
    ImportedMemory,
    ImportedTurn,
    Item,
    ReaderWarning,
    Skipped,
    UnreadableItem,
)
from memlane_core.transfer.importing.mirror import Mirror, path_hash
from memlane_core.transfer.importing.notes import NoteImporter
from memlane_core.transfer.importing.reading import SourceFile
from memlane_core.transfer.importing.records import UNREAD_REST
from memlane_core.transfer.importing.report import OUTDATED, ImportReport
from memlane_core.transfer.importing.restore import restore
from memlane_core.transfer.importing.stored_files import list_notes
from memlane_core.transfer.importing.turns import TurnImporter
from memlane_schemas.limits import NAME_CHARACTERS
from memlane_schemas.storage.backup import FOLDER, IMPORT_SOURCE, REVISION, Placed
from memlane_schemas.unicode import well_formed

_ITEMS_BETWEEN_PAUSES = 32


@dataclass(frozen=True)
class ImportOptions:
    dry_run: bool = False
    every_space: bool = False
    """Whether an export goes back into the spaces that it came from, instead of the client's."""
    user: str | None = None
    zone: tzinfo | None = None
    day_first: bool | None = None
    export_jobs: bool = True
    """Whether a backup may bring jobs that write to a folder of the host."""
    owner_name: str | None = None
    """The speaker who is the owner in a chat between people."""
    newer: bool | None = None
    """Whether an MCP memory file is newer than the copy that was imported before."""


class _Planned(NamedTuple):
    """A file and how to read it. A Markdown note has no `form`."""

    file: File
    form: Format | documents.Kind | None
    day_first: bool | None = None


def _reading_order(files: list[_Planned]) -> list[_Planned]:
    # Of several dated backups the latest comes first, since it knows what has been erased.
    exports = [each for each in reversed(files) if each.form is reading.EXPORT]
    rest = (each for each in files if each.form is not reading.EXPORT)
    return exports + sorted(
        rest, key=lambda each: each.form is sillytavern.FORMAT and sillytavern.is_branch(each.file)
    )


class _Import:
    def __init__(
        self, memlane: Memlane, options: ImportOptions, root: Path, files: list[File]
    ) -> None:
        self.report = ImportReport(dry_run=options.dry_run)
        self._progress = memlane.progress or (lambda *_: None)
        self._memlane = memlane = memlane.using()
        memlane.progress = None  # Progress follows the reading of the files, and not each request.
        self._settings = VaultSettings([file for file in files if _is_settings(file)])
        self._options, self._files = options, [file for file in files if not _is_settings(file)]
        self._dates = TimeParser(options.zone or tz.tzlocal(), options.day_first)
        self._turns = TurnImporter(memlane, self.report, self._dates)
        self._notes = NoteImporter(memlane, self.report, self._dates)
        self._vault = markdown.Vault(self._files)
        self._mirror = Mirror(memlane, self.report, root)
        self._above = readable(root.parent)
        self._deleted: set[str] = set()
        self._owner = survey.Owner()
        self._done = self._total = 0

    def _recognise(self, file: File) -> Format | documents.Kind | Skipped | None:
        # A file that is given by itself is wanted, whatever the vault's settings say.
        left_out = self._settings.leaves_out(file) if len(file.path.parts) > 1 else None
        form = left_out or (None if markdown.is_note(file) else reading.recognise(file))
        if not isinstance(form, Format | Skipped):
            self._mirror.found(file, self._vault.place(file), form)
        elif isinstance(form, Skipped) and (left_out or form.reason == UNREAD_REST):
            self._mirror.found(file, self._vault.place(file), is_kept=not left_out)
        return form

    async def _survey(self) -> list[_Planned]:
        """Recognise the files, and raise whatever must be asked before anything is written."""
        options, planned, findings = self._options, [], []
        for number, file in enumerate(self._files):
            self._progress("Recognising files", number, len(self._files))
            form, day_first = self._recognise(file), None
            if file.budget.cut_off:
                self.report.mark_incomplete(file.budget.name)
            if isinstance(form, Skipped):
                SourceFile(file, self.report).skip(form)
                continue
            if isinstance(form, Format):
                if options.user is None:
                    reading.check_one_user(file, form)
                findings.append(survey.examine(file, form))
                day_first = survey.day_first(findings[-1], form, options.day_first)
            title = form.title if isinstance(form, Format) else form[0] if form else markdown.TITLE
            self.report.recognise(title)
            self._total += file.size
            planned.append(_Planned(file, form, day_first))
            await asyncio.sleep(0)
        await self._settle_owner(findings, planned)
        await self._mirror.settle()
        return _reading_order(planned)

    async def _settle_owner(
        self, findings: list[survey.FileSurvey], planned: list[_Planned]
    ) -> None:
        given, has_people = self._options.owner_name, any(each.people for each in findings)
        if not (given or has_people or any(each.form is mem0.FORMAT for each in planned)):
            return
        configured = (await self._memlane.describe()).owner_name
        self._owner = owner = survey.find_owner(findings, configured, given)
        if owner.name != configured and not self.report.dry_run:
            await self._memlane.configure(owner_name=well_formed(owner.name[:NAME_CHARACTERS]))
        if has_people and owner.written_as:
            self.report.warn(
                f"You are {owner.name} in these chats, so only those messages enter your profile. "
                "If that is wrong, import again with --owner-name, or change your name in the "
                "web page's Settings."
            )

    def _on_read(self, count: int) -> None:
        so_far = self.report.so_far()
        step = f"Importing: {so_far}" if so_far else "Importing"
        self._progress(step, self._done + count, self._total)

    def _note_or_document(self, file: File, kind: documents.Kind | None) -> Iterator[Item]:
        place, folder = self._mirror.destination(file)
        items: Iterable[Item]
        try:
            if kind:
                items = documents.read(file, kind, place, folder)
            else:
                items = list(self._vault.read(file, place))
        except DAMAGE as error:
            items = [reading.unreadable(error)]
        for item in items:
            if item not in (markdown.EMPTY, TEMPLATE):
                self._mirror.keep(file)
            if isinstance(item, ImportedMemory):
                item.metadata = {FOLDER: folder}
            yield item

    async def _graph(self, source: SourceFile, form: Format) -> Iterable[Item]:
        """Leave out what an older copy of a graph adds, and note what a newer one has deleted."""
        skipped = self.report.memories.skipped
        items, file = list(source.items(form, None)), source.file
        source.record = None
        memories = [item for item in items if isinstance(item, ImportedMemory)]
        newer, stored = self._options.newer, await list_notes(self._memlane, None)
        modified = micros(now()) if newer else int(file.modified * 1e6)

        async def preview(revision: int) -> dict[int, Placed]:
            for memory in memories:
                memory.metadata = {REVISION: revision}
            return await self._notes.preview(memories)

        # A withdrawn memory is known to a file from before its withdrawal, and new to a later one.
        if_ancient, placed = await preview(1), await preview(modified)
        returning = sum(each != if_ancient[place] for place, each in placed.items())
        ids, path = {each.id for each in placed.values()}, path_hash(self._above / file.path)
        copy = graphs.GraphFile(file.path.name, path, modified, ids, returning)
        verdict = graphs.compare(copy, stored, newer)
        if skipped == self.report.memories.skipped:  # A damaged line is not a deletion.
            self._deleted |= verdict.deleted
        for memory in memories:
            memory.metadata = {FOLDER: verdict.source, REVISION: modified}
        if not verdict.is_older:
            return items
        new = {place for place, each in placed.items() if each.novelty == "new"}
        return [OUTDATED if place in new else each for place, each in enumerate(memories)]

    async def _take(self, item: Item, origin: str) -> None:
        match item:
            case ImportedTurn():
                if self._owner.is_called(item.speaker):
                    item.speaker = self._owner.name
                await self._turns.make_room(item)
                self._turns.add(item, origin)
            case ImportedMemory():
                if self._owner.is_called(item.speaker):
                    item.speaker = None
                if item.dated_by_export:
                    item.at = self._turns.newest
                self._notes.add(item)
            case ImportedLink():
                self._notes.links.append(item)
            case ReaderWarning():
                self.report.warn(item.text)

    async def _send_notes(self) -> None:
        await self._turns.finish()  # A note may name one of these turns as its source.
        await self._notes.send()

    async def _read(self, source: SourceFile, form: Format | documents.Kind | None) -> None:
        if isinstance(form, Format):
            source.counts = getattr(self.report, form.holds)
            items, origin = source.items(form, self._options.user), f"{IMPORT_SOURCE}/{form.name}"
            if form.is_graph:
                await self._send_notes()  # Another copy may have come earlier in this import.
                items = iter(await self._graph(source, form))
        else:
            source.counts = self.report.turns if form else self.report.memories
            items, origin = self._note_or_document(source.file, form), documents.SOURCE
        self._turns.begin_file()
        for number, item in enumerate(items):
            if self._notes.full and not self._turns.may_continue(item):
                await self._send_notes()
            try:
                source.skip(item) if isinstance(item, Skipped) else await self._take(item, origin)
            except UnreadableItem as problem:
                source.skip(Skipped(*problem.args))
            if not number % _ITEMS_BETWEEN_PAUSES:
                await asyncio.sleep(0)  # This lets the batch that is being published make progress.

    async def run(self) -> None:
        try:
            export = None
            for file, form, day_first in await self._survey():
                if export != (export := file.path.parent):
                    self._turns.newest = None
                self._dates.day_first = day_first
                source = SourceFile(file, self.report, self.report.events, self._on_read)
                if form is reading.EXPORT:
                    options = self._options
                    await restore(self._memlane, source, options.every_space, options.export_jobs)
                else:
                    await self._read(source, form)
                self._done += file.size
                self._on_read(0)
            await self._turns.finish()
        finally:
            self._turns.close()
        self._notes.links += self._vault.links()
        await self._notes.finish()
        # A folder without a single file is more likely an unmounted drive than an emptied vault.
        if self._files:
            await self._notes.withdraw([*self._deleted, *await self._mirror.withdraw()])
        self._on_read(0)
        if self._dates.zoneless and not self._options.zone:
            self.report.warn(
                "Some times name no time zone, and were read as this machine's; see --timezone."
            )


def _is_settings(file: File) -> bool:
    return not file.on_disk and VAULT_SETTINGS in file.path.parts


async def import_path(
    memlane: Memlane, path: Path, options: ImportOptions | None = None
) -> ImportReport:
    spaces.checked(memlane.space)
    with files_in(path) as files:
        job = _Import(memlane, options or ImportOptions(), path.expanduser().resolve(), files)
        await job.run()
    reasons = job.report.reasons()
    if not job.report.found_anything:
        cause = "Skipped " + "; ".join(reasons[:5]) if reasons else "It holds no messages or notes"
        unknown = any(each.reason == reading.UNKNOWN for each in job.report.skipped)
        formats = f" Memlane reads {reading.known_formats()}." if unknown else ""
        raise InvalidRequest(f"Nothing to import in {path}. {cause}.{formats}")
    job.report.position = await (await Log.open(memlane.connection)).head()
    return job.report

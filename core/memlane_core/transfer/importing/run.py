"""Runs one import of a file, folder or archive, and returns its report."""

import asyncio
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import tzinfo
from pathlib import Path

from dateutil import tz

from memlane import InvalidRequest, Memlane, spaces
from memlane_core.log.stream import Log
from memlane_core.transfer.importing import reading
from memlane_core.transfer.importing.dates import TimeParser
from memlane_core.transfer.importing.files import DAMAGE, File, files_in
from memlane_core.transfer.importing.formats import markdown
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
from memlane_core.transfer.importing.notes import NoteImporter
from memlane_core.transfer.importing.reading import SourceFile
from memlane_core.transfer.importing.report import ImportReport
from memlane_core.transfer.importing.restore import restore
from memlane_core.transfer.importing.turns import TurnImporter
from memlane_schemas.storage.backup import IMPORT_SOURCE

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


class _Import:
    def __init__(self, memlane: Memlane, options: ImportOptions, files: list[File]) -> None:
        self.report = ImportReport(dry_run=options.dry_run)
        self._progress = memlane.progress or (lambda *_: None)
        self._memlane = memlane = memlane.using()
        memlane.progress = None  # Progress follows the reading of the files, and not each request.
        self._options, self._files = options, files
        self._dates = TimeParser(options.zone or tz.tzlocal(), options.day_first)
        self._turns = TurnImporter(memlane, self.report, self._dates)
        self._notes = NoteImporter(memlane, self.report, self._dates)
        self._vault = markdown.Vault(files)
        self._done, self._total = 0, sum(file.size for file in files)

    async def _survey(self) -> list[tuple[File, Format | None]]:
        """Return each readable file with its format, which is None for a Markdown note."""
        known: list[tuple[File, Format | None]] = []
        for number, file in enumerate(self._files):
            self._progress("Recognising files", number, len(self._files))
            form = None if markdown.is_note(file) else reading.recognise(file)
            if isinstance(form, Skipped):
                self.report.skip(None, form, str(file.path))
                self._total -= file.size
                continue
            if form and self._options.user is None:
                reading.check_one_user(file, form)
            self.report.recognise(form.title if form else markdown.TITLE)
            known.append((file, form))
            await asyncio.sleep(0)
        return known

    def _on_read(self, count: int) -> None:
        self._progress("Importing", self._done + count, self._total)

    def _note(self, source: SourceFile) -> Iterator[Item]:
        try:
            yield from self._vault.read(source.file)
        except DAMAGE as error:
            yield reading.unreadable(error)

    def _take(self, item: Item, origin: str) -> None:
        match item:
            case ImportedTurn():
                self._turns.add(item, origin)
            case ImportedMemory():
                self._notes.add(item)
            case ImportedLink():
                self._notes.links.append(item)
            case ReaderWarning():
                self.report.warn(item.text)

    async def _read(self, source: SourceFile, form: Format | None) -> None:
        source.counts = getattr(self.report, form.holds if form else "memories")
        items = source.items(form, self._options.user) if form else self._note(source)
        origin = f"{IMPORT_SOURCE}/{form.name}" if form else IMPORT_SOURCE
        self._turns.begin_file()
        for number, item in enumerate(items):
            try:
                source.skip(item) if isinstance(item, Skipped) else self._take(item, origin)
            except UnreadableItem as problem:
                source.skip(Skipped(*problem.args))
            if self._notes.full:
                await self._turns.finish()  # A note may name one of these turns as its source.
                await self._notes.send()
            elif self._turns.full:
                await self._turns.send()
            elif not number % _ITEMS_BETWEEN_PAUSES:
                await asyncio.sleep(0)  # This lets the batch that is being published make progress.

    async def run(self) -> None:
        files = await self._survey()
        # Of several dated backups the latest comes first, since it knows what has been erased.
        exports = [pair for pair in reversed(files) if pair[1] is reading.EXPORT]
        try:
            for file, form in exports + [pair for pair in files if pair[1] is not reading.EXPORT]:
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
        if self._dates.zoneless and not self._options.zone:
            self.report.warn(
                "Some times name no time zone, and were read as this machine's; see --timezone."
            )


async def import_path(
    memlane: Memlane, path: Path, options: ImportOptions | None = None
) -> ImportReport:
    spaces.checked(memlane.space)
    with files_in(path) as files:
        job = _Import(memlane, options or ImportOptions(), files)
        await job.run()
    reasons = job.report.reasons()
    if not job.report.found_anything:
        cause = "Skipped " + "; ".join(reasons[:5]) if reasons else "It holds no messages or notes"
        raise InvalidRequest(f"Nothing to import in {path}. {cause}.")
    job.report.position = await (await Log.open(memlane.connection)).head()
    return job.report

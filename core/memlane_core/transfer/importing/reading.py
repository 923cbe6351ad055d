"""Recognising each file by its content, and reading it with its format."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice

from memlane_core.transfer.exporting import lines
from memlane_core.transfer.importing.files import DAMAGE, File
from memlane_core.transfer.importing.formats import FORMATS
from memlane_core.transfer.importing.formats.shapes import Format, fields, objects
from memlane_core.transfer.importing.items import Item, Skipped
from memlane_core.transfer.importing.records import JsonRecord, records
from memlane_core.transfer.importing.report import Counts, ImportReport
from memlane_core.transfer.questions import EVERYONE, Choice, NeedsAnswer, Question

# A transcript can open with hundreds of records that are not messages.
_RECORDS_TO_RECOGNISE = 2000
_DAMAGED_TO_GIVE_UP = 100
_UNKNOWN = "a file of no known format"
_NOT_TEXT = Skipped(_UNKNOWN, "it is not JSON, a zip or Markdown")

EXPORT = Format("export", "a Memlane export", lines.is_line, lambda *_: iter(()))


def unreadable(error: Exception) -> Skipped:
    return Skipped("a file that cannot be read to its end", str(error)[:200])


def _why_not(file: File, sound: list[list[str]], damaged: list[JsonRecord]) -> Skipped:
    if file.path.name.startswith("manifest") and sound:
        return Skipped("a list of downloads; download the zips that it names, and import those")
    if sound:
        return Skipped(_UNKNOWN, f"its first record has the fields {', '.join(sound[0]) or 'none'}")
    if not damaged:
        return Skipped("a file without records")
    damage = damaged[0].value
    assert isinstance(damage, Skipped)
    if damage.detail.startswith("a record starts"):
        return _NOT_TEXT
    return Skipped(damage.reason, ": ".join(filter(None, (damaged[0].where, damage.detail))))


def recognise(file: File) -> Format | Skipped:
    sound: list[list[str]] = []
    damaged: list[JsonRecord] = []
    try:
        with file.text() as stream:
            for record in islice(records(stream), _RECORDS_TO_RECOGNISE):
                if isinstance(record.value, Skipped):
                    damaged.append(record)
                    if len(damaged) == _DAMAGED_TO_GIVE_UP:
                        break
                    continue
                value = next(iter(objects(record.value)), fields(record.value))
                for candidate in (EXPORT, *FORMATS):
                    if candidate.recognises(value):
                        return candidate
                sound = sound or [[key[:40] for key in islice(value, 10)]]
    except UnicodeError:
        return _NOT_TEXT
    except DAMAGE as error:
        return unreadable(error)
    return _why_not(file, sound, damaged)


@dataclass
class SourceFile:
    """One file being read. `where` names the record that was read last."""

    file: File
    report: ImportReport
    counts: Counts | None = None
    on_read: Callable[[int], None] = lambda _: None
    record: JsonRecord | None = None

    @property
    def where(self) -> str:
        return f"{self.file.path}, {self.record.where}" if self.record else str(self.file.path)

    def skip(self, skipped: Skipped) -> None:
        self.report.skip(self.counts, skipped, self.where)

    def records(self) -> Iterator[JsonRecord]:
        """Yield the valid records, and report the damaged ones."""
        try:
            with self.file.text(self.on_read) as stream:
                for self.record in records(stream):
                    if isinstance(self.record.value, Skipped):
                        self.skip(self.record.value)
                    else:
                        yield self.record
        except DAMAGE as error:
            self.skip(unreadable(error))

    def items(self, form: Format, user: str | None) -> Iterator[Item]:
        def wanted(record: JsonRecord) -> bool:
            owner = form.owner(fields(record.value)) if form.owner else ""
            if owner and user not in (None, EVERYONE, owner):
                self.skip(Skipped("another user's"))
                return False
            return True

        return form.read(filter(wanted, self.records()), self.file.path)


def values_in(file: File, of: Callable[[dict[str, object]], str]) -> set[str]:
    """Collect a value from every record, for checks that must come before anything is written."""
    return {of(fields(record.value)) for record in SourceFile(file, ImportReport()).records()} - {
        ""
    }


def check_one_user(file: File, form: Format) -> None:
    if form.owner and len(users := sorted(values_in(file, form.owner))) > 1:
        text = (
            f"{file.path} holds {len(users)} users' data ({', '.join(users[:10])}), and a space is "
            "one person's."
        )
        choices = (*(Choice(user, user) for user in users[:100]), Choice(EVERYONE, "Everyone"))
        raise NeedsAnswer(Question("user", text, choices))

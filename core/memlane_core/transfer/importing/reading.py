"""Recognising each file by its content, and reading it with its format."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice

from memlane_core.base.json_values import fields, objects
from memlane_core.transfer import export_lines
from memlane_core.transfer.importing import documents
from memlane_core.transfer.importing.files import DAMAGE, UPLOAD, File
from memlane_core.transfer.importing.formats import FORMATS, markdown
from memlane_core.transfer.importing.formats.shapes import Format
from memlane_core.transfer.importing.items import ImportedMemory, ImportedTurn, Item, Skipped
from memlane_core.transfer.importing.records import UNREAD_REST, JsonRecord, records
from memlane_core.transfer.importing.report import CUT_OFF, Counts, ImportReport
from memlane_core.transfer.questions import EVERYONE, Choice, ImportQuestion, NeedsAnswer

# A transcript can open with hundreds of records that are not messages.
_RECORDS_TO_RECOGNISE = 2000
_DAMAGED_TO_GIVE_UP = 100
UNKNOWN = "a file of no known format"
_NOT_JSON = Skipped(UNKNOWN)
_ATTACHED = Skipped("an attachment that is not a document")
# ChatGPT and Claude.ai put these beside the conversations in their exports.
_ACCOUNT_FILES = (
    "user.json",
    "users.json",
    "user_settings.json",
    "message_feedback.json",
    "shared_conversations.json",
)
_ADVICE = {
    **dict.fromkeys((".xlsx", ".xls", ".ods", ".numbers"), "save it as CSV"),
    **dict.fromkeys((".doc", ".odt", ".rtf", ".pages"), "save it as .docx or PDF"),
    **dict.fromkeys((".tgz", ".tar", ".7z", ".rar"), "unpack it first"),
    **dict.fromkeys((".csv", ".tsv"), "it needs a header row with `text`, and `role` or `speaker`"),
}

EXPORT = Format("export", "a Memlane export", export_lines.is_line, lambda *_: iter(()))


def unreadable(error: Exception) -> Skipped:
    return Skipped(UNREAD_REST, str(error)[:200])


def _why_not(file: File, sound: list[list[str]], damaged: list[JsonRecord]) -> Skipped:
    if file.path.name.startswith("manifest") and sound:
        return Skipped("a list of downloads; download the zips that it names, and import those")
    if len(file.path.parts) > 1 and file.path.name in _ACCOUNT_FILES:
        return Skipped("a file about the account, which holds no conversations")
    if sound:
        return Skipped(UNKNOWN, f"its first record has the fields {', '.join(sound[0]) or 'none'}")
    if not damaged:
        return Skipped("a file without records")
    damage = damaged[0].value
    assert isinstance(damage, Skipped)
    if damage.detail.startswith("a record starts"):
        return _NOT_JSON
    return Skipped(damage.reason, ": ".join(filter(None, (damaged[0].where, damage.detail))))


def known_formats() -> str:
    titles = dict.fromkeys(form.title for form in FORMATS)
    return ", ".join([*titles, markdown.TITLE, *documents.TITLES, f"and {EXPORT.title}"])


def recognise(file: File) -> Format | documents.Kind | Skipped:
    try:
        head = file.head()
    except UnicodeError:
        head = ""
    except DAMAGE as error:
        return unreadable(error)
    try:
        # What was attached to a chat is not the owner's history, even if it looks like an export.
        if UPLOAD.match(file.path.name) and len(file.path.parts) > 1:
            return documents.kind_of(file, head) or _ATTACHED
        if found := next((f for f in FORMATS if f.opens and f.opens(file, head)), None):
            return found
        document = documents.kind_of(file, head)
    except DAMAGE as error:
        return unreadable(error)
    if document and not head.lstrip().startswith(("{", "[")):
        return document
    if isinstance(form := _json_format(file), Format):
        return form
    advice = _ADVICE.get(file.path.suffix.lower())
    return document or (Skipped(UNKNOWN, advice) if advice else form)


def _json_format(file: File) -> Format | Skipped:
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
        return _NOT_JSON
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
        if skipped.reason == UNREAD_REST or skipped.detail == CUT_OFF:
            self.report.mark_incomplete(self.file.path)

    def records(self, form: Format | None = None) -> Iterator[JsonRecord]:
        """Yield the valid records, and report the damaged ones."""
        split = (form and form.split) or _json_records
        try:
            for record in split(self.file, self.on_read):
                self.record = record
                if isinstance(self.record.value, Skipped):
                    self.skip(self.record.value)
                else:
                    yield self.record
        except DAMAGE as error:
            self.skip(unreadable(error))

    def items(self, form: Format, user: str | None) -> Iterator[Item]:
        current = ""

        def wanted(record: JsonRecord) -> bool:
            nonlocal current
            current = form.owner(fields(record.value)) if form.owner else ""
            if current and user not in (None, EVERYONE, current):
                self.skip(Skipped("another user's"))
                return False
            return True

        # Where several users share a space, none of them may pass for its owner unnamed.
        is_shared = user == EVERYONE and form.owner and len(values_in(self.file, form.owner)) > 1
        for item in form.read(filter(wanted, self.records(form)), self.file.path):
            is_prompt = isinstance(item, ImportedTurn) and item.role == "user"
            if is_shared and isinstance(item, ImportedTurn | ImportedMemory):
                item.speaker = item.speaker or (
                    current if is_prompt or form.holds == "memories" else None
                )
            yield item


def _json_records(file: File, on_read: Callable[[int], None]) -> Iterator[JsonRecord]:
    with file.text(on_read) as stream:
        yield from records(stream)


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
        raise NeedsAnswer(ImportQuestion("user", text, choices))

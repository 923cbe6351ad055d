"""Settles, before anything is written, how dates are ordered and who the owner is."""

from collections import Counter
from dataclasses import dataclass, field
from itertools import islice

from memlane_core.base.hashing import canonical_text
from memlane_core.transfer.importing.dates import (
    DayAndMonth,
    day_and_month,
    likely_order,
    proven_order,
)
from memlane_core.transfer.importing.files import File
from memlane_core.transfer.importing.formats.shapes import Format
from memlane_core.transfer.importing.items import ImportedTurn, Participant
from memlane_core.transfer.importing.reading import SourceFile
from memlane_core.transfer.importing.report import ImportReport
from memlane_core.transfer.questions import NOBODY, Choice, ImportQuestion, NeedsAnswer
from memlane_schemas.unicode import well_formed

_TURNS_TO_SAMPLE = 200
_CHOICES = 30


@dataclass
class FileSurvey:
    file: File
    dates: list[DayAndMonth] = field(default_factory=list)
    """Each date that has its year last, without immediate repeats."""
    people: Counter[str] = field(default_factory=Counter)
    """How many messages each person has written."""
    owners: set[str] = field(default_factory=set)


def examine(file: File, form: Format) -> FileSurvey:
    found = FileSurvey(file)
    if form.dates == "standard" and not form.has_people:
        return found
    items = SourceFile(file, ImportReport()).items(form, None)
    for number, item in enumerate(items):
        if isinstance(item, Participant):
            found.people[item.name] += 0
            found.owners |= {item.name} if item.is_owner else set()
        elif isinstance(item, ImportedTurn):
            if item.speaker and item.speaker in found.people:
                found.people[item.speaker] += 1
            if (date := day_and_month(item.at)) and found.dates[-1:] != [date]:
                found.dates.append(date)
        # A large file of standard dates is not read twice.
        if number > _TURNS_TO_SAMPLE and not found.dates and not found.people:
            break
    if len(found.owners) > 1:  # The signs were misread, since an export has one owner.
        found.owners.clear()
    return found


def day_first(found: FileSurvey, form: Format, given: bool | None) -> bool | None:
    """Settle the order of day and month.

    What the file proves overrules the owner's answer, since one import may have many files.
    """
    in_doubt = (each for each in found.dates if each.first != each.second)
    example = next((each for each in in_doubt if max(each.first, each.second) <= 12), None)
    order = proven_order(found.dates)
    order = given if order is None else order
    if order is not None or not example:
        return order
    if (order := likely_order(found.dates, form.dates == "local, in order")) is not None:
        return order
    text = (
        f"{found.file.path} has dates such as {example.written}, where day and month are ambiguous."
    )
    choices = (Choice(True, "The day comes first"), Choice(False, "The month comes first"))
    raise NeedsAnswer(ImportQuestion("day_first", well_formed(text), choices))


@dataclass
class Owner:
    """The owner's name in the space, and the folded names that stand for it in this import."""

    name: str = ""
    written_as: set[str] = field(default_factory=set)

    def is_called(self, speaker: str | None) -> bool:
        return (
            bool(speaker and self.written_as) and canonical_text(speaker or "") in self.written_as
        )


def _ask(chats: list[FileSurvey], opening: str) -> NeedsAnswer:
    people = sum((chat.people for chat in chats), Counter[str]())
    names = [well_formed(name) for name, _ in people.most_common(_CHOICES)]
    text = f"{opening} Which of them are you: {', '.join(islice(names, 10))}?"
    choices = (*(Choice(name, name) for name in names), Choice(NOBODY, "None of them"))
    return NeedsAnswer(ImportQuestion("owner_name", well_formed(text), choices))


def _spelt_in(given: str, people: dict[str, str]) -> str | None:
    """Find a name as the chats write it. Its first word will do, if only one person has it."""
    wanted = canonical_text(given)
    alike = [name for folded, name in people.items() if folded.split()[:1] == [wanted]]
    return people.get(wanted) or (alike[0] if len(alike) == 1 else None)


def find_owner(files: list[FileSurvey], configured: str, given: str | None) -> Owner:
    """Take the name that was given, or else the configured one, or else the export's."""
    chats = [each for each in files if each.people]
    people = {canonical_text(name): name for chat in chats for name in chat.people}
    known = canonical_text(configured)
    if given == NOBODY:
        # Some name must be set, or the only person who speaks would be taken for the owner.
        return Owner(configured or ("(the owner)" if chats else ""))
    if given:
        if chats and not _spelt_in(given, people):
            raise _ask(chats, f"Nobody called {given} writes in these chats.")
        given = _spelt_in(given, people) or given
        # Another app knows the owner by another name. If both names write here, this corrects it.
        name = given if known in people or not configured or not chats else configured
        return Owner(name, {canonical_text(given)})
    owner = Owner(configured, {known} if configured else set())
    for chat in (chat for chat in chats if not any(map(owner.is_called, chat.people))):
        owner.written_as |= set(map(canonical_text, chat.owners))
        owner.name = owner.name or min(chat.owners, default="")
    if chats and not any(map(owner.is_called, people.values())):
        raise _ask(chats, f"{chats[0].file.path} is a chat between people.")
    return owner

"""WhatsApp's exported chat, from Android or iOS. Its dates follow the phone's region."""

import re
from collections.abc import Callable, Iterator
from datetime import date, timedelta
from pathlib import PurePosixPath

from memlane_core.base.json_values import fields
from memlane_core.transfer.importing.files import File
from memlane_core.transfer.importing.formats.shapes import MEDIA, NO_TEXT, NOTICE, Format, no_record
from memlane_core.transfer.importing.items import ImportedTurn, Item, Participant, Skipped
from memlane_core.transfer.importing.records import JsonRecord

_DIRECTION_MARKS = "\u200e\u200f\u061c\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069\ufeff"
_UNMARKED = str.maketrans("", "", _DIRECTION_MARKS)
_MARKS = f"[{_DIRECTION_MARKS}]*+"
_DAY = (
    rf"(?P<a>\d{{1,4}}){_MARKS}(?P<between>[./-])\s?(?P<b>\d{{1,4}})"
    rf"{_MARKS}[./-]\s?(?P<c>\d{{1,4}})"
)
_CLOCK = r"(?P<hour>\d\d?)(?:[:.]|\sh\s)(?P<minute>\d\d)(?:[:.](?P<second>\d\d))?"
_WORDS = r"[^\d\[\]:\u2013-]"
_STAMP = rf"{_DAY}(?P<before>{_WORDS}{{1,16}}){_CLOCK}(?P<after>{_WORDS}{{0,20}}?)"
# These are written by iOS, by Android, by older iOS, and by copying messages from a chat.
# A file keeps to one of them, so a message that quotes another export is not cut apart.
_HEADERS = [
    re.compile(rf"\s?{_MARKS}{header}")
    for header in (
        rf"\[{_MARKS}{_STAMP}\]\s?",
        rf"{_STAMP}\s[-\u2013]\s",
        rf"{_STAMP}:\s",
        rf"\[(?P<before>{_WORDS}{{0,8}}){_CLOCK}(?P<after>{_WORDS}{{1,20}}){_DAY}\]\s",
    )
]
# A name may hold a nickname in quotation marks. A colon between such marks is part of a notice.
_QUOTES = '"\u201c\u201d\u201e\u00ab\u00bb'
_SPEAKER = re.compile(
    rf"((?:[^{_QUOTES}\n]|[{_QUOTES}][^{_QUOTES}\n]{{0,40}}+[{_QUOTES}]){{1,80}}?):(?:\s|$)"
)
# A program's log has the same layout, with a level in place of the name.
_LOG_LEVEL = re.compile(r"\b(?:DEBUG|INFO|NOTICE|WARN|WARNING|ERROR|CRITICAL|FATAL)\b")
_ASSISTANT = "Meta AI"
_AFTERNOON = re.compile(
    r"(?i)\bp\.?\s?m\b|nachm|mittags|abends|afternoon|evening|tarde|noite|noche|\bÖS\b|\bCH\b|PTG"
    r"|μ\.\s?μ|م|下午|中午|傍晚|晚上|午後|오후"
)
_MORNING = re.compile(
    r"(?i)\ba\.?\s?m\b|vorm|morgens|nachts|morning|manhã|mañana|madrugada|ÖÖ|\bSA\b|\bPG\b"
    r"|π\.\s?μ|ص|上午|凌晨|清晨|早上|午夜|午前|오전"
)
_NIGHT = re.compile(r"(?i)night")
# Android writes "<Media omitted>" or a file's name, and iOS the same behind a direction mark.
_ATTACHED = r"(?i:attach|angeh|adjunt|joint|anex|allegat|bijge|bifog|vedl|ekli|za.{1,2}cz|доб)"
_MEDIA = re.compile(
    rf"\A{_MARKS}(?:<[^<>\n/=]{{5,80}}>|\w+-\d{{8}}-WA\d+\.\w* \([^()\n]{{1,40}}\)"
    rf"|[^\n]{{1,120}}\.\w{{2,4}} \([^()\n]{{0,12}}{_ATTACHED}[^()\n]{{0,12}}\))$"
    r"|\u200e<[^<>\n]*\.\w{2,4}\s?>",
    re.MULTILINE,
)
_IOS_MEDIA = re.compile(r"\u200e[^\u200e\n:]{1,40}\Z")
_EDITED = re.compile(
    r"(?i)\s(?:\u200e<[^<>.\n]{5,50}|<[^<>\n]{0,30}(?:edit|bearbeitet|modifi|bewerkt|redig|измен)"
    r"[^<>\n]{0,20})\.?>\Z"
)
# What the app writes under a person's name, with no direction mark to show it.
_BY_THE_APP = re.compile(
    r"(?i)(?:null|(?:This message was|You) deleted(?: this message)?|Missed (?:voice|video) call"
    r"|(?:Messages and calls|Messages to this \w+(?: and calls)?) are .*end-to-end encrypt.*"
    r"|(?:image|video|audio|sticker|GIF|document|Contact card) omitted|live location shared"
    r"|Waiting for this message.*|Diese Nachricht wurde gelöscht|Du hast diese Nachricht gelöscht"
    r"|(?:Se eliminó|Eliminaste) este mensaje|Ce message a été supprimé"
    r"|Vous avez supprimé ce message"
    r"|(?:Mensagem apagada|Você apagou esta mensagem)|Questo messaggio è stato eliminato"
    r"|Hai eliminato questo messaggio|Dit bericht is verwijderd)\.?"
)
_FILE_NAME = re.compile(
    r"(?i)WhatsApp.*?(?: - |\b(?:with|mit|con|com|avec|met|med|z|s|\u0441|dengan) )"
    r"(.+?)(?: ?\(\d+\))?"
    r"(?:\.txt|\.zip)*$"
)
_BUDDHIST_ERA = 543
_PERSIAN_YEARS = range(1388, 1430)  # Later years are those of the lunar Hijri calendar.


def _header(head: str) -> re.Pattern[str] | None:
    """Find the kind of line that opens each message, if this is a chat."""
    lines = [line for line in head.split("\n") if line.strip()][:200]
    for header in _HEADERS:
        found = [header.match(line) for line in lines]
        speakers = (_SPEAKER.match(each.string, each.end()) for each in found if each)
        if any(found[:3]) and any(each and not _LOG_LEVEL.search(each[1]) for each in speakers):
            return header
    return None


def _year(written: str) -> int:
    year = int(written)
    year += 0 if len(written) > 2 else 2500 if year > 51 else 2000
    return year - _BUDDHIST_ERA if year > 2500 else year  # Thai phones count years in this way.


def _from_persian(year: int, month: int, day: int) -> date:
    """Convert a date by the cycle of 8 leap years in 33, counting from New Year 1403."""
    years = 365 * (year - 1403) + (8 * year + 21) // 33 - 340
    months = 30 * (month - 1) + min(month - 1, 6)
    return date(2024, 3, 20) + timedelta(years + months + day - 1)


def _time(found: re.Match[str]) -> str:
    """Write the time in a plain form. Whether the day or the month comes first is left open."""
    hour, words = int(found["hour"]), f"{found['before']} {found['after']}"
    if len(words) > 3 or words.strip(", "):
        if _MORNING.search(words):
            hour %= 12
        elif _AFTERNOON.search(words):
            hour = hour % 12 + 12
        elif _NIGHT.search(words):
            hour = hour % 12 + 12 * (hour % 12 > 5)
    clock = f"{hour:02}:{int(found['minute']):02}:{int(found['second'] or 0):02}"
    a, b, c, between = found.group("a", "b", "c", "between")
    if int(a) in _PERSIAN_YEARS:
        return f"{_from_persian(int(a), int(b), int(c))} {clock}"
    if _year(a if len(a) == 4 else c) < 2000:
        return f"year {a if len(a) == 4 else c} of another calendar"  # It is refused as a date.
    if len(a) == 4:
        return f"{_year(a)}-{int(b):02}-{int(c):02} {clock}"
    return f"{int(a)}{between}{int(b)}{between}{_year(c)} {clock}"


def _split(file: File, on_read: Callable[[int], None]) -> Iterator[JsonRecord]:
    header = _header(file.head())
    record: JsonRecord | None = None
    lines: list[str] = []
    with file.text(on_read) as stream:
        for number, line in enumerate(stream, 1):
            if not header or not (found := header.match(line)):
                lines.append(line)
                continue
            if record:
                yield record
            lines = [line[found.end() :]]
            about = {"at": _time(found), "lines": lines, "marked": line.startswith("\u200e")}
            record = JsonRecord(about, number)
    if record:
        yield record


def _name(written: str) -> str:
    return " ".join(written.translate(_UNMARKED).split()).removeprefix("~ ")


def _words(text: str, is_marked: bool) -> Iterator[str | Skipped]:
    """Yield what the person typed, and what the app wrote in place of anything else."""
    text, media = _MEDIA.subn("", text)
    is_shared = "://" in text or "\n" in text  # A location or a poll, which the app words.
    if is_marked and not media:
        text, media = _IOS_MEDIA.subn("", text)
    if not media and ((text.startswith("\u200e") and not is_shared) or _BY_THE_APP.fullmatch(text)):
        yield NOTICE
    elif (text := text.translate(_UNMARKED).strip()) or not media:
        yield text or NO_TEXT
    yield from [MEDIA] * media


def _chat_name(path: PurePosixPath) -> str:
    """iOS calls every file `_chat.txt`, and names the zip around it."""
    found = (_FILE_NAME.search(part) for part in reversed(path.parts[-2:]))
    return next((_name(each[1]) for each in found if each), "")


def _read(records: Iterator[JsonRecord], path: PurePosixPath) -> Iterator[Item]:
    title = chat = _chat_name(path)
    speakers: set[str] = set()
    for message in (fields(record.value) for record in records):
        written = "".join(message["lines"])
        # Without a name, the chat is known by when it began and who wrote first.
        chat = chat or f"{message['at']} {_name(written.partition(':')[0][:40])}"
        if not (found := _SPEAKER.match(written)):
            yield NOTICE
            continue
        speaker = _name(found[1])
        text, edits = _EDITED.subn("", written[found.end() :].strip())
        for words in _words(text, message["marked"]):
            if isinstance(words, Skipped):
                yield words
                continue
            if speaker not in speakers and speaker != _ASSISTANT:
                speakers.add(speaker)
                yield Participant(speaker)
            yield ImportedTurn(
                f"whatsapp:{chat}",
                "assistant" if speaker == _ASSISTANT else "user",
                words,
                at=message["at"],
                speaker=speaker,
                title=f"WhatsApp: {title}" if title else "WhatsApp",
                marked_edited=bool(edits),
            )
    # A chat between two is named after the one who did not export it.
    if len(others := speakers - {title}) == 1 and title in (*speakers, _ASSISTANT):
        yield Participant(others.pop(), is_owner=True)


FORMAT = Format(
    "whatsapp",
    "WhatsApp",
    no_record,
    _read,
    opens=lambda file, head: file.path.suffix.lower() != ".log" and _header(head) is not None,
    split=_split,
    has_people=True,
    dates="local, in order",
)

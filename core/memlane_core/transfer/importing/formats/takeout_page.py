"""Reads Google Takeout's My Activity page into the records that its JSON form has."""

import html
import re
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta, timezone

from memlane_core.base.json_values import Object, string
from memlane_core.transfer.importing.files import File
from memlane_core.transfer.importing.html_text import cards, is_cut_off
from memlane_core.transfer.importing.items import Skipped
from memlane_core.transfer.importing.records import UNREAD_REST, JsonRecord
from memlane_core.transfer.importing.report import CUT_OFF

_CARD = '<div class="outer-cell'
_CELL = re.compile(r'<div class="(?:header|content)-cell[^>]*>')
_BREAK, _TAG = re.compile(r"<br\s*/?>"), re.compile(r"<[^<>]*>")
_BLOCK = re.compile(r"<(?:p|h[1-6]|[ou]l|pre|table|blockquote|hr)\b")
_CLOCK = re.compile(
    r"(\d\d?)[:.](\d\d)[:.](\d\d)\s?([^\d]{0,12}?)\s?([A-Z]{2,5})?(?:([+-]\d\d?):?(\d\d)?)?$"
)
_ABOUT_FILES = re.compile(
    r"\s*(?:Attached \d+ files?\.|\d+ generated images?\.|-(?:\s|&nbsp;)*<a href)"
)
_AFTERNOON, _MORNING = (
    re.compile(r"(?i)\bp\.?\s?m\b|下午|晚上|오후"),
    re.compile(r"(?i)\ba\.?\s?m\b|上午|凌晨|오전"),
)
_MONTHS = (
    "jan|ene|gen|sty|янв", "feb|f[eé]v|lut|фев", "m[aä]r|mrt|maa|мар", "a[pbv]r|kwi|апр",
    "ma[yigj]|mei|ма[яй]", "jun|juin|giu|cze|июн", "jul|juil|lug|lip|июл", "aug|ago|ao[uû]|sie|авг",
    "se[pt]|wrz|сен", "o[ckut]t|paź|окт", "nov|lis|ноя", "de[czs]|déc|dic|gru|дек",
)  # fmt: skip
# An abbreviation with several meanings, such as CST or IST, is read as the importer's own zone.
_ZONES = {
    "UTC": 0,
    "GMT": 0,
    "WET": 0,
    "WEST": 1,
    "BST": 1,
    "CET": 1,
    "MEZ": 1,
    "CEST": 2,
    "MESZ": 2,
    "EET": 2,
    "EEST": 3,
    "MSK": 3,
    "JST": 9,
    "KST": 9,
    "AEST": 10,
    "AEDT": 11,
    "BRT": -3,
    "EDT": -4,
    "EST": -5,
    "CDT": -5,
    "MDT": -6,
    "MST": -7,
    "PDT": -7,
    "PST": -8,
}


def _zone(abbreviation: str | None, hours: str | None, minutes: str | None) -> timezone | None:
    if hours:
        return timezone(timedelta(hours=int(hours), minutes=int(hours[0] + (minutes or "0"))))
    return timezone(timedelta(hours=_ZONES[abbreviation])) if abbreviation in _ZONES else None


def _page_time(written: str) -> str:
    """Read a time as the HTML writes it in the account's language, or return an empty string."""
    if not (clock := _CLOCK.search(written)):
        return ""
    day, hour = written[: clock.start()], int(clock[1])
    if (is_late := _AFTERNOON.search(written)) or _MORNING.search(written):
        hour = hour % 12 + 12 * bool(is_late)
    numbers = [int(number) for number in re.findall(r"\d+", day)]
    named = (n for n, month in enumerate(_MONTHS, 1) if re.search(rf"(?i)\b(?:{month})", day))
    numbers[1:1] = [next(named, 0)] if len(numbers) == 2 else []
    try:
        zone = _zone(clock[5], clock[6], clock[7])
        # English as written in the United States, which puts the month first, spells it out.
        year, month, date = numbers if numbers and numbers[0] > 31 else reversed(numbers)
        return datetime(year, month, date, hour, int(clock[2]), int(clock[3]), 0, zone).isoformat()
    except (ValueError, OverflowError):
        return ""


def _plain(markup: str) -> str:
    return html.unescape(_TAG.sub("", markup))


def _activity(card: str) -> Object:
    """Give a card of the HTML page the shape that the JSON has."""
    _, header, body, *rest = *_CELL.split(card), "", ""
    # The prompt may have several lines and may hold a time, but only the answer has blocks.
    answer_from = block.start() if (block := _BLOCK.search(body)) else len(body)
    lines = _BREAK.split(body[:answer_from].removesuffix("<br>"))
    dated = [n for n, line in enumerate(lines) if n and _is_time(_plain(line).strip())]
    place = dated[-1] if dated else max(len(lines) - 1, 1)
    prompt = [line for line in lines[:place] if not _ABOUT_FILES.match(line)]
    return {
        "header": _plain(header),
        "title": _plain("\n".join(prompt)).strip(),
        "time": _page_time(_plain(lines[place]).strip()) if dated else "",
        "titleUrl": "".join(rest),
        "safeHtmlItem": [{"html": "<br>".join(lines[place + 1 :]) + body[answer_from:]}],
        "attachedFiles": [line for line in lines[:place] if "<a href" in line],
    }


def _is_time(line: str) -> bool:
    return len(line) < 70 and bool(_CLOCK.search(line))


def activities(file: File, _: Callable[[int], None]) -> Iterator[JsonRecord]:
    page = file.content().decode("utf-8-sig", "replace")
    found, is_cut = list(cards(page, _CARD)), is_cut_off(page)
    for line, card in found[: -1 if is_cut else None]:
        yield JsonRecord(_activity(card), line)
    if is_cut:
        yield JsonRecord(Skipped(UNREAD_REST, CUT_OFF), page.count("\n") + 1)


def product(file: File, head: str) -> str | None:
    """Return the product whose activity a Takeout page lists, or None for any other file."""
    if not head.lstrip().lower().startswith(("<html", "<!doctype")):
        return None
    with file.text() as stream:
        start = stream.read(1 << 20)  # The page opens with a long style sheet.
    return next((string(_activity(card)["header"]) for _, card in cards(start, _CARD)), None)

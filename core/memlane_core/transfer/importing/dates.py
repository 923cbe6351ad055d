"""Reading times as exports and people write them. What is ambiguous is never guessed."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, tzinfo
from itertools import pairwise
from typing import NamedTuple

from dateutil import parser

from memlane_core.transfer.importing.items import UnreadableItem

_NUMBER = re.compile(r"\d{9,19}(?:\.\d+)?")
_SILLYTAVERN = re.compile(r"(\d{4})-(\d+)-(\d+) ?@(\d+)h ?(\d+)m ?(\d+)s(?: ?(\d+)ms)?")
_YEAR_FIRST = re.compile(r"\d{4}")
# dateutil follows POSIX, in which GMT+1 is west of Greenwich. JavaScript and people mean east.
_OFFSET_PREFIX = re.compile(r"\b(?:GMT|UTC)(?=[+-]\d)|\s*\([^()]*\)$")
_YEAR_LAST = re.compile(r"(?<![\d:./-])(\d\d?)([./-]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?![\d:])")
_CLOCK = re.compile(r"(\d\d?)[./-](\d\d?)[./-](\d{4}),? (\d\d?):(\d\d)(?::(\d\d))?")
_FIRST_MILLISECONDS = 1e11
_LONGEST = 80


def _zone(name: str | None, offset: int | None) -> int | None:
    if name and offset is None:
        raise UnreadableItem("a time zone's abbreviation is ambiguous; write its offset", name)
    return offset


class DayAndMonth(NamedTuple):
    """The numbers of a date such as 01/02/2026, in the order in which they are written."""

    first: int
    second: int
    year: int
    separator: str
    written: str


def day_and_month(written: object) -> DayAndMonth | None:
    found = _YEAR_LAST.search(written[:_LONGEST]) if isinstance(written, str) else None
    return found and DayAndMonth(int(found[1]), int(found[3]), int(found[4]), found[2], found[0])


def _steps_back(days: Iterable[tuple[int, int, int]]) -> int:
    return sum(later < earlier for earlier, later in pairwise(days))


def proven_order(dates: list[DayAndMonth]) -> bool | None:
    """Tell whether the day comes first, if the numbers allow only one reading."""
    day_first = any(each.first > 12 >= each.second for each in dates)
    month_first = any(each.second > 12 >= each.first for each in dates)
    return day_first if day_first != month_first else None


def likely_order(dates: list[DayAndMonth], chronological: bool) -> bool | None:
    """Tell whether the day comes first, from the separator or from the order of the messages."""
    if any(max(each.first, each.second) > 12 for each in dates):
        return None  # Since the order is not proven, the file has both.
    if all(each.separator == "." for each in dates):
        return True  # No region writes the month first with dots.
    as_days = _steps_back((each.year, each.second, each.first) for each in dates)
    as_months = _steps_back((each.year, each.first, each.second) for each in dates)
    return as_days == 0 if chronological and (as_days == 0) != (as_months == 0) else None


@dataclass
class TimeParser:
    """Reads times. `zone` is for those that name none, and `day_first` for 01/02/2026."""

    zone: tzinfo
    day_first: bool | None = None
    zoneless: int = 0

    def read(self, written: object) -> datetime | None:
        if written is None or written == "" or written == 0:
            return None
        try:
            moment = self._parse(written)
            if not 1000 <= moment.year <= 9000:
                raise ValueError
            if moment.utcoffset() is None:
                self.zoneless += 1
                return moment.replace(tzinfo=self.zone)
        except (ValueError, ArithmeticError, OSError):
            raise UnreadableItem("not a date with year, month and day", str(written)[:40]) from None
        return moment

    def _parse(self, written: object) -> datetime:
        if isinstance(written, str) and len(written := written.strip()) <= _LONGEST:
            return (
                self._parse(float(written)) if _NUMBER.fullmatch(written) else self._text(written)
            )
        if isinstance(written, datetime):
            return written
        if isinstance(written, date):
            return datetime.combine(written, time())
        # Smaller numbers are years, days or spreadsheet serials, not seconds since 1970.
        if isinstance(written, int | float) and 1e8 <= written < 1e20:
            while written >= _FIRST_MILLISECONDS:
                written /= 1000
            return datetime.fromtimestamp(written, UTC)
        raise ValueError

    def _text(self, text: str) -> datetime:
        with suppress(ValueError):
            moment = datetime.fromisoformat(text)
            if not (offset := moment.utcoffset()) or not offset.total_seconds() % 60:
                return moment
        if found := _SILLYTAVERN.fullmatch(text):
            year, month, day, hour, minute, second, ms = (int(n or 0) for n in found.groups())
            return datetime.combine(date(year, month, day), time(hour, minute, second, ms * 1000))
        if found := _CLOCK.fullmatch(text):  # A long chat has too many of these for dateutil.
            first, second, year, hour, minute, seconds = map(int, found.groups("0"))
            day, month = (first, second) if self.day_first else (second, first)
            if self.day_first is not None and month <= 12:
                return datetime.combine(date(year, month, day), time(hour, minute, seconds))
        text = _OFFSET_PREFIX.sub("", text)
        day_first = False if _YEAR_FIRST.match(text) else self.day_first

        def parse(day_first: bool, default: datetime) -> datetime:
            return parser.parse(text, dayfirst=day_first, default=default, tzinfos=_zone)

        # Whatever differs between two defaults was not in the text.
        one, other = datetime(2000, 1, 1), datetime(2004, 3, 3)  # noqa: DTZ001
        moment = parse(bool(day_first), one)
        if moment != parse(bool(day_first), other):
            raise ValueError
        if day_first is None and moment != parse(True, one):
            raise UnreadableItem(
                "day and month are ambiguous; add --day-first or --month-first", text
            )
        return moment

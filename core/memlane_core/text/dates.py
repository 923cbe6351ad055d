"""The days that a text speaks of: "last week", "in March", "on 29.12.2023"."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import date, timedelta
from typing import Any, NamedTuple

from dateutil.relativedelta import relativedelta

from memlane.keywords import KeywordFinder

EPOCH_DAY = date(1970, 1, 1).toordinal()

# The `calendar` module's names follow the locale, and these must stay English.
MONTHS = """january february march april may june july august september october november
    december""".split()
WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday".split()

_MONTHS = [month[:3] for month in MONTHS]
_SEASONS = {"spring": 3, "summer": 6, "autumn": 9, "fall": 9, "winter": 12}
_COUNTS = {"a": 1, "an": 1, "couple": 2, "few": 3, "several": 4} | {
    word: count
    for count, word in enumerate("one two three four five six seven eight nine ten".split(), 1)
}
_UNIT_DAYS = {"day": 1, "weekend": 7, "week": 7, "month": 30, "year": 365}
_STEPS = {"last": -1, "past": -1, "previous": -1, "this": 0, "next": 1, "coming": 1}
_NEAR_DAYS = {"yest": -1, "last": -1, "toda": 0, "toni": 0, "this": 0, "tomo": 1, "tmrw": 1}

_MONTH = rf"(?P<month>{'|'.join([*MONTHS, 'sept', *_MONTHS])})\b\.?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?\b"
_ONE, _OTHER = r"(?P<one>\d\d?)", r"(?P<other>\d\d?)"
_YEAR = r"(?P<year>(?:19|20)\d\d)\b"
_OF_YEAR = rf"(?:(?:, ?| of | ){_YEAR})?"
_STEP = f"(?P<step>{'|'.join(_STEPS)})"
_UNIT = f"(?P<unit>{'|'.join(_UNIT_DAYS)})"
_COUNT = rf"(?:a )?(?P<count>\d{{1,3}}|{'|'.join(_COUNTS)})(?: of)?"
_SEASON = f"(?P<season>{'|'.join(_SEASONS)})"
_WEEKDAY = f"(?P<weekday>{'|'.join(WEEKDAYS)})"
_PART = re.compile(
    r"\b(?:(?P<first>early|beginning|start)|(?P<middle>mid|middle)|late|end"
    r"|(?P<week>first|second|third|fourth|last) week(?:end)?)(?: of| in)?[ -]$"
)
_SHIFT = re.compile(rf"\b(?:{_COUNT} )?(?:{_UNIT}s?|{_WEEKDAY}) (?P<way>before|after) (?:the )?$")
_OFFSET = re.compile(rf"(?:{_STEP}|(?P<ahead>in )?{_COUNT}) {_UNIT}s?(?P<ago> ago)?")
# Each form has hints, one of which must be in the text. They are much quicker to find than its
# pattern.
_DIGITS = tuple("0123456789")
_YEARS = ("19", "20")
_NEAR = ("yesterday", "night", "today", "morrow", "tmrw")


class Period(NamedTuple):
    """The days from `first` to `last`, both included. It is `yearly` if the text gave no year."""

    first: date
    last: date
    yearly: bool = False


class Mention(NamedTuple):
    """A date in a text. `periods` holds each possible reading, of which 3/4/2024 has two."""

    start: int
    end: int
    periods: tuple[Period, ...]


def _months(year: int, month: int, count: int = 1) -> Period:
    first, after = (year * 12 + month - 1 + more for more in (0, count))
    end = date(after // 12, after % 12 + 1, 1)
    return Period(date(first // 12, first % 12 + 1, 1), end - timedelta(1))


def _days(today: date, first: int, last: int) -> Period:
    return Period(today + timedelta(first), today + timedelta(last))


def _latest(today: date, year: str | None, in_year: Callable[[int], Period]) -> Iterator[Period]:
    if year:
        yield in_year(int(year) + 2000 * (len(year) == 2))
        return
    for candidate in range(today.year, today.year - 5, -1):  # 29 February can be four years back.
        with suppress(ValueError):
            if (period := in_year(candidate)).first <= today:
                yield period._replace(yearly=True)
                return


def _on(today: date, year: str | None, month: int, day: int) -> Iterator[Period]:
    with suppress(ValueError):
        yield from _latest(today, year, lambda y: _days(date(y, month, day), 0, 0))


def _iso_date(found: re.Match[str], today: date) -> Iterator[Period]:
    return _on(today, found["year"], int(found["month"]), int(found["day"]))


def _numeric_date(found: re.Match[str], today: date) -> Iterator[Period]:
    one, other = int(found["one"]), int(found["other"])
    yield from _on(today, found["year"], other, one)
    # Where dots are used the day comes first; with slashes it depends on the country.
    if one != other and ("." not in found[0] or other > 12):
        yield from _on(today, found["year"], one, other)


def _named_date(found: re.Match[str], today: date) -> Iterator[Period]:
    return _on(today, found["year"], _MONTHS.index(found["month"][:3]) + 1, int(found["day"]))


def _month_or_season(found: re.Match[str], today: date) -> Iterator[Period]:
    given = found.groupdict()
    season = given.get("season")
    month, count = (_SEASONS[season], 3) if season else (_MONTHS.index(found["month"][:3]) + 1, 1)
    step = _STEPS.get(given.get("step") or "")
    for period in _latest(today, given.get("year"), lambda year: _months(year, month, count)):
        over = period.last < today
        if step == 1 or (step == 0 and over and period.last.year < today.year):
            yield _months(period.first.year + 1, month, count)
        elif step == -1 and not over:
            yield _months(period.first.year - 1, month, count)
        else:
            yield period._replace(yearly=period.yearly and step is None)


def _year(found: re.Match[str], _: date) -> Iterator[Period]:
    yield _months(int(found["year"]), 1, 12)


def _near_day(found: re.Match[str], today: date) -> Iterator[Period]:
    offset = _NEAR_DAYS[found[0][:4]]
    yield _days(today, offset, offset)


def _stepped(today: date, unit: str, step: int) -> Period:
    monday = 7 * step - today.weekday()
    match unit:
        case "day":
            return _days(today, step, step)
        case "week":
            return _days(today, monday, monday + 6)
        case "weekend":
            return _days(today, monday + 5, monday + 6)
        case "month":
            return _months(today.year, today.month + step)
    return _months(today.year + step, 1, 12)


def _calendar_unit(found: re.Match[str], today: date) -> Iterator[Period]:
    yield _stepped(today, found["unit"], _STEPS[found["step"]])


def _count(found: re.Match[str]) -> int:
    given = found["count"] or "1"
    return _COUNTS.get(given) or int(given)


def _ago(found: re.Match[str], today: date) -> Iterator[Period]:
    vague = found["count"] in ("couple", "few", "several")
    first, last = (_stepped(today, found["unit"], more - _count(found)) for more in (-vague, vague))
    yield Period(first.first, last.last)


def _up_to_now(found: re.Match[str], today: date) -> Iterator[Period]:
    yield _days(today, -_count(found) * _UNIT_DAYS[found["unit"]], 0)


def _weekday(found: re.Match[str], today: date) -> Iterator[Period]:
    ahead = WEEKDAYS.index(found["weekday"]) - today.weekday()
    step = _STEPS.get(found["step"], -1)
    offset = ahead if step == 0 else step * (step * ahead % 7 or 7)
    yield _days(today, offset, offset)


# If two forms overlap in a text, the one listed first is used.
_FORMS = [
    (tuple(hints), re.compile(rf"(?<![\w./-]){pattern}(?![^\W_t]|[./-]\d)"), read)
    for hints, pattern, read in (
        (_YEARS, rf"{_YEAR}[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)", _iso_date),
        (_DIGITS, rf"{_ONE}[-/.]{_OTHER}[-/.](?P<year>(?:19|20)?\d\d)", _numeric_date),
        (_DIGITS, rf"(?<=on ){_ONE}[/.]{_OTHER}(?P<year>)", _numeric_date),
        (_DIGITS, rf"{_DAY} (?:of )?{_MONTH}{_OF_YEAR}", _named_date),
        (_DIGITS, rf"{_MONTH} (?:the )?{_DAY}{_OF_YEAR}", _named_date),
        (_YEARS, rf"{_MONTH},? (?:of )?{_YEAR}", _month_or_season),
        (_YEARS, rf"{_SEASON},? (?:of )?{_YEAR}", _month_or_season),
        (_STEPS, rf"{_STEP} (?:{_MONTH}|{_SEASON}\b)", _month_or_season),
        # "May" and "march" are other words too, and "April" and "June" are people.
        (
            [f" {month}" for month in _MONTHS],
            rf"(?:(?<=in )|(?<=during )|(?<=since )|(?<=early )|(?<=late )|(?<=mid )|(?<=end of )"
            rf"|(?<=week of )|(?<=ning of )|(?<=start of )|(?<=from )){_MONTH}",
            _month_or_season,
        ),
        (_SEASONS, rf"(?:in|during|over) (?:the )?{_SEASON}\b", _month_or_season),
        (_YEARS, rf"(?:in|during|of|since|from|early|late) {_YEAR}", _year),
        (_NEAR, r"(?:yesterday|last night|today|tonight|tomorrow|tmrw)\b", _near_day),
        (["this "], r"this (?:morning|afternoon|evening)\b", _near_day),
        ([" ago"], rf"{_COUNT} {_UNIT}s? ago\b", _ago),
        (["ast "], rf"the (?:last|past) (?:{_COUNT} )?{_UNIT}s?\b(?! of)", _up_to_now),
        (_STEPS, rf"(?:this )?{_STEP} {_UNIT}\b(?! of)", _calendar_unit),
        (["day"], rf"(?:{_STEP}|on) {_WEEKDAY}\b", _weekday),
    )
]
_HINTS = KeywordFinder(hint for hints, _, _ in _FORMS for hint in hints)


def _narrowed(period: Period, part: re.Match[str]) -> Period:
    """Narrow a period to a part of it, such as "the end of" or "the first week of"."""
    length = (period.last - period.first).days + 1
    if part["week"]:
        size = 7
        weeks = ("first", "second", "third", "fourth")
        skipped = 7 * weeks.index(part["week"]) if part["week"] in weeks else length - size
    else:
        size = length // 3 + 1
        skipped = 0 if part["first"] else (length - size) // (2 if part["middle"] else 1)
    return _days(period.first, skipped, skipped + size - 1)._replace(yearly=period.yearly)


def _widened(period: Period, shift: re.Match[str]) -> Period:
    """Widen a period by a phrase such as "the week before".

    The named day stays in it, because people often tell of the event on that day.
    """
    reach = timedelta(_count(shift) * _UNIT_DAYS[shift["unit"] or "week"])
    if shift["way"] == "before":
        return period._replace(first=period.first - reach)
    return period._replace(last=period.last + reach)


def _qualified(text: str, start: int, end: int, periods: list[Period]) -> Mention:
    lead = max(start - 40, 0)
    if (part := _PART.search(text, lead, start)) and (periods[0].last - periods[0].first).days > 20:
        return Mention(part.start(), end, tuple(_narrowed(each, part) for each in periods))
    if shift := _SHIFT.search(text, lead, start):
        return Mention(shift.start(), end, tuple(_widened(each, shift) for each in periods))
    return Mention(start, end, tuple(periods))


def mentions(text: str, today: date) -> list[Mention]:
    """Find the dates in a text, which must be in lower case, in the order of the text."""
    found: list[Mention] = []
    present = set(_HINTS.within(text))
    for hints, pattern, read in _FORMS if present else ():
        for match in () if present.isdisjoint(hints) else pattern.finditer(text):
            start, end = match.span()
            if not any(start < other.end and other.start < end for other in found):
                # The date is beyond the calendar's range.
                with suppress(ValueError, OverflowError):
                    if periods := list(read(match, today)):
                        found.append(_qualified(text, start, end, periods))
    return sorted(found)


def single_day(phrase: str, today: date) -> date | None:
    """Return the day that stands for a whole lower-case phrase, if it has one reading.

    "Last week" is the same day a week earlier, and "last June" is the first of that month.
    """
    found = _OFFSET.fullmatch(phrase)
    if found and found["unit"] != "weekend" and (found["step"] or found["ahead"] or found["ago"]):
        count = _STEPS[found["step"]] if found["step"] else _count(found)
        step: dict[str, Any] = {f"{found['unit']}s": -count if found["ago"] else count}
        return today + relativedelta(**step)
    match mentions(phrase, today):
        case [Mention(0, end, (period,))] if end == len(phrase) and not period.yearly:
            return period.first
    return None

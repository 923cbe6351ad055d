"""Reading a date that a model gave, from where the turn stands in time."""

import re
from contextlib import suppress
from datetime import datetime
from typing import Any

from dateutil.relativedelta import relativedelta

_DAYS = {"yesterday": -1, "last night": -1, "today": 0, "tonight": 0, "tomorrow": 1}
_WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday".split()
_MONTHS = """january february march april may june july august september october november
             december""".split()
_COUNTS = {"a": 1, "an": 1, "a couple of": 2, "a few": 3} | {
    word: n for n, word in enumerate("one two three four five six seven eight nine ten".split(), 1)
}
_SPAN = rf"(\d{{1,3}}|{'|'.join(_COUNTS)}) (day|week|month|year)s?"
_PARTIAL = re.compile(r"(\d{4})(?:-(\d\d))?")


def _moved(day: datetime, count: int, unit: str) -> datetime:
    step: dict[str, Any] = {f"{unit}s": count}
    return day + relativedelta(**step)


def _relative(words: str, day: datetime) -> datetime | None:
    if words in _DAYS:
        return _moved(day, _DAYS[words], "day")
    if span := re.fullmatch(f"{_SPAN} ago", words) or re.fullmatch(f"in {_SPAN}", words):
        count = _COUNTS.get(span[1]) or int(span[1])
        return _moved(day, -count if words.endswith("ago") else count, span[2])
    which, _, what = words.partition(" ")
    if not (sign := {"last": -1, "next": 1}.get(which)):
        return None
    what = "saturday" if what == "weekend" else what
    if what in _WEEKDAYS:
        return _moved(day, sign * (sign * (_WEEKDAYS.index(what) - day.weekday()) % 7 or 7), "day")
    if what in _MONTHS:
        months = sign * (_MONTHS.index(what) + 1 - day.month) % 12 or 12
        return _moved(day.replace(day=1), sign * months, "month")
    return _moved(day, sign, what) if what in ("week", "month", "year") else None


def resolve(given: str | None, said_at: datetime) -> datetime | None:
    """The start of that day where the speaker was. None if it cannot be read."""
    words = " ".join((given or "").lower().split()).removeprefix("since ").removeprefix("until ")
    day = said_at.replace(hour=0, minute=0, second=0, microsecond=0)
    found = None
    with suppress(ValueError, OverflowError):
        if partial := _PARTIAL.fullmatch(words):
            found = day.replace(year=int(partial[1]), month=int(partial[2] or 1), day=1)
        else:
            found = _relative(words, day) or datetime.fromisoformat(words.upper())
    if found is None or abs(found.year - said_at.year) > 150:
        return None
    return found if found.tzinfo else found.replace(tzinfo=said_at.tzinfo)

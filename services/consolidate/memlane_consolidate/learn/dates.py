"""Reads a date that a model gave, relative to the time of the turn that it came from."""

import re
from contextlib import suppress
from datetime import datetime

from dateutil.relativedelta import relativedelta

from memlane_core.text.dates import single_day

_PARTIAL = re.compile(r"(\d{4})(?:-(\d\d))?")


def resolve(given: str | None, said_at: datetime) -> datetime | None:
    """Return the start of that day where the speaker was, or None if it cannot be read."""
    words = " ".join((given or "").lower().split()).removeprefix("since ").removeprefix("until ")
    day = said_at.replace(hour=0, minute=0, second=0, microsecond=0)
    found = None
    with suppress(ValueError, OverflowError):
        if partial := _PARTIAL.fullmatch(words):
            found = day.replace(year=int(partial[1]), month=int(partial[2] or 1), day=1)
        elif named := single_day(words, day.date()):
            found = datetime.combine(named, day.timetz())
        else:
            found = datetime.fromisoformat(words.upper())
    if found is None or abs(found.year - said_at.year) > 150:
        return None
    return found if found.tzinfo else found.replace(tzinfo=said_at.tzinfo)


def end_of(given: str | None, said_at: datetime) -> datetime | None:
    """Return the moment at which that day, month or year is over."""
    if (start := resolve(given, said_at)) is None:
        return None
    partial = _PARTIAL.fullmatch((given or "").strip())
    length = relativedelta(months=1 if partial[2] else 12) if partial else relativedelta(days=1)
    return start + length

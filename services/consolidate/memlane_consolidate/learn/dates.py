"""Reads a date that a model gave, relative to the time of the turn that it came from."""

import re
from contextlib import suppress
from datetime import datetime

from memlane_core.text.dates import single_day

_PARTIAL = re.compile(r"(\d{4})(?:-(\d\d))?")


def resolve(given: str | None, said_at: datetime) -> datetime | None:
    """The start of that day where the speaker was. None if it cannot be read."""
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

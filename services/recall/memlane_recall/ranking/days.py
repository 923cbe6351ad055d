"""How near a turn lies to the days that a query names."""

from datetime import date, datetime, time, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np

from memlane_core.base.arrays import Floats, Ints
from memlane_core.base.times import DAY, micros
from memlane_core.text.dates import EPOCH_DAY, Period
from memlane_recall.index.timeline import Timeline

_MOST_PERIODS = 4
_MOST_YEARS = 6
# "In March" is the latest March with any turns, and less likely an earlier one.
_EARLIER_YEAR = 0.5
_FADING_DAYS = 7


class Span(NamedTuple):
    start: int
    end: int
    first_day: int
    last_day: int
    weight: float


def _in_year(day: date, year: int) -> date:
    return date(year, day.month, 1) + timedelta(day.day - 1)


def _span(period: Period, years_back: int, zone: ZoneInfo, weight: float) -> Span:
    first, last = (_in_year(day, day.year - years_back) for day in (period.first, period.last))
    start, end = (micros(datetime.combine(d, time(), zone)) for d in (first, last + timedelta(1)))
    return Span(start, end, first.toordinal() - EPOCH_DAY, last.toordinal() - EPOCH_DAY, weight)


def spans(periods: list[Period], zone: ZoneInfo, timeline: Timeline) -> list[Span]:
    found = []
    for period in periods[:_MOST_PERIODS]:
        if not period.yearly:
            found.append(_span(period, 0, zone, 1))
            continue
        said_at = timeline.said_at
        latest = 1970 + int(said_at.max()) // (DAY * 1461 // 4)
        skipped = min(max(period.first.year - latest - 1, 0), period.first.year - 1900)
        weight = 1.0
        for back in range(skipped, skipped + _MOST_YEARS):
            found.append(span := _span(period, back, zone, weight))
            if span.start < said_at.min():
                break
            if weight == 1 and said_during([span], said_at).any():
                weight = _EARLIER_YEAR
    return found


def said_during(asked: list[Span], said_at: Ints) -> Floats:
    found = np.zeros(len(said_at), np.float32)
    for span in sorted(asked, key=lambda span: span.weight):
        found[(span.start <= said_at) & (said_at < span.end)] = span.weight
    return found


def said_near(asked: list[Span], said_at: Ints, *, after: bool) -> Floats:
    found = np.zeros(len(said_at), np.float32)
    for span in asked:
        days = ((said_at - span.end if after else span.start - 1 - said_at) / DAY).astype("f")
        np.maximum(found, span.weight * (days >= 0) * np.exp(-abs(days) / _FADING_DAYS), out=found)
    return found


def spoken_of(asked: list[Span], first_days: Ints, last_days: Ints) -> Floats:
    """Measure how much of the period that each turn speaks of lies within the days asked for."""
    found = np.zeros(len(first_days), np.float32)
    for span in asked:
        shared = np.minimum(last_days, span.last_day) - np.maximum(first_days, span.first_day) + 1
        share = np.maximum(shared, 0) / np.maximum(last_days - first_days + 1, 1)
        np.maximum(found, span.weight * np.sqrt(share, dtype=np.float32), out=found)
    return found

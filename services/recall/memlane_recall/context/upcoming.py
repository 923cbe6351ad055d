"""Finds what lies ahead: the plans that the user has told of, and their reminders."""

from collections.abc import Iterator
from datetime import date, timedelta

import numpy as np

from memlane_core.base.times import from_micros, micros
from memlane_core.text.dates import Period, mentions
from memlane_core.text.terms import fold
from memlane_recall.context.knowledge import Knowledge
from memlane_recall.context.lines import reminder_line

_PLANNED = 0.04
_SURELY_PLANNED = 0.25
# A plan with no date that can be read is taken to lie ahead for this long.
_UNDATED_DAYS = 75
_SURELY_AHEAD = timedelta(240)
_SOON_DAYS = 150
_MOST_READ = 200


def _ahead(period: Period, said_on: date) -> Period:
    """Dates are read as past ones, but a plan "in March" or "on Friday" means the coming one."""
    if period.last >= said_on:
        return period
    if period.yearly:
        return Period(period.first + timedelta(365), period.last + timedelta(365))
    week = timedelta(7 * (period.first == period.last and (said_on - period.last).days > 1))
    return Period(period.first + week, period.last + week)


def _today(known: Knowledge) -> date:
    return from_micros(known.question.now).astimezone(known.question.zone).date()


def is_about_later(known: Knowledge) -> bool:
    """Whether the request names coming days, on which the user may have something planned."""
    today, periods = _today(known), known.question.wording.periods
    soon = today + timedelta(_SOON_DAYS)
    return any(today < _ahead(period, today).first < soon for period in periods)


def _remembered(known: Knowledge, today: date, asked: list[Period]) -> list[tuple[int, int, int]]:
    """Rank the memories of kind `plan` that still hold, as `plans` ranks statements."""
    statements, memories, found = known.statements, known.space.memories, []
    rows = statements.row[statements.said :]
    planned = memories.kind.equals("plan")[rows] & known.memories[rows]
    for number in (np.flatnonzero(planned) + statements.said).tolist():
        end = known.space.state.memories.in_order[statements.row.item(number)].memory.valid_to
        last = (end - timedelta(seconds=1)).date() if end else today + timedelta(_UNDATED_DAYS)
        wanted = any(period.first <= last <= period.last for period in asked)
        found.append((-wanted, (last - today).days, number))
    return found


def plans(known: Knowledge) -> list[int]:
    """Return the plans that have not passed: those in the days asked for, then the soonest."""
    statements, question = known.statements, known.question
    today = _today(known)
    asked = [_ahead(period, today) for period in question.wording.periods]
    planned = statements.about("plans.event") * (known.visible & (statements.speaker == 0))
    numbers = np.flatnonzero(planned > _PLANNED)
    found = _remembered(known, today, asked)
    numbers = numbers[~np.isin(numbers, [number for *_, number in found])]
    for number in numbers[np.argsort(-statements.at[numbers])][:_MOST_READ].tolist():
        said_on = from_micros(statements.at.item(number)).astimezone(question.zone).date()
        named = mentions(fold(statements.text(number)), said_on)
        periods = [_ahead(each.periods[0], said_on) for each in named]
        sure = planned[number] > _SURELY_PLANNED
        if coming := [period for period in periods if period.last >= today]:
            wanted = any(a.first <= b.last and b.first <= a.last for a in asked for b in coming)
            # A month with no year is as likely to be the last one, unless a plan is being told.
            if sure or min(coming).first - said_on < _SURELY_AHEAD:
                found.append((-wanted, (min(coming).first - today).days, number))
        elif not periods and sure and (age := (today - said_on).days) < _UNDATED_DAYS:
            found.append((1, age, number))
    return [number for *_, number in sorted(found)]


def passed(known: Knowledge, ahead: list[int]) -> set[int]:
    """Return the statements that surely told of a plan, other than those that lie `ahead`."""
    planned = known.statements.about("plans.event") > _SURELY_PLANNED
    return set(np.flatnonzero(planned).tolist()) - set(ahead)


def reminders(known: Knowledge) -> Iterator[str]:
    jobs, question = known.space.state.jobs, known.question
    due = [
        (job.at, job.text)
        for name, (job, _) in jobs.added.items()
        if job.kind == "reminder" and job.at and job.text and name not in jobs.paused
    ]
    for at, text in sorted(due):
        if micros(at) >= question.now and not known.avoided.is_in(text):
            yield reminder_line(at, text, question.zone)

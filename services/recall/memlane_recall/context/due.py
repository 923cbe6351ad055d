"""Finds the reminders that have come due and that nobody has passed on.

Without a model of its own Memlane cannot speak, so the next assistant that asks for context does.
"""

from datetime import datetime, timedelta

from memlane_core.base.times import from_micros, micros
from memlane_core.domain.cron import latest_slot
from memlane_core.domain.state import State
from memlane_core.domain.state.jobs import JobEntry
from memlane_core.text.tokens import cut_to_tokens
from memlane_recall.context.budget import Budget, Section
from memlane_recall.context.knowledge import Knowledge
from memlane_recall.context.lines import reminder_line

_LONGEST_WAIT = timedelta(days=7)
# Recall has no side effects, so a reminder counts as told this long after the user is back.
_TOLD_AFTER = timedelta(minutes=30)
_MOST = 5
_TOKENS_EACH = 72
_SHARE = 0.4


def _open_slot(state: State, job: JobEntry, now: datetime) -> datetime | None:
    spec, jobs = job.spec, state.jobs
    # Under review, nothing that an agent wrote may reach every context unseen.
    is_trusted = spec.role == "owner" or state.configuration.policy == "auto"
    if spec.kind != "reminder" or spec.id in jobs.paused or not is_trusted:
        return None
    # Slots of a cron schedule are whole minutes, and the same minute is worked out only once.
    asked_at = now.replace(second=0, microsecond=0) if spec.cron else now
    slot, finished = latest_slot(spec, job.added.at, asked_at), jobs.finished.get(spec.id)
    has_come = spec.at or slot > jobs.resumed.get(spec.id, job.added).at
    is_open = has_come and not (finished and finished.slot >= slot)
    return slot if is_open and now - _LONGEST_WAIT < slot <= now else None


def due_reminders(known: Knowledge, budget: Budget) -> str:
    state, turns, now = known.space.state, known.space.turns, from_micros(known.question.now)
    slots = ((_open_slot(state, job, now), job.spec.text) for job in state.jobs.added.values())
    if not (due := sorted((slot, text) for slot, text in slots if slot and text)):
        return ""
    spoke = turns.said_at.values[turns.role.equals("user") & turns.recallable.values]
    told_through = spoke[spoke <= micros(now - _TOLD_AFTER)].max(initial=0)
    section = Section("Reminders that are due, and that the user asked to be told of:", budget)
    with budget.at_most(_SHARE):
        for slot, text in [pair for pair in due if micros(pair[0]) > told_through][-_MOST:]:
            # The user asked for it, so it is given, but without a name that they want to avoid.
            line = reminder_line(slot, known.avoided.without_names(text), known.question.zone)
            section.add(cut_to_tokens(line, _TOKENS_EACH))
    return section.text()

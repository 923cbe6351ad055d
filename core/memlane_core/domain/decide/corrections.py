"""Decides what superseding a memory means: that it was wrong, or that it has since changed."""

from datetime import datetime
from itertools import takewhile
from typing import Any

from memlane.errors import Conflict
from memlane_core.base.times import DAY, NEVER, from_micros, micros
from memlane_core.domain.decide.repeats import (
    DETAILS,
    inherit_pin,
    joined,
    merge_into,
    take_in,
    twin_of,
)
from memlane_core.domain.state import State
from memlane_core.domain.state.timelines import MemoryEntry, stated_period
from memlane_core.text.equivalence import same_statement
from memlane_schemas.base import Change
from memlane_schemas.memories import Assertion, Memory, MemoryAsserted, MemorySuperseded, Remember

NEEDED_BY_KIND = {"decision": "rationale", "incident": "cause", "runbook": "steps"}


def check_replaceable(old: MemoryEntry, field: str, since: datetime | None = None) -> None:
    """Refuse to supersede a version that has already been replaced.

    A memory that only ended can still be corrected, or divided within its period.
    """
    superseded = old.latest.superseded
    if superseded and (not superseded.since or (since and micros(since) >= old.latest.end)):
        raise Conflict(
            f"{field}: this memory has since been replaced. Change its newer version, "
            f"{superseded.by}, instead"
        )


def succeeds(command: Remember, old: MemoryEntry) -> bool:
    """Tell whether the old memory held until the new one's start. Otherwise it was wrong."""
    if command.valid_from in (None, old.memory.valid_from) or old.retracted:
        return False
    later = old.undated or stated_period(command)[0] > old.start
    return later and not same_statement(command.text, old.memory.text)


def inherited(command: Remember, old: MemoryEntry) -> dict[str, Any]:
    """Return the fields that a superseding memory leaves unsaid and takes from the old one."""
    names = {name for name in Assertion.model_fields if name not in command.model_fields_set}
    if not same_statement(command.text, old.memory.text):  # The old reasons may not hold.
        names -= set(DETAILS)
        if (needed := NEEDED_BY_KIND.get(old.memory.kind)) and not getattr(command, needed):
            names.discard("kind")
    if succeeds(command, old):
        names -= {"sources", "valid_to"}
    elif stated_period(command)[0] >= stated_period(old.memory)[1]:
        names.discard("valid_to")
    return {name: getattr(old.memory, name) for name in names}


def _kept_in_order(old: MemoryEntry, new: Memory, state: State, *, wholly: bool) -> list[Change]:
    """End the undated values that an earlier start would otherwise jump over.

    They were said before the old memory, so they must stay before the new one. They end a day
    apart, so that each of them still holds on some date.
    """
    start = stated_period(new)[0]
    if not (old.latest.in_force and new.valid_from and start < old.start):
        return []
    earlier = state.memories.started_by(old.timeline, old.start - 1)
    passed = takewhile(lambda entry: entry.undated and entry.start >= start, earlier)
    return [
        MemorySuperseded(id=entry.memory.id, by=new.id, since=from_micros(start - days * DAY))
        for days, entry in enumerate(passed, 0 if wholly else 1)
    ]


def supersede(
    old: MemoryEntry, asserted: MemoryAsserted, state: State, *, wholly: bool, reason: str | None
) -> tuple[tuple[Change, ...], str]:
    """Return the changes that put a memory in the old one's place, and that memory's id."""
    memory = asserted.memory
    since = None if wholly else memory.valid_from
    check_replaceable(old, "supersedes", since)
    if wholly and old.timeline is None and not old.superseded:
        changes, holder = take_in(asserted, state, dated=not asserted.undated)
    else:
        # It has to take the old one's place on the timeline, so a twin is merged into it instead.
        changes, holder = (asserted,), memory.id
        twin = twin_of(memory, state, dated=True)
        is_last = state.memories.end(old)[1] is None and stated_period(memory)[1] == NEVER
        if twin and is_last and twin.timeline is None and twin.start >= stated_period(memory)[0]:
            changes = (joined(asserted, twin, dated=True) or asserted, *merge_into(twin, holder))
    superseded = MemorySuperseded(id=old.memory.id, by=holder, since=since, reason=reason)
    in_order = _kept_in_order(old, memory, state, wholly=wholly)
    return (*changes, superseded, *in_order, *inherit_pin(old, holder)), holder

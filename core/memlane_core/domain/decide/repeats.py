"""Decides whether a memory is known already, and what a repeat adds to it."""

from typing import Any

from memlane_core.base.hashing import digest
from memlane_core.base.times import from_micros
from memlane_core.domain.projects import scope
from memlane_core.domain.state import State
from memlane_core.domain.state.timelines import MemoryEntry, keyed_timeline, stated_period
from memlane_core.text.equivalence import same_statement
from memlane_schemas import limits
from memlane_schemas.base import Change
from memlane_schemas.memories import (
    Memory,
    MemoryAsserted,
    MemoryPinned,
    MemoryRestored,
    MemorySuperseded,
)

DETAILS = ("rationale", "cause", "fix", "steps", "rejected_options")
_GENERAL_KINDS = {"fact", "preference", "observation"}


def _agree(one: Memory, other: Memory) -> bool:
    """Tell whether two memories agree in every field, other than text, that both have."""
    kinds = {one.kind, other.kind}
    details = ((getattr(one, name), getattr(other, name)) for name in (*DETAILS, "key"))
    return (
        scope(one.project) == scope(other.project)
        and all(other.metadata.get(name, value) == value for name, value in one.metadata.items())
        and (len(kinds - {"fact"}) < 2 or kinds <= _GENERAL_KINDS)
        and all(ours == theirs for ours, theirs in details if ours and theirs)
    )


def _overlap(memory: Memory, known: MemoryEntry, state: State, *, dated: bool) -> bool:
    """Tell whether a memory and a known one describe the same period.

    Moving back to a town starts a new period. On a key's timeline, a start that was stated
    (`dated`) does too, because an entry that is backdated later must end there.
    """
    start, end = stated_period(memory)
    known_start, known_end = state.memories.beginning(known), state.memories.end(known)[0]
    if memory.key and known.memory.key:
        return (known_start == start if dated else known_start <= start) and start < known_end
    timeline = known.timeline or keyed_timeline(memory.project, memory.key)
    started = state.memories.started_by(timeline, max(start, known_start))
    other = next((entry for entry in started if entry is not known), None)
    comes_between = other is not None and other.start > min(start, known_start)
    return known_start < end and start < known_end and not comes_between


def twin_of(memory: Memory, state: State, *, dated: bool) -> MemoryEntry | None:
    """Find the memory that makes the same statement in the same scope for the same time."""
    timeline = keyed_timeline(memory.project, memory.key)
    before = next(state.memories.started_by(timeline, stated_period(memory)[0]), None)
    for entry in state.memories.worded(memory.text):
        if memory.key and entry.memory.key and entry is not before and not entry.superseded:
            continue  # A value that keeps returning has many entries, of which one can match.
        merged = entry.latest.superseded
        known = state.memories.entries.get(merged.by) if merged and merged.duplicate else entry
        if not known or known.memory.id in (memory.id, memory.supersedes):
            continue
        usable = known.latest.in_force and _agree(memory, known.memory)
        if usable and _overlap(memory, known, state, dated=dated):
            return known
    return None


def joined(asserted: MemoryAsserted, entry: MemoryEntry, *, dated: bool) -> MemoryAsserted | None:
    """Make one memory that says what both do. Return None if the known one says it all."""
    memory, known = asserted.memory, entry.memory
    (start, end), (known_start, known_end) = stated_period(memory), stated_period(known)
    # An end that is given for the known period is when that period ends.
    ends_it = memory.valid_to is not None and (not dated or start == known_start)
    if not dated and memory.valid_to is None:
        end = known_end  # Merely saying it again does not lift a known end.
    earlier = start < known_start and not entry.latest.start_unknown
    fields: dict[str, Any] = {
        "valid_from": memory.valid_from if earlier else known.valid_from,
        "valid_to": memory.valid_to if ends_it or end > known_end else known.valid_to,
        "kind": memory.kind if known.kind == "fact" else known.kind,
    }
    fields |= {name: getattr(known, name) or getattr(memory, name) for name in (*DETAILS, "key")}
    fields |= {name: _both(known, memory, name) for name in ("aliases", "tags")}
    fields |= {"metadata": known.metadata | memory.metadata}
    if all(getattr(known, name) == value for name, value in fields.items()):
        return None
    # These alone are not worth a new version, because most repeats cite another turn.
    fields |= {name: _both(known, memory, name) for name in ("sources", "topics")}
    fields |= {"importance": max(known.importance, memory.importance)}
    return MemoryAsserted(
        memory=memory.model_copy(update=fields),
        undated=asserted.undated if earlier else entry.undated,
        sources_inherited=entry.sources_inherited and not memory.sources,
    )


def adds_nothing(memory: Memory, known: MemoryEntry) -> bool:
    """Tell whether the known memory says all that this one does, for all of its period."""
    same = same_statement(memory.text, known.memory.text) and _agree(memory, known.memory)
    return same and not joined(MemoryAsserted(memory=memory), known, dated=True)


def _both(known: Memory, new: Memory, name: str) -> tuple[Any, ...]:
    ours: tuple[Any, ...] = getattr(known, name)
    return (ours + tuple(i for i in getattr(new, name) if i not in ours))[: limits.LIST_ITEMS]


def merge_into(known: MemoryEntry, memory_id: str) -> tuple[Change, ...]:
    merged = MemorySuperseded(id=known.memory.id, by=memory_id, duplicate=True)
    return merged, *inherit_pin(known, memory_id)


def inherit_pin(old: MemoryEntry, memory_id: str) -> tuple[Change, ...]:
    return (MemoryPinned(id=memory_id, pinned=True),) if old.pinned else ()


def take_in(
    asserted: MemoryAsserted, state: State, *, dated: bool
) -> tuple[tuple[Change, ...], str]:
    """Return the changes that store a memory or merge it with its twin, and the final id."""
    memory = asserted.memory
    known = twin_of(memory, state, dated=dated)
    if known is None:
        return (asserted,), memory.id
    if both := joined(asserted, known, dated=dated):
        return (both, *merge_into(known, memory.id)), memory.id
    if known.archived:
        return (MemoryRestored(id=known.memory.id, reason="remembered again"),), known.memory.id
    return (), known.memory.id


def resumed(memory: Memory, state: State) -> tuple[Change, ...]:
    """Resume the value that a backdated memory interrupts, if that was said again later."""
    start = stated_period(memory)[0]
    timeline = keyed_timeline(memory.project, memory.key)
    before = next(state.memories.started_by(timeline, start), None)
    if before is None or same_statement(before.memory.text, memory.text):
        return ()
    if (again := state.memories.repeated(before, start)) is None:
        return ()
    name = f"{digest(memory.id) % 16**12:012x}"
    fields = {"id": name, "valid_from": from_micros(again), "supersedes": None}
    copy = before.memory.model_copy(update=fields)
    asserted = MemoryAsserted(memory=copy, undated=True, by_owner=before.by_owner)
    return asserted, *inherit_pin(before, name)

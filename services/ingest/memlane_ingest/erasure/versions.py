"""Finds the other copies and the earlier versions of a memory that is to be erased."""

from collections import defaultdict
from collections.abc import Sequence

from memlane_core.domain.state.memories import MemoryEntry, MemoryState
from memlane_core.domain.state.stamp import IMPORT, Stamp
from memlane_core.log.records import Record
from memlane_core.text.equivalence import statement
from memlane_schemas.base import Change
from memlane_schemas.memories import MemoryAsserted, MemorySuperseded


def withdrawn_mark(memory_id: str) -> str:
    """Mark an erased memory that had been retracted, and so no longer replaced anything.

    It is stored with the erased ids, because an interrupted erasure may already have deleted the
    retraction.
    """
    return f"withdrawn:{memory_id}"


def fold_memories(commits: Sequence[Record], erased: set[str]) -> MemoryState:
    memories = MemoryState(defaultdict(set))
    for commit in commits:
        stamp = Stamp(commit.position, commit.recorded_at, "")
        for change in commit.changes:
            if not (isinstance(change, MemorySuperseded) and withdrawn_mark(change.by) in erased):
                memories.apply(change, stamp)
    return memories


def copies(memory_id: str, changes: Sequence[Change]) -> set[str]:
    """Find the memory, its duplicates, and whatever else makes the same statement."""
    # Memories are linked to their statements, and a statement is a tuple so that it is no id.
    linked: defaultdict[object, set[object]] = defaultdict(set)
    for change in changes:
        if isinstance(change, MemoryAsserted):
            one, other = change.memory.id, (statement(change.memory.text),)
            linked[one].add(other)
            linked[other].add(one)
        elif isinstance(change, MemorySuperseded) and change.duplicate:
            linked[change.id].add(change.by)
            linked[change.by].add(change.id)
    found: set[object] = set()
    waiting: set[object] = {memory_id}
    while waiting:
        found |= waiting
        waiting = set().union(*(linked[each] for each in waiting)) - found
    return {each for each in found if isinstance(each, str)}


def earlier_versions(memory_id: str, same: set[str], memories: MemoryState) -> set[str]:
    """Find what the memory corrected and, for a note, what was imported under its key.

    A value that holds for an earlier period, or that holds again, is a memory of its own.
    """
    if (target := memories.entries.get(memory_id)) is None:
        return set()
    found, waiting, notes = {target}, [target], set()
    while waiting:
        entry = waiting.pop()
        name = entry.memory.id
        related = [e for e in memories.predecessors.get(name, ()) if _is_replaced_by(e, name)]
        for change in entry.superseded:
            later = None if change.since else memories.entries.get(change.by)
            abandoned = later and not later.latest.in_force and later.order < target.order
            if later and (abandoned or change.by in same):
                related.append(later)
        if entry.memory.author == IMPORT and entry.memory.key and entry.timeline not in notes:
            notes.add(entry.timeline)
            versions = memories.timeline(entry.memory.project, entry.memory.key)
            related += (e for e in versions if e.memory.author == IMPORT and e.order < target.order)
        waiting += set(related) - found
        found.update(related)
    return {entry.memory.id for entry in found}


def _is_replaced_by(entry: MemoryEntry, memory_id: str) -> bool:
    wholly = any(change.by == memory_id and not change.since for change in entry.superseded)
    return wholly and not entry.latest.in_force

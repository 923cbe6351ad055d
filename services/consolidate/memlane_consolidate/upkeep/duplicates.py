"""Merges memories that make the same statement.

`remember` already does, so this is for those that came together later, as by a correction.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator

from memlane_consolidate.names import EXTRACTIVE
from memlane_consolidate.space.writer import MemoryWriter
from memlane_core.base import times
from memlane_core.domain.decide.repeats import DETAILS, adds_nothing
from memlane_core.domain.projects import scope
from memlane_core.domain.state import State
from memlane_core.domain.state.memories import MemoryEntry
from memlane_core.text.equivalence import statement
from memlane_schemas.memories import Memory
from memlane_schemas.operations import Operations


def _seniority(entry: MemoryEntry) -> tuple[object, ...]:
    details = sum(bool(getattr(entry.memory, name)) for name in DETAILS)
    return not entry.memory.key, not entry.pinned, entry.start, -details, entry.order


def find_duplicates(state: State, now: int) -> Iterator[tuple[Memory, Memory]]:
    """Yield pairs of the memory that goes and the one that stays."""
    alike: defaultdict[Hashable, list[MemoryEntry]] = defaultdict(list)
    for entry in state.memories.in_order:
        memory = entry.memory
        holds = entry.status == "active" and state.memories.holds(entry, now)
        if holds and EXTRACTIVE not in memory.tags:
            end = state.memories.end(entry)[0]
            alike[scope(memory.project), end, statement(memory.text)].append(entry)
    for entries in alike.values():
        staying, *others = sorted(entries, key=_seniority)
        for going in others:
            # One that was restored or pinned is wanted as it is.
            untouched = all(revision.status == "active" for revision in going.history)
            if untouched and not going.pinned and adds_nothing(going.memory, staying):
                yield going.memory, staying.memory


async def merge_duplicates(writer: MemoryWriter) -> None:
    writer.progress("Merging duplicates")
    for going, staying in find_duplicates(await writer.refresh(), times.micros(times.now())):
        await writer.write(
            Operations.merge,
            ("merge", *sorted((going.id, staying.id))),
            ("merged", f"“{going.text}” into “{staying.text}”"),
            id=going.id,
            into=staying.id,
            reason="They say the same.",
        )

"""What becomes of words that are known already: one memory, or another stretch of time."""

from typing import Any

from memlane_core.base.hashing import canonical_text, digest
from memlane_core.base.times import NEVER, from_micros, micros
from memlane_core.domain.projects import scope
from memlane_core.domain.state import State
from memlane_core.domain.state.memories import MemoryEntry
from memlane_schemas import limits
from memlane_schemas.base import Change
from memlane_schemas.memories import (
    Memory,
    MemoryAsserted,
    MemoryPinned,
    MemoryRestored,
    MemorySuperseded,
)

_DETAILS = ("rationale", "cause", "fix", "steps", "rejected_options")
_LABELS = ("sources", "tags", "topics")


def _stated_period(memory: Memory) -> tuple[int, int]:
    start = micros(memory.valid_from) if memory.valid_from else -NEVER
    return start, micros(memory.valid_to) if memory.valid_to else NEVER


def twin_of(memory: Memory, state: State, *, dated: bool) -> MemoryEntry | None:
    """The same words in the same scope for the same time. Moving back to a town is news.

    So is a start that was stated (`dated`) and is new to its timeline: an entry that is backdated
    later must end there.
    """
    start, end = _stated_period(memory)
    before = state.memories.last_started(memory, start)
    for entry in state.memories.worded(memory.text):
        if (
            memory.key
            and entry.memory.key
            and entry is not before
            and len(entry.status_changes) == 1
        ):
            continue  # a value that keeps returning has many entries, of which one can match
        superseded = entry.status_changes[-1].superseded
        merged = superseded and superseded.duplicate
        known = state.memories.entries.get(superseded.by) if superseded and merged else entry
        if known is None or known.status not in ("active", "archived"):
            continue
        itself = known.memory.id in (memory.id, memory.supersedes)
        if itself or scope(known.memory.project) != scope(memory.project):
            continue
        known_end = state.memories.end(known)[0]
        if not (memory.key and known.memory.key):
            same_time = known.start < end and start < known_end
        else:
            within = known.start == start if dated else known.start <= start
            same_time = memory.key == known.memory.key and within and start < known_end
        if same_time:
            return known
    return None


def _joined(memory: Memory, known: Memory, *, dated: bool) -> Memory | None:
    """One memory that says what both do, or None if the known one says it all."""
    (start, end), (known_start, known_end) = _stated_period(memory), _stated_period(known)
    # An end given for the period that is known is when that period ends.
    ends_it = memory.valid_to is not None and (not dated or start == known_start)
    if not dated and memory.valid_to is None:
        end = known_end  # merely saying it again does not lift a known end
    fields: dict[str, Any] = {
        "valid_from": memory.valid_from if start < known_start else known.valid_from,
        "valid_to": memory.valid_to if ends_it or end > known_end else known.valid_to,
        "key": memory.key or known.key,
    }
    fields |= {name: getattr(known, name) or getattr(memory, name) for name in _DETAILS}
    fields |= {"kind": memory.kind if known.kind == "fact" else known.kind}
    fields |= {"aliases": _both(known.aliases, memory.aliases)}
    if all(getattr(known, name) == value for name, value in fields.items()):
        return None
    # These alone would not be worth a new version: most repeats cite another turn.
    fields |= {name: _both(getattr(known, name), getattr(memory, name)) for name in _LABELS}
    return memory.model_copy(
        update=fields | {"importance": max(known.importance, memory.importance)}
    )


def _both(known: tuple[Any, ...], new: tuple[Any, ...]) -> tuple[Any, ...]:
    return (known + tuple(item for item in new if item not in known))[: limits.LIST_ITEMS]


def take_in(memory: Memory, state: State, *, dated: bool) -> tuple[tuple[Change, ...], str]:
    """The changes after which it holds, as one memory, and that memory's id."""
    known = twin_of(memory, state, dated=dated)
    if known is None:
        return (MemoryAsserted(memory=memory),), memory.id
    if joined := _joined(memory, known.memory, dated=dated):
        merged = MemorySuperseded(id=known.memory.id, by=memory.id, duplicate=True)
        pinned = (MemoryPinned(id=memory.id, pinned=True),) if known.pinned else ()
        return (MemoryAsserted(memory=joined), merged, *pinned), memory.id
    if known.status == "archived":
        return (MemoryRestored(id=known.memory.id, reason="remembered again"),), known.memory.id
    return (), known.memory.id


def resumed(memory: Memory, state: State) -> tuple[Change, ...]:
    """A backdated entry ends the one before it only until that one was said again."""
    start = _stated_period(memory)[0]
    before = state.memories.last_started(memory, start)
    if before is None or before.memory.id == memory.supersedes:
        return ()
    again = state.memories.repeated(before, start)
    if again is None or canonical_text(before.memory.text) == canonical_text(memory.text):
        return ()
    name = f"{digest(memory.id) % 16**12:012x}"
    copy = {"id": name, "valid_from": from_micros(again), "supersedes": None}
    pinned = (MemoryPinned(id=name, pinned=True),) if before.pinned else ()
    return MemoryAsserted(memory=before.memory.model_copy(update=copy)), *pinned

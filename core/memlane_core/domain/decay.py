"""How a memory fades while nobody uses it."""

import math

from memlane_core.base.times import DAY, micros
from memlane_core.domain.state.memories import MemoryEntry
from memlane_schemas.memories import Kind

# Decisions, lessons and runbooks are absent: they do not fade.
HALF_LIFE_DAYS: dict[Kind, int] = {
    "observation": 30,
    "summary": 90,
    "insight": 180,
    "plan": 365,
    "event": 365,
    "fact": 365,
    "incident": 365,
    "preference": 730,
    "person": 730,
    "project": 730,
}
FADED = 0.1


def fades(entry: MemoryEntry) -> bool:
    """Tell whether a memory fades. What the owner wrote, imported or pinned never does."""
    return entry.memory.kind in HALF_LIFE_DAYS and not entry.pinned and not entry.by_owner


def strength(entry: MemoryEntry, now: int) -> float:
    """Return a number that starts at 1 and falls towards 0 while the memory is not used."""
    memory = entry.memory
    if not fades(entry):
        return 1.0
    slowed = 4 ** (memory.importance - 0.5) * (1 + 2 * memory.emotion) * math.log2(2 + entry.uses)
    idle = max(now - max(micros(entry.refreshed_at), entry.start), 0)
    return float(0.5 ** (idle / (HALF_LIFE_DAYS[memory.kind] * DAY * slowed)))

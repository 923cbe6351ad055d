"""Tells whether the part of a turn that a memory was drawn from has been edited since."""

import numpy as np

from memlane_core.base.times import NEVER
from memlane_core.domain.state.memories import MemoryEntry
from memlane_core.text.equivalence import undermines
from memlane_recall.index.space import SpaceIndex
from memlane_schemas.memories import Source


def _versions(space: SpaceIndex, source: Source, *times: int) -> list[str]:
    """Return the turn's text at each time, or nothing if it was never edited."""
    turns, latest = space.turns, space.turn_versions.find(source.thread or "", source.id or "")
    if latest < 0 or (first := int(turns.first.values[latest])) == latest:
        return []
    rows = first + np.flatnonzero(turns.first.values[first : latest + 1] == first)
    places = turns.replaced_at.values[rows[:-1]].searchsorted(times, side="right")
    return [turns.text[row] for row in rows[places].tolist()]


def has_edited_source(space: SpaceIndex, entry: MemoryEntry, known_at: int = NEVER) -> bool:
    memory, recorded_at = entry.memory, entry.history[0].known_from
    return any(
        undermines(*texts, claim=source.quote or memory.text)
        for source in memory.sources
        if source.type == "turn" and (texts := _versions(space, source, recorded_at, known_at))
    )

"""Folds the changes to memories, and finds memories by their words, names and sources."""

from bisect import bisect_right, insort
from collections import defaultdict
from collections.abc import Callable, Iterator
from operator import attrgetter

from memlane_core.base.hashing import canonical_text, digest, turn_key
from memlane_core.base.times import micros
from memlane_core.domain.state.stamp import IMPORT, SLEEP, Stamp, Touched
from memlane_core.domain.state.timelines import (
    MemoryEntry,
    Revision,
    Timeline,
    Timelines,
    keyed_timeline,
    stated_period,
)
from memlane_core.text.equivalence import statement
from memlane_schemas.base import Change
from memlane_schemas.links import MemoriesUsed
from memlane_schemas.memories import (
    MemoriesArchived,
    Memory,
    MemoryAsserted,
    MemoryPinned,
    MemoryRepeated,
    MemoryRestored,
    MemoryRetracted,
    MemorySuperseded,
)

__all__ = ["ENTITY_KINDS", "MemoryEntry", "MemoryState", "names_of"]

ENTITY_KINDS = ("person", "project")
_EVERY_FIELD = set(Memory.model_fields)
# 0.2.0 did not record that a memory was undated, but it started such a memory at its commit.
_COMMIT_DELAY = 30_000_000


def names_of(memory: Memory) -> set[str]:
    if memory.kind not in ENTITY_KINDS:
        return set()
    return {canonical_text(name) for name in (memory.text, *memory.aliases)}


def _statement_digest(entry: MemoryEntry) -> int:
    return digest(statement(entry.memory.text))


class _Lookup:
    """Finds entries by a hash. It is filled on first use, because recall never needs it."""

    def __init__(self, entries: list[MemoryEntry], hashed: Callable[[MemoryEntry], int]) -> None:
        self._entries, self._hashed = entries, hashed
        self._latest: dict[int, MemoryEntry] = {}
        # A chain through the entries, since a list for each would nearly always hold just one.
        self._earlier: list[MemoryEntry | None] = []

    def _filled(self) -> dict[int, MemoryEntry]:
        for entry in self._entries[len(self._earlier) :]:
            self._earlier.append(self._latest.get(key := self._hashed(entry)))
            self._latest[key] = entry
        return self._latest

    def __contains__(self, key: int) -> bool:
        return key in self._filled()

    def get(self, key: int) -> Iterator[MemoryEntry]:
        """Yield the entries with this hash, the latest first."""
        entry = self._filled().get(key)
        while entry:
            yield entry
            entry = self._earlier[entry.order]


class MemoryState(Timelines):
    def __init__(self, touched: Touched) -> None:
        super().__init__(touched)
        self._repeats: defaultdict[tuple[Timeline | None, str], list[int]] = defaultdict(list)
        self._by_statement = _Lookup(self.in_order, _statement_digest)
        self.by_digest = _Lookup(self.in_order, attrgetter("digest"))
        self.by_name: defaultdict[str, list[MemoryEntry]] = defaultdict(list)
        self.by_source_turn: defaultdict[int, list[MemoryEntry]] = defaultdict(list)

    def apply(self, change: Change, stamp: Stamp) -> None:
        match change:
            case MemoryAsserted() if change.memory.id not in self.entries:
                self._add(change, stamp)
            case MemorySuperseded() if entry := self.entries.get(change.id):
                if change.duplicate and (twin := self.entries.get(change.by)):
                    twin.by_owner |= entry.by_owner
                self._supersede(entry, change, stamp)
            case MemoryRetracted() if entry := self.entries.get(change.id):
                entry.retracted = change
                self._settle(entry, stamp, change.reason)
            case MemoryRestored() if entry := self.entries.get(change.id):
                entry.retracted, entry.archived, entry.refreshed_at = None, False, stamp.at
                # Any other supersession is undone by retracting the memory that it names.
                entry.superseded = tuple(
                    each for each in entry.superseded if self.can_retract(each)
                )
                self._touched["memories"].add((change.id,))
                self._settle(entry, stamp, change.reason)
            case MemoryRepeated() if entry := self.entries.get(change.id):
                said = self._repeats[entry.timeline, statement(entry.memory.text)]
                insort(said, micros(stamp.at))
            case MemoriesArchived():
                for entry in filter(None, map(self.entries.get, change.ids)):
                    # The sleep of 0.2.0 also archived what the owner had written or imported.
                    entry.archived |= not (entry.by_owner and stamp.author == SLEEP)
                    self._settle(entry, stamp, "faded")
            case MemoryPinned() if entry := self.entries.get(change.id):
                entry.pinned = change.pinned
                self._touched["memories"].add((change.id,))
            case MemoriesUsed():
                for entry in filter(None, map(self.entries.get, change.ids)):
                    entry.uses += 1
                    entry.refreshed_at = stamp.at
                    self._touched["memories"].add((entry.memory.id,))

    def _add(self, change: MemoryAsserted, stamp: Stamp) -> None:
        memory = change.memory
        # A stored memory has every field set, and its own set of them is half of an entry's bytes.
        object.__setattr__(memory, "__pydantic_fields_set__", _EVERY_FIELD)
        order, recorded_at = len(self.in_order), micros(stamp.at)
        start, end = stated_period(memory)
        old = self.entries.get(memory.supersedes or "")
        corrected = old if old and old.memory.valid_from == memory.valid_from else None
        if (undated := change.undated) is None:
            undated = corrected.undated if corrected else abs(recorded_at - start) < _COMMIT_DELAY
        timeline = keyed_timeline(memory.project, memory.key)
        # An approved proposal is committed by the owner, and keeps its agent as its author.
        by_owner = stamp.role == "owner" and memory.author == stamp.author
        first = Revision(
            stamp, recorded_at, memory.rationale, "active", None, timeline, start, False, end
        )
        entry = MemoryEntry(
            memory,
            order=order,
            rank=corrected.rank if corrected else order,
            digest=digest(memory.text),
            timeline=timeline,
            history=[first],
            refreshed_at=stamp.at,
            stands_from=start,
            undated=undated,
            sources_inherited=change.sources_inherited,
            by_owner=by_owner or change.by_owner or memory.author == IMPORT,
        )
        self._enter(entry)
        if undated and memory.valid_to:
            self._settle(entry, stamp)
        for name in names_of(memory):
            self.by_name[name].append(entry)
        for source in () if change.sources_inherited else memory.sources:
            if source.type == "turn" and source.thread and source.id:
                self.by_source_turn[turn_key(source.thread, source.id)].append(entry)

    def can_retract(self, change: MemorySuperseded) -> bool:
        """Tell whether retracting the superseding memory would undo this change."""
        return change.by in self.entries and not change.duplicate

    def worded(self, text: str) -> Iterator[MemoryEntry]:
        """Yield the entries that make the same statement, the latest first."""
        return self._by_statement.get(digest(statement(text)))

    def repeated(self, entry: MemoryEntry, after: int) -> int | None:
        """Return when the entry was first said again after this time, if it still held then."""
        times = self._repeats.get((entry.timeline, statement(entry.memory.text)), [])
        place = bisect_right(times, after)
        return times[place] if place < len(times) and times[place] < self.end(entry)[0] else None

"""Memories on two time axes. `known_at` and `valid_at` are microseconds throughout."""

from bisect import bisect_left, bisect_right, insort
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from memlane_core.base.hashing import canonical_text, digest, turn_key
from memlane_core.base.times import NEVER, micros
from memlane_core.domain.projects import scope
from memlane_core.domain.state.stamp import Stamp, Touched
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
    Standing,
)

ENTITY_KINDS = ("person", "project")
_EVERY_FIELD = set(Memory.model_fields)
Timeline = tuple[str | None, str | None]
"""A scope and a key."""


class StatusChange(NamedTuple):
    """A point at which a memory's standing changed."""

    stamp: Stamp
    known_from: int
    status: Standing
    reason: str | None = None
    superseded: MemorySuperseded | None = None


@dataclass(slots=True, eq=False)
class MemoryEntry:
    memory: Memory
    order: int
    rank: int
    """Orders entries with one start. A correction has that of what it corrects."""
    start: int
    digest: int
    timeline: Timeline | None
    status_changes: list[StatusChange]
    refreshed_at: datetime
    pinned: bool = False
    uses: int = 0

    @property
    def status(self) -> Standing:
        return self.status_changes[-1].status

    def standing(self, known_at: int) -> StatusChange | None:
        """None before it was recorded."""
        for status_change in reversed(self.status_changes):
            if status_change.known_from <= known_at:
                return status_change
        return None

    def keeps_its_place(self, known_at: int) -> bool:
        """Whether it ends the entry before it on its timeline.

        An archived one does, or fading would bring an older value back as true.
        """
        status_change = self.standing(known_at)
        if status_change is None or status_change.status == "retracted":
            return False
        return status_change.superseded is None or status_change.superseded.since is not None


def _place(entry: MemoryEntry) -> tuple[int, int, int]:
    return entry.start, entry.rank, entry.order


def names_of(memory: Memory) -> set[str]:
    if memory.kind not in ENTITY_KINDS:
        return set()
    return {canonical_text(name) for name in (memory.text, *memory.aliases)}


class _Lookup:
    """Entries by a hash. It is filled on first use, since recall's load would pay and not gain."""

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
        """The latest first."""
        entry = self._filled().get(key)
        while entry:
            yield entry
            entry = self._earlier[entry.order]


class Memories:
    def __init__(self, touched: Touched) -> None:
        self._touched = touched
        self.entries: dict[str, MemoryEntry] = {}
        self.in_order: list[MemoryEntry] = []
        self.timelines: dict[Timeline, list[MemoryEntry]] = {}
        # Without the entries that are withdrawn now, which a long chain of corrections leaves.
        self._standing: dict[Timeline, list[MemoryEntry]] = {}
        self._repeats: defaultdict[tuple[Timeline | None, str], list[int]] = defaultdict(list)
        self._by_wording = _Lookup(
            self.in_order, lambda entry: hash(canonical_text(entry.memory.text))
        )
        self.by_digest = _Lookup(self.in_order, lambda entry: entry.digest)
        self.by_name: defaultdict[str, list[MemoryEntry]] = defaultdict(list)
        self.by_source_turn: defaultdict[int, list[MemoryEntry]] = defaultdict(list)
        self.predecessors: defaultdict[str, list[MemoryEntry]] = defaultdict(list)

    def apply(self, change: Change, stamp: Stamp) -> None:
        match change:
            case MemoryAsserted(memory=memory) if memory.id not in self.entries:
                self._add(memory, stamp)
            case MemorySuperseded() if change.id in self.entries:
                self.predecessors[change.by].append(self.entries[change.id])
                self._turn(change.id, stamp, "superseded", change.reason, change)
            case MemoryRetracted():
                self._turn(change.id, stamp, "retracted", change.reason)
            case MemoryRestored() if entry := self.entries.get(change.id):
                entry.refreshed_at = stamp.at
                self._turn(change.id, stamp, "active", change.reason)
            case MemoryRepeated() if entry := self.entries.get(change.id):
                insort(
                    self._repeats[entry.timeline, canonical_text(entry.memory.text)],
                    micros(stamp.at),
                )
            case MemoriesArchived():
                for memory_id in change.ids:
                    self._turn(memory_id, stamp, "archived", "faded")
            case MemoryPinned() if entry := self.entries.get(change.id):
                entry.pinned = change.pinned
                self._touched["memories"].add((change.id,))
            case MemoriesUsed():
                for entry in filter(None, map(self.entries.get, change.ids)):
                    entry.uses += 1
                    entry.refreshed_at = stamp.at
                    self._touched["memories"].add((entry.memory.id,))

    def _add(self, memory: Memory, stamp: Stamp) -> None:
        # A stored memory has every field set, and its own set of them is half of an entry's bytes.
        object.__setattr__(memory, "__pydantic_fields_set__", _EVERY_FIELD)
        order = len(self.in_order)
        start = micros(memory.valid_from) if memory.valid_from else -NEVER
        corrected = self.entries.get(memory.supersedes or "")
        entry = MemoryEntry(
            memory,
            order=order,
            rank=corrected.rank if corrected and corrected.start == start else order,
            start=start,
            digest=digest(memory.text),
            timeline=(scope(memory.project), memory.key) if memory.key else None,
            status_changes=[StatusChange(stamp, micros(stamp.at), "active", memory.rationale)],
            refreshed_at=stamp.at,
        )
        self.entries[memory.id] = entry
        self.in_order.append(entry)
        for name in names_of(memory):
            self.by_name[name].append(entry)
        for source in memory.sources:
            if source.type == "turn" and source.thread and source.id:
                self.by_source_turn[turn_key(source.thread, source.id)].append(entry)
        if entry.timeline:
            insort(self.timelines.setdefault(entry.timeline, []), entry, key=_place)
        self._touch(entry)

    def _turn(
        self,
        memory_id: str,
        stamp: Stamp,
        status: Standing,
        reason: str | None,
        superseded: MemorySuperseded | None = None,
    ) -> None:
        if entry := self.entries.get(memory_id):
            entry.status_changes.append(
                StatusChange(stamp, micros(stamp.at), status, reason, superseded)
            )
            self._touch(entry)

    def _touch(self, entry: MemoryEntry) -> None:
        self._touched["memories"].add((entry.memory.id,))
        if not entry.timeline:
            return
        standing = self._standing.setdefault(entry.timeline, [])
        place = bisect_left(standing, _place(entry), key=_place)
        listed = entry in standing[place : place + 1]
        standing[place : place + listed] = [entry] if entry.keeps_its_place(NEVER) else []
        if before := next(self._along(entry, -1, NEVER), None):
            self._touched["memories"].add((before.memory.id,))

    def worded(self, text: str) -> Iterator[MemoryEntry]:
        """The entries with these words, the latest first."""
        return self._by_wording.get(hash(canonical_text(text)))

    def timeline(self, project: str | None, key: str | None) -> list[MemoryEntry]:
        return self.timelines.get((scope(project), key), [])

    def repeated(self, entry: MemoryEntry, after: int) -> int | None:
        """When it was first said again past that time, if it still held by then."""
        times = self._repeats.get((entry.timeline, canonical_text(entry.memory.text)), [])
        place = bisect_right(times, after)
        return times[place] if place < len(times) and times[place] < self.end(entry)[0] else None

    def last_started(self, memory: Memory, valid_at: int) -> MemoryEntry | None:
        """On the timeline that the memory belongs to."""
        standing = self._standing.get((scope(memory.project), memory.key), [])
        place = bisect_right(standing, valid_at, key=lambda entry: entry.start)
        return standing[place - 1] if place else None

    def _along(self, entry: MemoryEntry, step: int, known_at: int) -> Iterator[MemoryEntry]:
        among = self._standing if known_at == NEVER else self.timelines
        timeline = among[entry.timeline] if entry.timeline else []
        find = bisect_right if step > 0 else bisect_left
        place = find(timeline, _place(entry), key=_place) + min(step, 0)
        while 0 <= place < len(timeline):
            if timeline[place].keeps_its_place(known_at):
                yield timeline[place]
            place += step

    def end(self, entry: MemoryEntry, known_at: int = NEVER) -> tuple[int, MemoryEntry | None]:
        """When it stops holding, and the memory that takes over, if one does."""
        status_change = entry.standing(known_at)
        superseded = status_change.superseded if status_change else None
        corrector = self.entries.get(superseded.by) if superseded else None
        if not entry.keeps_its_place(known_at):
            return entry.start, corrector
        end = micros(entry.memory.valid_to) if entry.memory.valid_to else NEVER
        successor = None
        if entry.timeline and (successor := next(self._along(entry, 1, known_at), None)):
            end = min(end, successor.start)
        if superseded and superseded.since and micros(superseded.since) <= end:
            return micros(superseded.since), corrector
        return end, successor or corrector

    def period(self, entry: MemoryEntry, known_at: int = NEVER) -> tuple[int, int]:
        """The valid times at which recall gives it; empty when it never does."""
        status_change = entry.standing(known_at)
        if status_change is None or status_change.status == "archived":
            return entry.start, entry.start
        if status_change.status == "active" and not (entry.timeline or entry.memory.valid_to):
            return entry.start, NEVER
        return entry.start, self.end(entry, known_at)[0]

    def holds(self, entry: MemoryEntry, valid_at: int, known_at: int = NEVER) -> bool:
        start, end = self.period(entry, known_at)
        return start <= valid_at < end

    def successors(self, entry: MemoryEntry, known_at: int = NEVER) -> Iterator[MemoryEntry]:
        seen = {entry}
        while (later := self.end(entry, known_at)[1]) and later not in seen:
            seen.add(entry := later)
            yield entry

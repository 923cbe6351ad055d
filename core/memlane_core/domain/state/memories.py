"""Memories on two time axes. `known_at` and `valid_at` are microseconds throughout."""

from bisect import bisect_left, bisect_right, insort
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from memlane_core.base.hashing import digest, plain, turn_key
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


class Turning(NamedTuple):
    """A point at which a memory's standing changed."""

    stamp: Stamp
    known_from: int
    status: Standing
    reason: str | None = None
    superseded: MemorySuperseded | None = None


@dataclass(slots=True, eq=False)
class Entry:
    memory: Memory
    order: int
    rank: int
    """Orders entries with one start. A correction has that of what it corrects."""
    start: int
    digest: int
    timeline: Timeline | None
    turnings: list[Turning]
    refreshed_at: datetime
    pinned: bool = False
    uses: int = 0

    @property
    def status(self) -> Standing:
        return self.turnings[-1].status

    def standing(self, known_at: int) -> Turning | None:
        """None before it was recorded."""
        for turning in reversed(self.turnings):
            if turning.known_from <= known_at:
                return turning
        return None

    def keeps_its_place(self, known_at: int) -> bool:
        """Whether it ends the entry before it on its timeline.

        An archived one does, or fading would bring an older value back as true.
        """
        turning = self.standing(known_at)
        if turning is None or turning.status == "retracted":
            return False
        return turning.superseded is None or turning.superseded.since is not None


def _place(entry: Entry) -> tuple[int, int, int]:
    return entry.start, entry.rank, entry.order


def names_of(memory: Memory) -> set[str]:
    if memory.kind not in ENTITY_KINDS:
        return set()
    return {plain(name) for name in (memory.text, *memory.aliases)}


class _Lookup:
    """Entries by a hash. It is filled on first use, since recall's load would pay and not gain."""

    def __init__(self, entries: list[Entry], hashed: Callable[[Entry], int]) -> None:
        self._entries, self._hashed = entries, hashed
        self._latest: dict[int, Entry] = {}
        # A chain through the entries, since a list for each would nearly always hold just one.
        self._earlier: list[Entry | None] = []

    def _filled(self) -> dict[int, Entry]:
        for entry in self._entries[len(self._earlier) :]:
            self._earlier.append(self._latest.get(key := self._hashed(entry)))
            self._latest[key] = entry
        return self._latest

    def __contains__(self, key: int) -> bool:
        return key in self._filled()

    def get(self, key: int) -> Iterator[Entry]:
        """The latest first."""
        entry = self._filled().get(key)
        while entry:
            yield entry
            entry = self._earlier[entry.order]


class Memories:
    def __init__(self, touched: Touched) -> None:
        self._touched = touched
        self.entries: dict[str, Entry] = {}
        self.in_order: list[Entry] = []
        self.timelines: dict[Timeline, list[Entry]] = {}
        # Without the entries that are withdrawn now, which a long chain of corrections leaves.
        self._standing: dict[Timeline, list[Entry]] = {}
        self._repeats: defaultdict[tuple[Timeline | None, str], list[int]] = defaultdict(list)
        self._by_wording = _Lookup(self.in_order, lambda entry: hash(plain(entry.memory.text)))
        self.by_digest = _Lookup(self.in_order, lambda entry: entry.digest)
        self.by_name: defaultdict[str, list[Entry]] = defaultdict(list)
        self.by_source_turn: defaultdict[int, list[Entry]] = defaultdict(list)
        self.predecessors: defaultdict[str, list[Entry]] = defaultdict(list)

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
                insort(self._repeats[entry.timeline, plain(entry.memory.text)], micros(stamp.at))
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
        entry = Entry(
            memory,
            order=order,
            rank=corrected.rank if corrected and corrected.start == start else order,
            start=start,
            digest=digest(memory.text),
            timeline=(scope(memory.project), memory.key) if memory.key else None,
            turnings=[Turning(stamp, micros(stamp.at), "active", memory.rationale)],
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
            entry.turnings.append(Turning(stamp, micros(stamp.at), status, reason, superseded))
            self._touch(entry)

    def _touch(self, entry: Entry) -> None:
        self._touched["memories"].add((entry.memory.id,))
        if not entry.timeline:
            return
        standing = self._standing.setdefault(entry.timeline, [])
        place = bisect_left(standing, _place(entry), key=_place)
        listed = entry in standing[place : place + 1]
        standing[place : place + listed] = [entry] if entry.keeps_its_place(NEVER) else []
        if before := next(self._along(entry, -1, NEVER), None):
            self._touched["memories"].add((before.memory.id,))

    def worded(self, text: str) -> Iterator[Entry]:
        """The entries with these words, the latest first."""
        return self._by_wording.get(hash(plain(text)))

    def timeline(self, project: str | None, key: str | None) -> list[Entry]:
        return self.timelines.get((scope(project), key), [])

    def repeated(self, entry: Entry, after: int) -> int | None:
        """When it was first said again past that time, if it still held by then."""
        times = self._repeats.get((entry.timeline, plain(entry.memory.text)), [])
        place = bisect_right(times, after)
        return times[place] if place < len(times) and times[place] < self.end(entry)[0] else None

    def last_started(self, memory: Memory, valid_at: int) -> Entry | None:
        """On the timeline that the memory belongs to."""
        standing = self._standing.get((scope(memory.project), memory.key), [])
        place = bisect_right(standing, valid_at, key=lambda entry: entry.start)
        return standing[place - 1] if place else None

    def _along(self, entry: Entry, step: int, known_at: int) -> Iterator[Entry]:
        among = self._standing if known_at == NEVER else self.timelines
        timeline = among[entry.timeline] if entry.timeline else []
        find = bisect_right if step > 0 else bisect_left
        place = find(timeline, _place(entry), key=_place) + min(step, 0)
        while 0 <= place < len(timeline):
            if timeline[place].keeps_its_place(known_at):
                yield timeline[place]
            place += step

    def end(self, entry: Entry, known_at: int = NEVER) -> tuple[int, Entry | None]:
        """When it stops holding, and the memory that takes over, if one does."""
        turning = entry.standing(known_at)
        superseded = turning.superseded if turning else None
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

    def period(self, entry: Entry, known_at: int = NEVER) -> tuple[int, int]:
        """The valid times at which recall gives it; empty when it never does."""
        turning = entry.standing(known_at)
        if turning is None or turning.status == "archived":
            return entry.start, entry.start
        if turning.status == "active" and not (entry.timeline or entry.memory.valid_to):
            return entry.start, NEVER
        return entry.start, self.end(entry, known_at)[0]

    def holds(self, entry: Entry, valid_at: int, known_at: int = NEVER) -> bool:
        start, end = self.period(entry, known_at)
        return start <= valid_at < end

    def successors(self, entry: Entry, known_at: int = NEVER) -> Iterator[Entry]:
        seen = {entry}
        while (later := self.end(entry, known_at)[1]) and later not in seen:
            seen.add(entry := later)
            yield entry

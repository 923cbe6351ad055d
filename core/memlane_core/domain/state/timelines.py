"""The one rule for which memory holds when. Times are microseconds throughout.

1. Memories that share a key, or that supersede one another, are on one timeline.
2. A memory is in force unless it is retracted, merged, or corrected by a memory that stands. A
   memory stands while it, or a later version of it, is in force.
3. Those in force are ordered by their starts. Each holds until its own end or the next one's start.
4. An undated memory starts when it was recorded. If it turns out to have ended before that, its
   start is unknown: it held on the day before its end, and as far back as nothing else did.
"""

from bisect import bisect_left, bisect_right, insort
from collections import defaultdict
from collections.abc import Container, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from memlane_core.base.times import DAY, NEVER, micros
from memlane_core.domain.projects import scope
from memlane_core.domain.state.stamp import Stamp, Touched
from memlane_schemas.memories import Assertion, Memory, MemoryRetracted, MemorySuperseded, Standing

Timeline = tuple[str | None, str | None]
"""A scope and a key. A timeline without a key has the id of its first memory, and None."""
Place = tuple[int, int, int]
"""An entry's start, rank and order, by which a timeline is sorted."""
NOTE_SHORTENED = "The imported note has changed."
NOTE_REMOVED = "Its file is no longer among the notes of the imported folder."
WITHDRAWN_BY_IMPORT = (NOTE_SHORTENED, NOTE_REMOVED)
"""Why an import retracts a note or a part of it. The earlier versions stay ended."""


class Revision(NamedTuple):
    """How a memory stood from one commit on."""

    stamp: Stamp
    known_from: int
    reason: str | None
    status: Standing
    superseded: MemorySuperseded | None
    timeline: Timeline | None
    start: int
    start_unknown: bool
    end: int
    """Its own end or its successor's start. The next entry of its timeline may come sooner."""

    @property
    def in_force(self) -> bool:
        """An archived memory is in force, or fading would bring an older value back as true."""
        return self.status != "retracted" and not (self.superseded and not self.superseded.since)


@dataclass(slots=True, eq=False)
class MemoryEntry:
    memory: Memory
    order: int
    rank: int
    """Orders entries with one start. A correction has the rank of what it corrects."""
    digest: int
    timeline: Timeline | None
    history: list[Revision]
    refreshed_at: datetime
    stands_from: int | None
    """The start of the version that is in force, whether that is this one or a later one."""
    undated: bool
    sources_inherited: bool
    by_owner: bool
    superseded: tuple[MemorySuperseded, ...] = ()
    retracted: MemoryRetracted | None = None
    archived: bool = False
    pinned: bool = False
    uses: int = 0

    @property
    def latest(self) -> Revision:
        return self.history[-1]

    @property
    def recorded(self) -> Stamp:
        return self.history[0].stamp

    @property
    def status(self) -> Standing:
        return self.history[-1].status

    @property
    def start(self) -> int:
        return self.history[-1].start

    def standing(self, known_at: int) -> Revision | None:
        """Return how the memory stood at that time, or None if it had not been recorded."""
        for revision in reversed(self.history):
            if revision.known_from <= known_at:
                return revision
        return None

    def place(self, revision: Revision) -> Place:
        return revision.start, self.rank, self.order


def stated_period(memory: Assertion) -> tuple[int, int]:
    start = micros(memory.valid_from) if memory.valid_from else -NEVER
    return start, micros(memory.valid_to) if memory.valid_to else NEVER


def keyed_timeline(project: str | None, key: str | None) -> Timeline | None:
    return (scope(project), key) if key else None


def _is_only_corrected_by(entry: MemoryEntry, later: MemoryEntry) -> bool:
    """Tell whether the entry stands just as the later one does, wherever that starts."""
    naming = [each for each in entry.superseded if not each.since or each.by == later.memory.id]
    is_plain = len(naming) == 1 and naming[0].by == later.memory.id and not naming[0].since
    return is_plain and not later.retracted


class Timelines:
    def __init__(self, touched: Touched) -> None:
        self._touched = touched
        self.entries: dict[str, MemoryEntry] = {}
        self.in_order: list[MemoryEntry] = []
        self.timelines: dict[Timeline, list[MemoryEntry]] = {}
        """Every entry that has ever been on each timeline."""
        self.predecessors: defaultdict[str, list[MemoryEntry]] = defaultdict(list)
        self._runs: dict[MemoryEntry, list[MemoryEntry]] = {}
        """Unbranched runs of corrected versions, the earliest first, by each of their members.

        When the latest version's start moves, only the earliest of a run gets the new
        `stands_from`. Otherwise each correction of a date would visit all the earlier ones.
        """
        self._in_force: dict[Timeline, list[Place]] = {}
        # The same lists as they were at the `known_at` that was last asked for.
        self._past: tuple[int, dict[Timeline, list[Place]]] = (NEVER, {})

    def _enter(self, entry: MemoryEntry) -> None:
        self.entries[entry.memory.id] = entry
        self.in_order.append(entry)
        self._touched["memories"].add((entry.memory.id,))
        if entry.timeline:
            self.timelines.setdefault(entry.timeline, []).append(entry)
            self._move(entry, None, entry.latest)

    def _supersede(self, old: MemoryEntry, change: MemorySuperseded, stamp: Stamp) -> None:
        old.archived = False
        if change in old.superseded:
            old.retracted = None  # This is how 0.2.0 undid the retraction of a corrected memory.
        else:
            self._attach(old, change)
        new = self.entries.get(change.by)
        if new and new.recorded.position == stamp.position and new.order > old.order:
            self._join(old, new, stamp)
            if not change.since:  # A new version ends where the old one did.
                for succession in (each for each in old.superseded if each.since):
                    self._attach(new, succession)
                self._settle(new, stamp)
        self._settle(old, stamp, change.reason)

    def _attach(self, old: MemoryEntry, change: MemorySuperseded) -> None:
        if (new := self.entries.get(change.by)) is old:
            return
        self._break_run(old)
        if new:  # In a circle each would withdraw the others, so the latest word wins.
            self._break_run(new)
            new.superseded = tuple(s for s in new.superseded if not self.leads_to(s.by, old))
        old.superseded += (change,)
        self.predecessors[change.by].append(old)

    def leads_to(self, memory_id: str, goal: MemoryEntry) -> bool:
        """Tell whether `goal` is that memory, or supersedes it through any number of others."""
        waiting, seen = [memory_id], set()
        while waiting:
            if (entry := self.entries.get(waiting.pop())) and entry not in seen:
                seen.add(entry)
                waiting += [change.by for change in entry.superseded]
        return goal in seen

    def _join(self, old: MemoryEntry, new: MemoryEntry, stamp: Stamp) -> None:
        """Put both on one timeline, unless they have different keys."""
        timeline = new.timeline if new.memory.key else old.timeline or new.timeline
        timeline = timeline or (old.memory.id, None)
        for entry in (old, new):
            if entry.timeline == timeline or (entry.timeline and entry.timeline[1]):
                continue
            for member in self.timelines[entry.timeline] if entry.timeline else [entry]:
                member.timeline = timeline
                self.timelines.setdefault(timeline, []).append(member)
                self._settle(member, stamp)

    def takes_over_at(self, entry: MemoryEntry, change: MemorySuperseded) -> int | None:
        """Return when the superseding memory starts, or None if no version of it stands."""
        new = self.entries.get(change.by)
        since = micros(change.since) if change.since else None
        if new is None or (new.retracted and new.retracted.reason in WITHDRAWN_BY_IMPORT):
            # Erasing a memory does not make what it replaced true again.
            return None if entry.retracted else entry.start if since is None else since
        unmoved = new.stands_from == stated_period(new.memory)[0]
        return since if since is not None and unmoved else new.stands_from

    def _settle(self, entry: MemoryEntry, stamp: Stamp, reason: str | None = None) -> None:
        """Work out how the entry stands now, and then whatever it supersedes."""
        waiting = [entry]
        while waiting:
            self._break_run(each := waiting.pop())
            before, stood_from = each.latest, each.stands_from
            after, each.stands_from = self._revised(each, stamp, reason if each is entry else None)
            if after[3:] != before[3:]:
                each.history.append(after)
                self._move(each, before, after)
            if each.stands_from != stood_from:
                has_only_moved = None not in (each.stands_from, stood_from)
                waiting += self._affected_by_move(each) if has_only_moved else self._before(each)

    def _before(self, entry: MemoryEntry) -> list[MemoryEntry]:
        return self.predecessors.get(entry.memory.id, [])

    def _affected_by_move(self, entry: MemoryEntry) -> list[MemoryEntry]:
        """Passes a new start down to the earlier versions, and returns what else it supersedes."""
        affected, moved = [], [entry]
        for later in moved:
            for earlier in self._before(later):
                if _is_only_corrected_by(earlier, later):
                    moved.append(first := self._run_up_to(earlier)[0])
                    first.stands_from = entry.stands_from
                else:
                    affected.append(earlier)
        return affected

    def _run_up_to(self, last: MemoryEntry) -> list[MemoryEntry]:
        """Return the run that ends with this version, joined to any right before it."""
        parts = [self._runs.get(last, [last])]
        while len(before := self._before(first := parts[-1][0])) == 1:
            if not _is_only_corrected_by(before[0], first):
                break
            parts.append(self._runs.get(before[0], before[:]))
        run = parts.pop()
        self._runs[run[0]] = run
        for part in reversed(parts):
            run += part
            self._runs.update(dict.fromkeys(part, run))
        return run

    def _break_run(self, member: MemoryEntry) -> None:
        for each in (run := self._runs.get(member, [])):
            each.stands_from = run[0].stands_from
            del self._runs[each]

    def _revised(
        self, entry: MemoryEntry, stamp: Stamp, reason: str | None
    ) -> tuple[Revision, int | None]:
        start, end = stated_period(entry.memory)
        version, version_start, successors = None, None, []
        for change in entry.superseded:
            other_start = self.takes_over_at(entry, change)
            if change.since and other_start is not None:
                successors.append((other_start, change))
            elif change.duplicate or other_start is not None:
                version, version_start = (
                    change,
                    version_start if other_start is None else other_start,
                )
        last = min([end, *(at for at, _ in successors)])
        unknown = entry.undated and last < NEVER and not -NEVER < start < last
        start = last - DAY if unknown else start
        later = (pair for pair in successors if pair[0] > start)
        at, successor = min(later, key=lambda pair: pair[0], default=(NEVER, None))
        superseded = None if entry.retracted else version or successor
        status: Standing = "superseded" if superseded else "active"
        status = "retracted" if entry.retracted else "archived" if entry.archived else status
        known_from, end = micros(stamp.at), min(end, at)
        revision = Revision(
            stamp, known_from, reason, status, superseded, entry.timeline, start, unknown, end
        )
        return revision, start if revision.in_force else version_start

    def _move(self, entry: MemoryEntry, before: Revision | None, after: Revision) -> None:
        """Keep the timelines sorted, and mark the neighbours, whose periods may change."""
        self._past = (NEVER, {})
        self._touched["memories"].add((entry.memory.id,))
        for revision in (before, after):
            if revision and revision.timeline and revision.in_force:
                places, place = (
                    self._in_force.setdefault(revision.timeline, []),
                    entry.place(revision),
                )
                if revision is after:
                    insort(places, place)
                at = bisect_left(places, place)
                for *_, order in places[max(at - 1, 0) : at + 2]:
                    self._touched["memories"].add((self.in_order[order].memory.id,))
                if revision is before:
                    del places[at]

    def _places(self, timeline: Timeline | None, known_at: int) -> list[Place]:
        if timeline is None:
            return []
        if known_at == NEVER:
            return self._in_force.get(timeline, [])
        if self._past[0] != known_at:
            self._past = (known_at, {})
        if timeline not in (cached := self._past[1]):
            stood = ((entry, entry.standing(known_at)) for entry in self.timelines[timeline])
            cached[timeline] = sorted(
                e.place(r) for e, r in stood if r and r.in_force and r.timeline == timeline
            )
        return cached[timeline]

    def timeline(self, project: str | None, key: str | None) -> list[MemoryEntry]:
        """Return every entry of a key, in the order of their starts."""
        timeline = keyed_timeline(project, key)
        entries = self.timelines.get(timeline, []) if timeline else []
        return sorted(entries, key=lambda entry: entry.place(entry.latest))

    def started_by(self, timeline: Timeline | None, valid_at: int) -> Iterator[MemoryEntry]:
        """Yield the entries in force that start no later than this, the last one first."""
        places = self._places(timeline, NEVER)
        for at in reversed(range(bisect_right(places, (valid_at, NEVER, NEVER)))):
            yield self.in_order[places[at][2]]

    def fills_a_gap(self, entry: MemoryEntry, without: Container[MemoryEntry]) -> bool:
        """Tell whether an entry's start is unknown, and nothing holds just before its day.

        Such a memory holds for some time even if another one takes that day.
        """
        if not entry.latest.start_unknown:
            return False
        place = entry.place(entry.latest)
        for other in self.started_by(entry.timeline, entry.start):
            if other.place(other.latest) < place and other not in without:
                return other.latest.end < entry.start
        return True

    def _neighbour(
        self, entry: MemoryEntry, revision: Revision, step: int, known_at: int
    ) -> MemoryEntry | None:
        places = self._places(revision.timeline, known_at)
        at = bisect_left(places, entry.place(revision)) + step
        return self.in_order[places[at][2]] if 0 <= at < len(places) else None

    def beginning(self, entry: MemoryEntry, known_at: int = NEVER) -> int:
        """Return when the entry starts to hold."""
        revision = entry.standing(known_at) or entry.history[0]
        if not revision.start_unknown:
            return revision.start
        before = self._neighbour(entry, revision, -1, known_at) if revision.in_force else None
        return self.end(before, known_at)[0] if before else -NEVER

    def end(self, entry: MemoryEntry, known_at: int = NEVER) -> tuple[int, MemoryEntry | None]:
        """Return when the entry stops holding, and the memory that takes over, if one does."""
        revision = entry.standing(known_at)
        named = (
            self.entries.get(revision.superseded.by) if revision and revision.superseded else None
        )
        if revision is None or not revision.in_force:
            return self.beginning(entry, known_at), named
        following = self._neighbour(entry, revision, 1, known_at)
        its = following.standing(known_at) if following else None
        if its and (its.start <= revision.end or not named):
            return min(revision.end, its.start), following
        return revision.end, named

    def period(self, entry: MemoryEntry, known_at: int = NEVER) -> tuple[int, int]:
        """Return the valid times at which recall gives the entry. The period may be empty."""
        revision = entry.standing(known_at)
        if revision is None or revision.status == "archived":
            return entry.start, entry.start
        if revision.status == "active" and not (revision.timeline or revision.start_unknown):
            return revision.start, revision.end  # This is nearly every memory.
        return self.beginning(entry, known_at), self.end(entry, known_at)[0]

    def holds(self, entry: MemoryEntry, valid_at: int, known_at: int = NEVER) -> bool:
        start, end = self.period(entry, known_at)
        return start <= valid_at < end

    def successors(self, entry: MemoryEntry, known_at: int = NEVER) -> Iterator[MemoryEntry]:
        seen = {entry}
        while (later := self.end(entry, known_at)[1]) and later not in seen:
            seen.add(entry := later)
            yield entry

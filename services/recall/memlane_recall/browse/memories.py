"""Listing and reading memories, their history and their neighbours."""

from heapq import nlargest
from itertools import zip_longest

import numpy as np

from memlane.errors import InvalidRequest, NotFound
from memlane_core.base.times import NEVER, micros
from memlane_core.domain.decide.links import resolve
from memlane_core.domain.decide.memories import entry_of
from memlane_core.domain.projects import in_scope
from memlane_core.domain.state import State
from memlane_core.domain.state.links import LinkEnds
from memlane_core.domain.state.timelines import MemoryEntry, Revision
from memlane_core.domain.state.views import memory_view
from memlane_recall.browse.paging import Listing
from memlane_recall.index.cache import LockedSpace
from memlane_recall.index.space import SpaceIndex
from memlane_recall.ranking.query import present
from memlane_recall.search.edited_sources import has_edited_source
from memlane_schemas.links import GetNeighbours, LinkView, Neighbours
from memlane_schemas.memories import (
    GetHistory,
    GetMemory,
    History,
    ListMemories,
    Memories,
    MemoryView,
    Step,
)

_HISTORY_MEMORIES = 1000


def _view(space: SpaceIndex, entry: MemoryEntry, known_at: int = NEVER) -> MemoryView:
    view, edited = (
        memory_view(space.state, entry, known_at),
        has_edited_source(space, entry, known_at),
    )
    return view.model_copy(update={"outdated": True}) if edited else view


def list_memories(reading: LockedSpace, asked: ListMemories, room: int) -> Memories:
    space, state = reading.space, reading.space.state
    known_at = micros(asked.known_at) if asked.known_at else NEVER
    mask = space.memories.matching(asked.project, asked.kind, asked.topic)
    if asked.status == "current":
        valid_at = micros(asked.valid_at) if asked.valid_at else present(space)
        mask &= space.memories.holding(valid_at, known_at)

    def covers_the_time(entry: MemoryEntry) -> bool:
        """A version that was withdrawn is judged by the period that it claimed."""
        if asked.status == "current" or not asked.valid_at:
            return True
        view = memory_view(state, entry, known_at)
        start, end = view.valid_from, view.holds_until if view.in_force else view.valid_to
        return (start or view.recorded_at) <= asked.valid_at and not (end and end <= asked.valid_at)

    def listed(entry: MemoryEntry) -> bool:
        revision = entry.standing(known_at)
        return (
            revision is not None
            and asked.status in ("current", "all", revision.status)
            and asked.key in (None, entry.memory.key)
            and (asked.tag is None or asked.tag.casefold() in map(str.casefold, entry.memory.tags))
            and entry.recorded.position > asked.after_position
            and covers_the_time(entry)
        )

    entries = state.memories.in_order
    rows = np.flatnonzero(mask).tolist()
    if asked.status != "current" or asked.key or asked.tag or asked.after_position:
        rows = [row for row in rows if listed(entries[row])]
    listing = Listing(
        rows, lambda row: (entries[row].recorded.position,), lambda row: entries[row].memory.id
    )
    memories, cursor = listing.page(lambda row: _view(space, entries[row], known_at), asked, room)
    return Memories(memories=memories, next=cursor, total=len(rows), position=reading.position)


def get_memory(reading: LockedSpace, asked: GetMemory, room: int) -> MemoryView:
    return _view(reading.space, entry_of(reading.space.state, asked.id))


def _chain(state: State, start: MemoryEntry) -> list[MemoryEntry]:
    """Return every memory that shares the entry's timeline, corrects it or is corrected by it."""
    memories, chain, timelines = state.memories, {start: None}, set()
    waiting = [start]
    while waiting:
        entry = waiting.pop()
        related = [*memories.predecessors.get(entry.memory.id, ())]
        by = (revision.superseded.by for revision in entry.history if revision.superseded)
        related += filter(None, map(memories.entries.get, by))
        if entry.timeline and entry.timeline not in timelines:
            timelines.add(entry.timeline)
            related += memories.timelines[entry.timeline]
        waiting += [other for other in dict.fromkeys(related) if other not in chain]
        chain.update(dict.fromkeys(related))
    return sorted(chain, key=lambda entry: (entry.start, entry.order))


def _is_a_step(before: Revision, after: Revision) -> bool:
    return (before.status, before.superseded) != (after.status, after.superseded)


def history(reading: LockedSpace, asked: GetHistory, room: int) -> History:
    state = reading.space.state
    if asked.id:
        start = entry_of(state, asked.id)
    elif not asked.key:
        raise InvalidRequest("id: give a memory's id, or a key")
    elif timeline := state.memories.timeline(asked.project, asked.key):
        start = timeline[0]
    else:
        raise NotFound(f"key: no memory in that scope has the key {asked.key}")
    chain = _chain(state, start)
    steps = [
        Step(
            id=entry.memory.id,
            status=revision.status,
            by=revision.superseded.by if revision.superseded else None,
            reason=revision.reason,
            author=revision.stamp.author if number else entry.memory.author,
            recorded_at=revision.stamp.at,
            position=revision.stamp.position,
        )
        for entry in chain[-_HISTORY_MEMORIES:]
        for number, revision in enumerate(entry.history)
        if not number or _is_a_step(entry.history[number - 1], revision)
    ]
    return History(
        memories=tuple(_view(reading.space, entry) for entry in chain[-_HISTORY_MEMORIES:]),
        steps=tuple(sorted(steps, key=lambda step: (step.position, step.status != "active"))),
        total=len(chain),
        position=reading.position,
    )


def neighbours(reading: LockedSpace, asked: GetNeighbours, room: int) -> Neighbours:
    state = reading.space.state
    now = micros(asked.now) if asked.now else present(reading.space)

    def shown(memory_id: str) -> bool:
        entry = state.memories.entries.get(memory_id)
        if entry is None or not in_scope(entry.memory.project, asked.project):
            return False
        return state.memories.holds(entry, now)

    def links_of(memory_id: str) -> list[LinkEnds]:
        around = state.links.around.get(memory_id, ())
        wanted = [ends for ends in around if asked.relation in (None, ends.relation)]
        return sorted(wanted, key=lambda ends: -state.links.by_ends[ends].strength(now))

    if asked.id:
        start = [entry_of(state, resolve(state, asked.id, "id", asked.project)).memory.id]
    else:
        linked = (name for name, around in state.links.around.items() if around and shown(name))
        start = nlargest(
            max(asked.limit // 5, 1), linked, key=lambda name: len(state.links.around[name])
        )
    found, frontier, more = dict.fromkeys(start), start, False
    for _ in range(asked.depth):
        # The memories' links are interleaved, so that one hub does not use up the whole limit.
        rounds = zip_longest(*map(links_of, frontier))
        ends = (end for links in rounds for link in links if link for end in link[:2])
        new = [end for end in dict.fromkeys(ends) if end not in found and shown(end)]
        frontier = new[: asked.limit - len(found)]
        more |= len(frontier) < len(new)
        found.update(dict.fromkeys(frontier))
    links = (
        LinkView(**link._asdict(), strength=round(state.links.by_ends[link].strength(now), 4))
        for name in found
        for link in links_of(name)
        if link.source == name and link.target in found
    )
    return Neighbours(
        memories=tuple(_view(reading.space, state.memories.entries[name]) for name in found),
        links=tuple(links),
        more=more,
        position=reading.position,
    )

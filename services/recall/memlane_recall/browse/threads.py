"""Listing and reading threads."""

import numpy as np

from memlane.errors import NotFound
from memlane_core.base.arrays import Ints
from memlane_core.base.times import NEVER
from memlane_recall.browse.paging import page, place
from memlane_recall.index.cache import LockedSpace
from memlane_recall.index.turns import TurnIndex
from memlane_schemas.turns import ListThreads, ReadThread, Thread, Threads, ThreadView, TurnView


def _thread_view(turns: TurnIndex, versions: Ints) -> ThreadView:
    """Describe a thread. `versions` are all its rows, in ascending order."""
    rows = versions[turns.replaced_at.values[versions] == NEVER]
    said, latest = turns.said_at.values[rows], int(versions[-1])
    titled = versions[turns.title.codes.values[versions] > 0]
    scoped = versions[turns.project.codes.values[versions] > 0]
    return ThreadView(
        thread=turns.thread[latest] or "",
        title=turns.title[titled[-1]] if len(titled) else None,
        project=turns.project[scoped[-1]] if len(scoped) else None,
        source=turns.source[latest] or "",
        turns=len(rows),
        started_at=turns.time(rows[said.argmin()]),
        last_at=turns.time(rows[said.argmax()]),
        position=int(turns.position.values[latest]),
    )


def list_threads(reading: LockedSpace, asked: ListThreads, room: int) -> Threads:
    turns = reading.space.turns
    codes, count = turns.thread.codes.values, len(turns.thread.names)
    matches = turns.position.values > asked.after_position
    if asked.source:
        matches &= turns.source.equals(asked.source)
    listed = np.bincount(codes[matches], minlength=count) > 0
    if asked.project:
        listed[codes[~turns.project.seen_from(asked.project)]] = False
    last_at = np.full(count, np.iinfo(np.int64).min)
    np.maximum.at(last_at, codes, turns.said_at.values)
    chosen = np.flatnonzero(listed)
    # The code makes the number unique, and is the same on every replica.
    numbers = sorted(
        (at << 32) + code
        for at, code in zip(last_at[chosen].tolist(), chosen.tolist(), strict=True)
    )

    def view(number: int) -> ThreadView:
        return _thread_view(turns, np.flatnonzero(codes == number & 0xFFFFFFFF))

    threads, cursor = page(numbers, int, view, asked, room)
    return Threads(threads=threads, next=cursor, total=len(numbers), position=reading.position)


def read_thread(reading: LockedSpace, asked: ReadThread, room: int) -> Thread:
    space, turns = reading.space, reading.space.turns
    rows = turns.in_order(asked.thread, turns.current())
    if not len(rows):
        raise NotFound(f"thread: there is no thread {asked.thread}")
    start = max(place(asked) or 0, 0)
    if asked.around and not asked.cursor:
        found = np.flatnonzero(rows == space.turn_versions.find(asked.thread, asked.around))
        if not len(found):
            raise NotFound(f"around: the thread has no turn {asked.around}")
        start = max(int(found[0]) - asked.limit // 2, 0)
    elif asked.latest and not asked.cursor:
        start = max(len(rows) - asked.limit, 0)

    def view(number: int) -> TurnView:
        turn, most = turns.view(int(rows[number])), room // 8
        cut = {"text": turn.text[:most], "truncated": True}
        return turn.model_copy(update=cut) if len(turn.text) > most else turn

    from_start = asked.model_copy(update={"cursor": None})
    shown, cursor = page(range(start, len(rows)), int, view, from_start, room, descending=False)
    return Thread(
        thread=_thread_view(turns, np.flatnonzero(turns.thread.equals(asked.thread))),
        turns=shown,
        fiction=space.state.threads.fiction.get(asked.thread),
        summary=space.state.threads.summaries.get(asked.thread),
        previous=str(max(start - asked.limit, 0)) if start else None,
        next=cursor,
        total=len(rows),
        position=reading.position,
    )

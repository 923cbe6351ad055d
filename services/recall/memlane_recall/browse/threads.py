"""Listing and reading threads."""

import numpy as np

from memlane.errors import NotFound
from memlane_core.base.arrays import Ints, Mask
from memlane_core.base.times import NEVER, micros
from memlane_recall.browse import turn_cursors
from memlane_recall.browse.paging import page
from memlane_recall.browse.turn_cursors import Gap
from memlane_recall.index.cache import LockedSpace
from memlane_recall.index.turns import Labels, TurnIndex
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


def _having_words(labels: Labels, words: str) -> Mask:
    """Return the rows whose label holds each of the words, whatever their case."""
    wanted = words.casefold().split()
    folded = ((name or "").casefold() for name in labels.names)
    found: Mask = np.array([all(word in name for word in wanted) for name in folded])
    return np.take(found, labels.codes.values)


def list_threads(reading: LockedSpace, asked: ListThreads, room: int) -> Threads:
    turns = reading.space.turns
    codes, count = turns.thread.codes.values, len(turns.thread.names)
    matches = turns.position.values > asked.after_position
    if asked.source:
        matches &= turns.source.equals(asked.source)
    if asked.since:
        matches &= turns.said_at.values >= micros(asked.since)
    if asked.until:
        matches &= turns.said_at.values <= micros(asked.until)
    listed = np.bincount(codes[matches], minlength=count) > 0
    if asked.title:
        titled = _having_words(turns.title, asked.title) | _having_words(turns.thread, asked.title)
        listed &= np.bincount(codes[titled], minlength=count) > 0
    if asked.threads:
        named = [turns.thread.code_of.get(name, 0) for name in asked.threads]
        listed &= np.isin(np.arange(count), named)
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
        raise NotFound(f"thread: there is no thread {asked.thread}. It may have been erased")
    gap = Gap(0, backwards=False)
    if asked.cursor:
        gap = turn_cursors.read(turns, rows, asked.cursor)
    elif asked.around:
        found = np.flatnonzero(rows == space.turn_versions.find(asked.thread, asked.around))
        if not len(found):
            raise NotFound(f"around: the thread has no turn {asked.around}")
        gap = Gap(max(int(found[0]) - asked.limit // 2, 0), backwards=False)
    elif asked.latest:
        gap = Gap(max(len(rows) - asked.limit, 0), backwards=False)

    def view(number: int) -> TurnView:
        turn, most = turns.view(int(rows[number])), room // 8
        cut = {"text": turn.text[:most], "truncated": True}
        return turn.model_copy(update=cut) if len(turn.text) > most else turn

    from_start = asked.model_copy(update={"cursor": None})
    places = range(gap.place) if gap.backwards else range(gap.place, len(rows))
    shown, _ = page(places, int, view, from_start, room, descending=gap.backwards)
    start = gap.place - len(shown) if gap.backwards else gap.place
    return Thread(
        thread=_thread_view(turns, np.flatnonzero(turns.thread.equals(asked.thread))),
        turns=shown[::-1] if gap.backwards else shown,
        fiction=space.state.threads.fiction.get(asked.thread),
        summary=space.state.threads.summaries.get(asked.thread),
        previous=turn_cursors.write(turns, rows, Gap(start, backwards=True)),
        next=turn_cursors.write(turns, rows, Gap(start + len(shown), backwards=False)),
        total=len(rows),
        position=reading.position,
    )

"""Listing and reading threads."""

import numpy as np

from memlane.errors import NotFound
from memlane_core.base.arrays import Ints, Mask
from memlane_core.base.times import NEVER, micros
from memlane_recall.browse.paging import Gap, Listing
from memlane_recall.index.cache import LockedSpace
from memlane_recall.index.turns import Labels, TurnIndex
from memlane_schemas.turns import ListThreads, ReadThread, Thread, Threads, ThreadView, TurnView

_OPENING_TURNS, _OPENING_CHARACTERS = 3, 60


def _opening(turns: TurnIndex, rows: Ints) -> str:
    asked = (turns.text[row] for row in rows.tolist() if turns.role_of(row) == "user")
    words = " ".join(next(asked, "")[: 4 * _OPENING_CHARACTERS].split())
    return words if len(words) <= _OPENING_CHARACTERS else f"{words[:_OPENING_CHARACTERS]}…"


def _thread_view(turns: TurnIndex, versions: Ints) -> ThreadView:
    """Describe a thread. `versions` are all its rows, in ascending order."""
    rows = versions[turns.replaced_at.values[versions] == NEVER]
    said, latest = turns.said_at.values[rows], int(versions[-1])
    titled = versions[turns.title.codes.values[versions] > 0]
    scoped = versions[turns.project.codes.values[versions] > 0]
    return ThreadView(
        thread=turns.thread[latest] or "",
        title=turns.title[titled[-1]] if len(titled) else None,
        opening=_opening(turns, rows[np.argsort(said, kind="stable")[:_OPENING_TURNS]]),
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
    listing: Listing[int] = Listing(
        chosen[np.argsort(last_at[chosen], kind="stable")].tolist(),
        lambda code: (last_at.item(code),),
        lambda code: turns.thread.names[code] or "",
    )
    threads, cursor = listing.page(
        lambda code: _thread_view(turns, np.flatnonzero(codes == code)), asked, room
    )
    return Threads(threads=threads, next=cursor, total=len(chosen), position=reading.position)


def _turn_listing(turns: TurnIndex, rows: Ints) -> Listing[int]:
    """A thread is in order of when each turn was said, and then of where it was first logged."""
    said_at, position, first = turns.said_at.values, turns.position.values, turns.first.values
    return Listing(
        rows.tolist(),
        lambda row: (said_at.item(row), position.item(first.item(row))),
        lambda row: str(turns.key.values.item(row)),
    )


def read_thread(reading: LockedSpace, asked: ReadThread, room: int) -> Thread:
    space, turns = reading.space, reading.space.turns
    rows = turns.in_order(asked.thread, turns.current())
    if not len(rows):
        raise NotFound(f"thread: there is no thread {asked.thread}. It may have been erased")
    listing, gap = _turn_listing(turns, rows), Gap(0, backwards=False)
    if asked.cursor:
        gap = listing.gap(asked.cursor)
    elif asked.around:
        found = np.flatnonzero(rows == space.turn_versions.find(asked.thread, asked.around))
        if not len(found):
            raise NotFound(f"around: the thread has no turn {asked.around}")
        gap = Gap(max(int(found[0]) - asked.limit // 2, 0), backwards=False)
    elif asked.latest:
        gap = Gap(max(len(rows) - asked.limit, 0), backwards=False)

    def view(row: int) -> TurnView:
        turn, most = turns.view(row), room // 8
        cut = {"text": turn.text[:most], "truncated": True}
        return turn.model_copy(update=cut) if len(turn.text) > most else turn

    shown, end = listing.take(gap, view, asked.limit, room)
    start = min(gap.place, end.place)
    return Thread(
        thread=_thread_view(turns, np.flatnonzero(turns.thread.equals(asked.thread))),
        turns=shown[::-1] if gap.backwards else shown,
        fiction=space.state.threads.fiction.get(asked.thread),
        summary=space.state.threads.summaries.get(asked.thread),
        previous=listing.cursor(Gap(start, backwards=True)),
        next=listing.cursor(Gap(start + len(shown), backwards=False)),
        total=len(rows),
        position=reading.position,
    )

"""Cursors in a thread. Each names the gap between two turns, so erasing others does not move it."""

from bisect import bisect_left
from typing import NamedTuple

import numpy as np

from memlane.errors import InvalidRequest
from memlane_core.base.arrays import Ints
from memlane_recall.index.turns import TurnIndex

_BACKWARDS, _FORWARDS = "b", "f"


class Gap(NamedTuple):
    place: int
    """How many of the thread's turns come before it."""
    backwards: bool


def _moment(turns: TurnIndex, row: int) -> tuple[int, int]:
    """Return when a turn was said and where it was first logged, which is the thread's order."""
    return turns.said_at.values.item(row), turns.position.values.item(turns.first.values.item(row))


def write(turns: TurnIndex, rows: Ints, gap: Gap) -> str | None:
    """Return the cursor of a gap, or None at either end of the thread."""
    if not 0 < gap.place < len(rows):
        return None
    before, after = rows[gap.place - 1 : gap.place + 1].tolist()
    keys = turns.key.values[[before, after]].tolist()
    moment = _moment(turns, before if gap.backwards else after)
    return "_".join(map(str, (_BACKWARDS if gap.backwards else _FORWARDS, *keys, *moment)))


def read(turns: TurnIndex, rows: Ints, cursor: str) -> Gap:
    direction, *numbers = cursor.split("_")
    try:
        before, after, said_at, position = map(int, numbers)
    except ValueError:
        raise InvalidRequest("cursor: must be the `next` of an earlier page") from None
    backwards, keys = direction == _BACKWARDS, turns.key.values[rows]
    for key, offset in ((after, 0), (before, 1)):
        if len(found := np.flatnonzero(keys == key)):
            return Gap(int(found[0]) + offset, backwards)
    # Both turns are gone. Those of the same moment may come again, but none is skipped.
    moment = (said_at, position + backwards)
    return Gap(bisect_left(rows, moment, key=lambda row: _moment(turns, int(row))), backwards)

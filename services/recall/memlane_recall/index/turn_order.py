"""A space's turn versions in the order in which they are read: by thread, then by time."""

from bisect import bisect

import numpy as np

from memlane_core.base.arrays import GrowableArray, Ints

# Past this many new rows, sorting everything is quicker than placing each.
_PLACED_ROWS = 256


class TurnOrder:
    def __init__(self, thread: GrowableArray, said_at: GrowableArray, first: GrowableArray) -> None:
        self._columns = (thread, said_at, first)
        self._rows: Ints = np.empty(0, np.int64)

    def rows(self) -> Ints:
        thread, said_at, first = (column.values for column in self._columns)

        def key(row: int) -> tuple[int, ...]:
            return thread.item(row), said_at.item(row), first.item(row), int(row)

        new = range(len(self._rows), len(first))
        if len(new) > _PLACED_ROWS:
            self._rows = np.lexsort((first, said_at, thread))
        elif new:
            rows = sorted(new, key=key)
            places = [bisect(self._rows, key(row), key=key) for row in rows]
            self._rows = np.insert(self._rows, places, rows)
        return self._rows

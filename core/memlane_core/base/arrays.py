"""Compact containers that grow a row at a time and load a million at once."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

Ints = NDArray[np.int64]
Floats = NDArray[np.float32]
Mask = NDArray[np.bool_]


class GrowableArray:
    """An array with room to append."""

    def __init__(self, dtype: DTypeLike, *width: int) -> None:
        self._store: NDArray[Any] = np.empty((0, *width), dtype)
        self.values: NDArray[Any] = self._store

    def __getstate__(self) -> tuple[NDArray[Any]]:
        return (self.values,)  # a view would be pickled as a second, separate array

    def __setstate__(self, state: tuple[NDArray[Any]]) -> None:
        self._store = self.values = state[0]

    def __len__(self) -> int:
        return len(self.values)

    @property
    def nbytes(self) -> int:
        return self.values.nbytes

    def reserve(self, rows: int) -> None:
        if rows > len(self._store):
            self._store = np.empty((rows, *self._store.shape[1:]), self._store.dtype)
            self._store[: len(self)] = self.values
            self.values = self._store[: len(self)]

    def extend(self, rows: ArrayLike) -> None:
        added = np.asarray(rows, self._store.dtype)
        end = len(self) + len(added)
        if end > len(self._store):
            self.reserve(end + end // 2)
        self._store[len(self) : end] = added
        self.values = self._store[:end]


class HashIndex:
    """Maps 64-bit hashes to row numbers, in 16 bytes each.

    A later `put` replaces an earlier one, and a missing key gives -1.
    """

    def __init__(self) -> None:
        self._keys: Ints = np.empty(0, np.int64)
        self._rows: Ints = np.empty(0, np.int64)
        self._recent: dict[int, int] = {}

    @property
    def nbytes(self) -> int:
        return 2 * self._keys.nbytes + 100 * len(self._recent)

    def put(self, key: int, row: int) -> None:
        self._recent[key] = row
        if len(self._recent) > 2048 + len(self._keys) // 16:
            self._settle()

    def put_many(self, keys: Ints, rows: Ints) -> None:
        if len(keys) < 1024:
            for key, row in zip(keys.tolist(), rows.tolist(), strict=True):
                self.put(key, row)
        else:
            self._settle()
            self._merge(keys, rows)

    def get(self, key: int) -> int:
        row = self._recent.get(key)
        if row is not None:
            return row
        place = int(self._keys.searchsorted(key, "right")) - 1
        return int(self._rows[place]) if place >= 0 and self._keys[place] == key else -1

    def get_many(self, keys: Ints) -> Ints:
        if len(keys) < 64:
            return np.array([self.get(key) for key in keys.tolist()], np.int64)
        self._settle()
        if not len(self._keys):
            return np.full(len(keys), -1)
        places = self._keys.searchsorted(keys, "right") - 1
        return np.where(self._keys[places] == keys, self._rows[places], -1)

    def _settle(self) -> None:
        if self._recent:
            recent, self._recent = self._recent, {}
            self._merge(np.fromiter(recent, np.int64), np.fromiter(recent.values(), np.int64))

    def _merge(self, keys: Ints, rows: Ints) -> None:
        order = np.argsort(keys, kind="stable")
        places = self._keys.searchsorted(keys[order], "right")
        self._keys = np.insert(self._keys, places, keys[order])
        self._rows = np.insert(self._rows, places, rows[order])


def changes(column: NDArray[Any], *others: NDArray[Any]) -> Mask:
    """Mark each row that differs from the one before it. The first row is always marked."""
    changed = np.empty(len(column), bool)
    changed[:1] = True
    np.not_equal(column[1:], column[:-1], out=changed[1:])
    for other in others:
        changed[1:] |= other[1:] != other[:-1]
    return changed


def ranges(starts: Ints, counts: Ints) -> tuple[Ints, Ints]:
    """Concatenate the ranges, and return the result with the offset at which each range begins."""
    begins = counts.cumsum() - counts
    shifts = (starts - begins).repeat(counts)
    return shifts + np.arange(len(shifts)), begins


def best(scores: Floats, count: int, times: Ints | None = None) -> Ints:
    """Return the rows of the highest finite scores, best first.

    Ties go to the later time or row.
    """
    floor = np.partition(scores, -count).item(-count) if len(scores) > count else -math.inf
    [rows] = (scores >= floor if math.isfinite(floor) else scores > floor).nonzero()
    later = rows if times is None else times[rows]
    return rows[np.lexsort((later, scores[rows]))[: -count - 1 : -1]]

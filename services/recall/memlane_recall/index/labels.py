"""Finds the rows that have given tags and metadata."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from memlane_core.base.arrays import GrowableArray, Mask


class LabelIndex:
    """Holds each row's `label_hashes` end to end, so a row without labels costs nothing."""

    def __init__(self) -> None:
        self._hashes, self._rows = GrowableArray(np.int64), GrowableArray(np.int32)
        self._length = 0

    @property
    def nbytes(self) -> int:
        return self._hashes.nbytes + self._rows.nbytes

    def extend(self, column: pa.ListArray) -> None:
        lengths = pc.list_value_length(column).to_numpy()
        self._hashes.extend(column.flatten().to_numpy())
        self._rows.extend(np.repeat(np.arange(len(column)) + self._length, lengths))
        self._length += len(column)

    def having(self, hashes: Iterable[int]) -> Mask:
        """Select the rows that have all of these labels."""
        mask = np.ones(self._length, bool)
        for wanted in hashes:
            found = np.zeros(self._length, bool)
            found[self._rows.values[self._hashes.values == wanted]] = True
            mask &= found
        return mask

"""What ingest found in the sentences of each text, as it is stored beside the text's vectors."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from memlane_core.base.arrays import GrowableArray, Ints

KINDS = 10
SENTENCE = np.dtype([("start", "<i4"), ("end", "<i4"), ("kinds", "<f2", KINDS), ("detailed", "?")])
"""`kinds` are probabilities. A sentence that might be a statement is `detailed`."""


class Sentences(NamedTuple):
    """A text's sentences, and a row of details for each of them that is `detailed`."""

    rows: NDArray[Any] = np.empty(0, SENTENCE)
    details: NDArray[np.int8] = np.empty((0, 0), np.int8)


def _column(parts: Sequence[NDArray[Any]]) -> pa.Array:
    offsets = pa.array(np.cumsum([0, *(part.nbytes for part in parts)]), pa.int32())
    values = np.frombuffer(b"".join(part.tobytes() for part in parts), np.int8)
    return pa.ListArray.from_arrays(offsets, values)


def to_columns(texts: Sequence[Sentences]) -> dict[str, pa.Array]:
    return {
        "sentences": _column([text.rows for text in texts]),
        "details": _column([text.details for text in texts]),
    }


def from_column(column: pa.Array) -> tuple[NDArray[Any], Ints]:
    """Return the sentences of all the texts, and how many each text has."""
    counts = column.value_lengths().to_numpy() // SENTENCE.itemsize
    return column.flatten().to_numpy().view(SENTENCE), counts


class SentenceSet:
    """The sentences of a text are the rows from `offsets[id]` to `offsets[id + 1]`."""

    def __init__(self) -> None:
        self.offsets = GrowableArray(np.int64)
        self.offsets.extend([0])
        self.rows = GrowableArray(SENTENCE)
        self.detail_row = GrowableArray(np.int32)
        """For each sentence its row in `details`, or -1."""
        self.details = GrowableArray(np.int8, 0)

    @property
    def nbytes(self) -> int:
        return sum(part.nbytes for part in (self.offsets, self.rows, self.detail_row, self.details))

    def add(self, batch: pa.RecordBatch) -> None:
        rows, counts = from_column(batch["sentences"])
        detailed = rows["detailed"]
        self.offsets.extend(len(self.rows) + counts.cumsum())
        self.rows.extend(rows)
        self.detail_row.extend(np.where(detailed, len(self.details) + detailed.cumsum() - 1, -1))
        if count := np.count_nonzero(detailed):
            details = batch["details"].flatten().to_numpy().reshape(count, -1)
            if not len(self.details):
                self.details = GrowableArray(np.int8, details.shape[1])
            self.details.extend(details)

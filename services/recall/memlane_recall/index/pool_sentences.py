"""What ingest found in the sentences of some turns, arranged for ranking those turns."""

import numkong
import numpy as np

from memlane_core.base.arrays import Floats, Ints, changes, ranges
from memlane_core.index.sentence_rows import SentenceSet
from memlane_core.index.vectors import quantise
from memlane_core.statements import details
from memlane_core.statements.labels import TOPIC, Kind

# A few sentences say little about how much cosines usually vary.
_LEAST_SPREAD = 0.03


class PoolSentences:
    """Arrays have one value for each turn. It is 0 for a machine's turn, and for a cold one."""

    def __init__(self, held: SentenceSet, vector_ids: Ints) -> None:
        offsets, ids = held.offsets.values, np.maximum(vector_ids, 0)
        counts = (offsets.take(ids + 1, mode="clip") - offsets[ids]) * (vector_ids >= 0)
        rows, _ = ranges(offsets[ids], counts)
        # Only a sentence that might be a statement has details, and with them a vector.
        detailed = held.detail_row.values[rows] >= 0
        rows, turns = rows[detailed], np.arange(len(ids)).repeat(counts)[detailed]
        self._size, self._starts = len(ids), np.flatnonzero(changes(turns))
        self._turns = turns[self._starts]
        self._certainty = held.rows.values["kinds"][rows, Kind.STATEMENT].astype(np.float32)
        self.statement = self._highest(self._certainty)
        """The probability that the turn's likeliest sentence is a statement."""
        self.change = self.answer_style = self.statement
        if len(rows):
            found = held.details.values.take(held.detail_row.values[rows], axis=0)
            vectors = np.ascontiguousarray(found[:, details.VECTOR])
            self._packed = numkong.dots_pack(vectors, dtype="int8")
            self.change, self.answer_style = (
                self._highest(self._certainty * details.probabilities(found[:, column]))
                for column in (details.CHANGE, TOPIC["answers.style"])
            )

    def _highest(self, values: Floats) -> Floats:
        highest = np.zeros(self._size, np.float32)
        highest[self._turns] = np.maximum.reduceat(values, self._starts)
        return highest

    def closest(self, vector: Floats) -> tuple[Floats, Floats]:
        """Return how far each turn's closest sentence stands out, and its closest statement."""
        if not len(self._turns) or not vector.any():
            return (np.zeros(self._size, np.float32),) * 2
        asked = quantise(vector[None])
        dots = np.asarray(numkong.dots_packed(asked, self._packed)).astype(np.float32)
        dots -= dots.sum() / dots.size
        full = details.vector_scale(len(vector)) * float(np.linalg.norm(asked))
        spread = float(dots[0] @ dots[0] / dots.size) ** 0.5 + _LEAST_SPREAD * full
        standing = np.maximum(dots[0] / np.float32(spread), 0)
        return self._highest(standing), self._highest(standing * self._certainty)

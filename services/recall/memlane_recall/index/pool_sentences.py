"""What ingest found in the sentences of some turns, arranged for ranking those turns."""

import numkong
import numpy as np

from memlane_core.base.arrays import Floats, Ints, ranges
from memlane_core.index.sentence_rows import SentenceSet
from memlane_core.index.vectors import Vector, inverse_norm
from memlane_core.statements import details
from memlane_core.statements.labels import TOPIC, Kind


class PoolSentences:
    """Arrays have one value for each turn. It is 0 for a machine's turn, and for a cold one."""

    def __init__(self, held: SentenceSet, vector_ids: Ints) -> None:
        offsets, ids = held.offsets.values, np.maximum(vector_ids, 0)
        counts = (offsets.take(ids + 1, mode="clip") - offsets[ids]) * (vector_ids >= 0)
        rows, _ = ranges(offsets[ids], counts)
        # Only a sentence that might be a statement has details, and with them a vector.
        detailed = held.detail_row.values[rows] >= 0
        rows, turns = rows[detailed], np.arange(len(ids)).repeat(counts)[detailed]
        self._details, self._rows = held.details, held.detail_row.values[rows]
        self._counts = np.bincount(turns, minlength=len(ids))
        self._starts = self._counts.cumsum() - self._counts
        self._certainty = held.rows.values["kinds"][rows, Kind.STATEMENT].astype(np.float32)

        def highest(values: Floats) -> Floats:
            found = np.zeros(len(ids), np.float32)
            np.maximum.at(found, turns, values)
            return found

        self.statement = highest(self._certainty)
        """The probability that the turn's likeliest sentence is a statement."""
        self.change = self.answer_style = self.statement
        if len(rows):
            labels = held.details.values
            self.change, self.answer_style = (
                highest(self._certainty * details.probabilities(labels[self._rows, column]))
                for column in (details.CHANGE, TOPIC["answers.style"])
            )

    def of(self, turns: Ints, query: Vector) -> tuple[Ints, Floats, Floats]:
        """Describe each sentence of some turns.

        Return its turn's place in `turns`, its cosine with the query, and the probability that it
        is a statement.
        """
        counts = self._counts[turns]
        own, _ = ranges(self._starts[turns], counts)
        cosines = np.empty(len(own), np.float32)
        if len(own):
            vectors = self._details.values.take(self._rows[own], axis=0)[:, details.VECTOR]
            numkong.cdist(query[None], vectors, metric="dot", out=cosines[None])
            cosines *= inverse_norm(query) / details.vector_scale(len(query))
        return np.arange(len(turns)).repeat(counts), cosines, self._certainty[own]

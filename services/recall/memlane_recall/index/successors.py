"""Finds the later statements that may have ended or replaced an earlier one.

Memlane does not decide that they did. It gives both, with their dates, and the reader can tell.
"""

import numkong
import numpy as np

from memlane_core.statements import details
from memlane_core.statements.labels import TOPIC, TOPICS
from memlane_recall.index.statements import Statements

# A person has one of each of these at a time, so a later statement replaces an earlier one even
# if it does not say so.
_SINGLE_VALUED = "identity.name identity.age home.place work.job partner.status transport.vehicle"
_REPLACES = np.array([0.6 * (topic in _SINGLE_VALUED.split()) for topic in TOPICS], np.float32)
_LEAST_SCORE = 0.3
_LEAST_LIKENESS = 0.6
# With less than this, not even the same words would reach the least score.
_LEAST_ENDING = (_LEAST_SCORE / (_LEAST_LIKENESS + 1)) ** 2
_SURELY_ON_TOPIC = 0.7
_MOST_COMPARED = 3_000
_MOST_KEPT = 4


class Successors:
    def __init__(self, statements: Statements) -> None:
        self._statements = statements
        self._found: dict[tuple[int, int | None], list[int]] = {}
        may_end = np.maximum(statements.change, statements.about(*_SINGLE_VALUED.split()) ** 0.5)
        numbers = np.flatnonzero((may_end > _LEAST_SCORE / 1.5) & (statements.speaker == 0))
        self._numbers = numbers[np.argsort(statements.at[numbers], kind="stable")][-_MOST_COMPARED:]
        self._at, rows = statements.at[self._numbers], statements.details(self._numbers)
        self._vectors = np.ascontiguousarray(rows[:, details.VECTOR])
        self._topics = details.probabilities(np.ascontiguousarray(rows[:, details.TOPIC_COLUMNS].T))
        surely = np.maximum(statements.change[self._numbers], _REPLACES[:, None])
        # For each topic and each of these statements: the square of how surely it ends something.
        self._ends = (surely * statements.certainty[self._numbers]) ** 2 * self._topics
        self._ends[TOPIC["answers.avoid"]] = 0

    def _search(self, number: int, only: int | None) -> list[int]:
        start = self._at.searchsorted(self._statements.at[number], "right")
        own = self._statements.details(number)
        topics = details.probabilities(own[details.TOPIC_COLUMNS])
        compared = np.flatnonzero(topics > _LEAST_ENDING) if only is None else [only]
        ends = (self._ends[compared, start:] * topics[compared, None]).max(axis=0, initial=0)
        if only is not None:
            ends *= self._topics[only, start:] > _SURELY_ON_TOPIC
        if not len(later := np.flatnonzero(ends > _LEAST_ENDING)):
            return []
        vector, dots = own[None, details.VECTOR], np.empty((1, len(later)), np.float32)
        numkong.cdist(vector, self._vectors[start + later], metric="dot", out=dots)
        cosines = dots[0] / details.vector_scale(vector.size) ** 2
        scores = np.sqrt(ends[later]) * (_LEAST_LIKENESS + cosines)
        best = np.argsort(-scores, kind="stable")[:_MOST_KEPT]
        return [self._numbers.item(start + later[n]) for n in best if scores[n] > _LEAST_SCORE]

    def of(self, number: int, topic: int | None = None) -> list[int]:
        """Return them with the likeliest first. Only the owner's statements have any."""
        if (key := (number, topic)) not in self._found:
            self._found[key] = [] if self._statements.speaker[number] else self._search(*key)
        return self._found[key]

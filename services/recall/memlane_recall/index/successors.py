"""Finds the later statements that may have ended or replaced an earlier one.

Memlane does not decide that they did. It gives both, with their dates, and the reader can tell.
"""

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
_TOPICS_TRIED = 3
_MOST_COMPARED = 200
_MOST_KEPT = 4


class Successors:
    def __init__(self, statements: Statements) -> None:
        self._statements = statements
        self._found: dict[int, list[int]] = {}
        self._of_topic: dict[int, tuple[np.ndarray, np.ndarray]] = {}

    def _candidates(self, topic: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the owner's statements that may end something of a topic, and how surely."""
        if topic not in self._of_topic:
            statements = self._statements
            ends = np.maximum(statements.change, _REPLACES[topic]) * statements.certainty
            ends *= np.sqrt(statements.column(topic)) * (statements.speaker == 0)
            numbers = np.flatnonzero(ends > _LEAST_SCORE / 1.5)
            numbers = numbers[np.argsort(statements.at[numbers], kind="stable")]
            self._of_topic[topic] = (numbers, ends[numbers])
        return self._of_topic[topic]

    def _search(self, number: int) -> list[int]:
        statements = self._statements
        own = statements.details(number)
        topics = details.probabilities(own[details.TOPIC_COLUMNS])
        scores: dict[int, float] = {}
        for topic in np.argsort(-topics, kind="stable")[:_TOPICS_TRIED].tolist():
            if topics[topic] < _LEAST_SCORE**2 or topic == TOPIC["answers.avoid"]:
                continue
            numbers, ends = self._candidates(topic)
            later = np.flatnonzero(statements.at[numbers] > statements.at[number])[-_MOST_COMPARED:]
            if len(later):
                cosines = details.vectors(statements.details(numbers[later])) @ details.vectors(own)
                found = ends[later] * np.sqrt(topics[topic]) * (_LEAST_LIKENESS + cosines)
                for other, score in zip(numbers[later].tolist(), found.tolist(), strict=True):
                    scores[other] = max(scores.get(other, 0), score)
        likely = [other for other, score in scores.items() if score > _LEAST_SCORE]
        return sorted(likely, key=lambda other: -scores[other])[:_MOST_KEPT]

    def of(self, number: int) -> list[int]:
        """Return them with the likeliest first. Only the owner's statements have any."""
        if number not in self._found:
            self._found[number] = [] if self._statements.speaker[number] else self._search(number)
        return self._found[number]

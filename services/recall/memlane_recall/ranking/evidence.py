"""The measurements of a question against a pool of candidates, which the signals share."""

from functools import cached_property

import numpy as np

from memlane_core.base.arrays import Floats, Mask
from memlane_recall.index.keywords import Occurrences, saturated
from memlane_recall.index.pool import CandidatePool
from memlane_recall.ranking import days
from memlane_recall.ranking.lookup import Lookup
from memlane_recall.ranking.meaning import closest_words, measure, query_words
from memlane_recall.ranking.query import Question
from memlane_recall.ranking.query_words import Intent


def shares(weights: Floats) -> Floats:
    return np.asarray(weights / (weights.sum() or 1), np.float32)


def to_best(values: Floats) -> Floats:
    return np.asarray(values / (values.max() or 1), np.float32)


class Evidence:
    """The shared measurements.

    Arrays have a column for each turn and, if two-dimensional, a row for each word.
    """

    def __init__(
        self, pool: CandidatePool, lookup: Lookup, question: Question, spans: list[days.Span]
    ) -> None:
        self.pool, self.lookup, self.spans = pool, lookup, spans
        self.asks, self.bare = question.wording.asks, question.wording.bare
        self.found = self.in_pool(lookup.found)
        size = len(lookup.rarity) * len(pool)
        self.cells = self.found.word * len(pool) + self.found.document
        self.times = np.bincount(self.cells, minlength=size).reshape(-1, len(pool))
        self.present = (self.times > 0).astype(np.float32)

        rarity = lookup.rarity[lookup.topic]
        self.stress = np.ones_like(rarity)
        words = np.zeros((len(rarity), 0), np.float32)
        if question.vectors:
            words = query_words(question.vectors, lookup.words)
            # The model gives longer vectors to the words that carry a sentence.
            self.stress = shares(np.einsum("ij,ij->i", words, words)) * len(rarity)
        self.weights = shares(rarity * self.stress)
        self.topic = shares(rarity) @ words
        self.meaning = measure(pool, question, self.topic)

        worth = saturated(self.times[lookup.topic], pool.damping)
        self.bm25 = to_best(rarity @ worth)
        # In a long turn a word can turn up by chance.
        self.contained = np.minimum(worth, 1)
        self.coverage: Floats = self.weights @ self.contained

        self.close = closest_words(pool, words, self.present[lookup.topic])

        own = [self.meaning.topic, to_best(self.coverage), self.contained, self.close]
        track, middle = pool.track(np.vstack(own)), 2 + len(rarity)
        self.topic_track, self.coverage_track = track[:2]
        self.contained_track, self.close_track = track[2:middle], track[middle:]

    def in_pool(self, found: Occurrences) -> Occurrences:
        pool = self.pool
        if len(pool) == len(pool.timeline):
            return found
        column = np.full(len(pool.timeline), -1, np.int32)
        column[pool.places] = np.arange(len(pool))
        columns = column[found.document]
        return Occurrences(found.word, columns, found.detail).where(columns >= 0)

    @cached_property
    def by_named(self) -> list[Mask]:
        """For each name in the query, that person's turns."""
        speaker = self.pool.speaker
        return [
            np.logical_or.reduce([speaker == code for code in named.speakers])
            for named in self.lookup.named
        ]

    @cached_property
    def aside(self) -> Floats:
        """Marks what an assistant or a tool said, unless the question asks about that."""
        wanted = np.logical_or.reduce([self.pool.by_person, *self.by_named])
        return np.asarray(~wanted * (Intent.ASSISTANT not in self.asks), np.float32)

    @cached_property
    def during(self) -> Floats:
        return days.said_during(self.spans, self.pool.said_at)

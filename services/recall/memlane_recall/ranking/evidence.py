"""The measurements of a question against a pool of candidates, which the signals share."""

from functools import reduce

import numpy as np

from memlane_core.base.arrays import Floats, Mask
from memlane_recall.index.keywords import Occurrences, saturated
from memlane_recall.index.pool import CandidatePool, widened
from memlane_recall.ranking import days
from memlane_recall.ranking.lookup import Lookup
from memlane_recall.ranking.meaning import measure, query_words
from memlane_recall.ranking.query import KEYWORD_WEIGHT, MEANING_WEIGHT, Question
from memlane_recall.ranking.query_words import Intent


def shares(weights: Floats) -> Floats:
    return weights / (sum(weights.tolist()) or 1)


def highest(values: Floats) -> float:
    # For a short array this is several times as quick as `max`.
    return values.item(values.argmax())


def to_best(values: Floats) -> Floats:
    return values / (highest(values) or 1)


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
        self.cells = self.found.word * len(pool) + self.found.document
        counts = np.bincount(self.cells, minlength=len(lookup.rarity) * len(pool))
        times = counts.astype(np.float32).reshape(-1, len(pool))
        self.present: Floats = np.minimum(times, 1)

        rarity = lookup.rarity[lookup.topic]
        if question.vectors:
            self.words = query_words(question.vectors, lookup.words)
            # The model gives longer vectors to the words that carry a sentence.
            self.stress: Floats = np.vecdot(self.words, self.words)
        else:
            self.words, self.stress = np.zeros((len(rarity), 0), np.float32), np.ones_like(rarity)
        self.weights = shares(rarity * self.stress)
        self.meaning = measure(pool, question, rarity @ self.words)
        self.during = days.said_during(spans, pool.said_at)

        worth = saturated(times[lookup.topic], pool.damping)
        self.bm25 = to_best(rarity @ worth)
        # In a long turn a word can turn up by chance.
        self.contained = np.minimum(worth, 1)
        self.coverage: Floats = self.weights @ self.contained
        self.best_coverage = highest(self.coverage)

        self.relevance = self._relevance()
        own = [self.meaning.topic, self.coverage / (self.best_coverage or 1), self.relevance]
        track = pool.track(np.concatenate([own, self.contained]))
        with_previous = widened(track, 1, 0)
        self.topic_track, self.coverage_track = track[0], track[1]
        self.utterance_words: Floats = self.weights @ track[3:]
        """A track of the share of the query's words that each utterance has."""
        self.exchange_words = with_previous[3:]
        """A track for each word, of whether an utterance or the one before it has the word."""
        self.exchange_relevance = with_previous[2]

        self.by_named: list[Mask] = [
            reduce(np.logical_or, [pool.speaker == code for code in named.speakers])
            for named in lookup.named
        ]
        """For each name in the query, that person's turns."""

    def _relevance(self) -> Floats:
        """Measure how well each turn matches by itself, on the same scale as memories.

        Points, by contrast, only compare turns with each other.
        """
        if not self.lookup.has_topic and self.during.any():
            # "What did we say yesterday?" asks for all of that day.
            return self.during / np.float32(2)
        coverage = self.weights @ self.present[self.lookup.topic]
        alike = np.maximum(self.meaning.cosine, 0)
        if self.meaning.passages is None or not self.pool.all_warm:
            # Without a vector, the words stand in for the meaning.
            alike = np.where(self.pool.warm & bool(self.meaning.sought), alike, coverage / 2)
        return np.asarray(MEANING_WEIGHT * alike + KEYWORD_WEIGHT * coverage)

    def in_pool(self, found: Occurrences) -> Occurrences:
        pool = self.pool
        if len(pool) == len(pool.timeline):
            return found
        column = np.full(len(pool.timeline), -1, np.int32)
        column[pool.places] = np.arange(len(pool))
        columns = column[found.document]
        return Occurrences(found.word, columns, found.detail).where(columns >= 0)

    @property
    def aside(self) -> Floats | float:
        """Marks what an assistant or a tool said, unless the question asks about that."""
        if not self.pool.timeline.machine_share or Intent.ASSISTANT in self.asks:
            return 0
        wanted = reduce(np.logical_or, self.by_named, self.pool.by_person)
        return (~wanted).astype(np.float32)
